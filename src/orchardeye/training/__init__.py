"""The training loop, and what else needs torch but not a particular task."""
