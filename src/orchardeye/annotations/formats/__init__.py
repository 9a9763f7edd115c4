"""A module for each file format, which reads it and, but for LabelMe, writes it."""
