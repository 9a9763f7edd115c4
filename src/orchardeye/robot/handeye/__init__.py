"""Hand-eye calibration: where the camera is mounted, from pictures of a ChArUco board."""
