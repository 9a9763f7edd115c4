"""The shipped models, each a model folder with its card."""
