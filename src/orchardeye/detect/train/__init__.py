"""Everything about detectors that needs torch."""
