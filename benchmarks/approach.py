"""Approaches called clear, judged against the true surfaces of simulated canopies.

The picker gets the true boxes. The fruit counted are at least 40% visible and inside the depth
camera's view. The truth knows every leaf, twig and stalk, also those that the camera cannot see.
"""

import argparse

import numpy as np
from scipy.spatial.transform import Rotation

from orchardeye import Picker
from orchardeye.robot.arm import Gripper
from orchardeye.robot.sim.canopy import Canopy
from orchardeye.robot.sim.mesh import STALK
from orchardeye.robot.sim.render import render
from orchardeye.robot.sim.sensor import Sensor

GRIPPER = Gripper()
SENSORS = {
    "raw": Sensor(),
    "registered, noisier, 0.5 degrees off": Sensor(
        registered=True, noise_m=0.003, misalignment_deg=(-0.2, 0.45)
    ),
}


def is_clear(surfaces, center, radius, approach) -> bool:
    """Whether the gripper's cylinder, from where its rim meets the skin, holds no surface."""
    offsets = surfaces - center.astype(np.float32)
    back = offsets @ -approach.astype(np.float32)
    rim = np.sqrt(max(0, radius**2 - GRIPPER.clearance_m**2))
    beside = np.vecdot(offsets, offsets) - back**2 < GRIPPER.clearance_m**2
    return not (beside & (back > rim) & (back < radius + GRIPPER.corridor_m)).any()


def approaches_to(center):
    """A spiral of directions within the gripper's tilt; the first is the line of sight."""
    z = np.linspace(1, np.cos(np.radians(GRIPPER.max_tilt_deg)), 120)
    turns, across = np.arange(len(z)) * np.pi * (3 - 5**0.5), np.sqrt(1 - z * z)
    spiral = np.column_stack([across * np.cos(turns), across * np.sin(turns), z])
    return Rotation.align_vectors(center, (0, 0, 1))[0].apply(spiral)


def judge(seed: int, picker: Picker):
    """For each sensor and fruit: pickable, what it hits, and how it can truly be reached."""
    canopy, known = Canopy(seed), {}
    for name, sensor in SENSORS.items():
        frame, truth = render(canopy, sensor)
        truth = truth[truth.visible > 0.15]
        fruits = {tuple(f.box_xyxy): f for f in picker.locate(frame, truth.detections()).fruits}
        in_view = (abs(truth.center_m[:, :2] / truth.center_m[:, 2:]) < (0.6, 0.55)).all(axis=1)
        for row in np.flatnonzero((truth.visible >= 0.4) & in_view):
            number, center, radius = truth.ids[row], truth.center_m[row], truth.diameter_m[row] / 2
            if number not in known:
                points, owners = canopy.surface_points(center, radius + GRIPPER.corridor_m + 0.01)
                around, owners = points[owners != number].astype("f4"), owners[owners != number]
                ways = (is_clear(around, center, radius, way) for way in approaches_to(center))
                straight = next(ways)
                known[number] = around, around[owners != STALK], straight, straight or any(ways)
            *surfaces, straight, somehow = known[number]
            fruit = fruits[tuple(truth.boxes[row])]
            hits = (
                fruit.pickable
                and not is_clear(some, fruit.center_m, fruit.diameter_m / 2, fruit.approach)
                for some in surfaces
            )
            yield name, (fruit.pickable, *hits, straight, somehow, truth.visible[row] >= 0.7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--canopies", type=int, default=20)
    picker, verdicts = Picker("apple"), {name: [] for name in SENSORS}
    for seed in range(100, 100 + parser.parse_args().canopies):
        for name, verdict in judge(seed, picker):
            verdicts[name].append(verdict)
    for name, rows in verdicts.items():
        pickable, hits, hard_hits, straight, somehow, plain = np.array(rows).T
        print(
            f"{name}: {hits.sum()} of {pickable.sum()} clear approaches hit something "
            f"({hits[pickable].mean():.1%}), {hard_hits.sum()} of them more than a stalk. Pickable:"
        )
        for group, chosen in {
            "truly clear from some side, seen or not": somehow,
            "of those that are 70% visible": somehow & plain,
            "truly clear straight on": straight,
        }.items():
            print(f"  {pickable[chosen].mean():.1%} of the {chosen.sum()} {group}")


if __name__ == "__main__":
    main()
