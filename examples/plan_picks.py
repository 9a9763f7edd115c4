"""A planner's loop: take the next fruit, move in, pick it, and tell the picker.

Runs on the simulator as it is: `python examples/plan_picks.py`. Put your arm's calls in `grasp`.
"""

import argparse
from importlib.resources import files
from itertools import islice

import numpy as np

from orchardeye import Fruit, Picker, open_source

STANDOFF_M = 0.15
MAX_SIGMA_M = 0.005


def grasp(fruit: Fruit) -> bool:
    """Whether the pick succeeded. Poses are 4x4 in the robot's base, with z along the approach."""
    before, contact = fruit.pose(STANDOFF_M), fruit.pose()
    print(f"fruit {fruit.id}: open to {fruit.diameter_m * 1000 + 10:.0f} mm")
    print(f"  move to {before[:3, 3]}, then straight to {contact[:3, 3]}, and back")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="sim")
    parser.add_argument("--robot", default=files("orchardeye.configs") / "robot.yaml")
    parser.add_argument("--frames", type=int, default=10)
    options = parser.parse_args()
    np.set_printoptions(precision=3, suppress=True)

    picker = Picker(crop="apple", robot=options.robot)
    with open_source(options.source) as frames:
        for scene in islice(picker.stream(frames), options.frames):
            # One fruit from each scene: a pick shakes the branch, so look again after it.
            fruit = next((each for each in scene.pickable if each.sigma_m < MAX_SIGMA_M), None)
            if fruit is None:
                continue
            if grasp(fruit):
                picker.mark_picked(fruit.id)
            else:
                picker.mark_failed(fruit.id)


if __name__ == "__main__":
    main()
