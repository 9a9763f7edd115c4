"""Types and file handling that every other part shares."""
