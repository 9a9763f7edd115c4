"""From RGB-D frames to picking targets."""
