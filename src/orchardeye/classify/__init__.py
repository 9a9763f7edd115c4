"""Fruit type, quality and ripeness."""
