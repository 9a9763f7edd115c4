"""The part of classification that needs torch."""
