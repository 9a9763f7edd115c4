"""Depth fusion: from a fruit's box, and its mask if there is one, to its centre and size."""

from orchardeye.robot.fusion.locate import Located, locate_fruit
from orchardeye.robot.fusion.verdict import Refusal

__all__ = ["Located", "Refusal", "locate_fruit"]
