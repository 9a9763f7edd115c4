"""Counting and sizing each fruit once along recorded rows."""
