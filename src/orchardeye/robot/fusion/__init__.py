"""Depth fusion: from a fruit's box, and its mask if there is one, to its centre and size."""

from orchardeye.robot.fusion.locate import Located, locate_fruit

__all__ = ["Located", "locate_fruit"]
