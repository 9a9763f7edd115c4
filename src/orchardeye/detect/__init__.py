"""Detectors and their evaluation."""
