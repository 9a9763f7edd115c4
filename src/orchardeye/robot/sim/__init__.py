"""A simulated orchard row with known truth, seen by a simulated RGB-D camera."""
