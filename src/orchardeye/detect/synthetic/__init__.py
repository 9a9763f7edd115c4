"""Labelled pictures of fruit that we have no photos of, made from the photos that we have."""
