"""Recipes, crops and an example robot."""
