"""Choosing a clear corridor to each fruit: the roomiest, and the nearest to the line of sight."""

import math
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.arm import Gripper
from orchardeye.robot.depth import DepthView
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion import Located
from orchardeye.robot.kernel import kernel, step
from orchardeye.robot.shadows import LANES, Cells, Target, free_radius, squared_gap
from orchardeye.robot.vectors import Vector, dot, vector

BUMPS_M = 0.006, 0.013
"""How far the skin may stand out from a fruit's sphere: for the surest fit, and the least sure."""
TILT_STEP_DEG = 10
MAX_DESCENT_DEG = 35
"""A steeper way down, in the image, would meet the stalk, which is too thin to show in depth."""
SPARE_M = 0.012
"""Room beyond the gripper's need is sought up to this much."""
GOOD_ENOUGH_M = 0.003
"""The search ends when no other corridor can be better by more than this."""
ROOM_FOR_TILT_M = 0.005
"""The room that a radian of tilt must gain to be worth it."""


class Corridor(IntEnum):
    CLEAR = 0
    BLOCKED = 1
    UNSEEN = 2


def find_approaches(frame: Frame, located: Located, gripper: Gripper) -> tuple[NDArray, NDArray]:
    """A unit vector in the colour frame and a `Corridor` for each fruit.

    Where no corridor is clear, the vector is the line of sight.
    """
    view = DepthView.of(frame, located.alignment)
    cells, rotation = Cells.of(frame, view), view.from_color[:3, :3]
    centers, radii = located.center_m @ rotation.T + view.from_color[:3, 3], located.diameter_m / 2
    half_cells = centers[:, 2] * cells.side / cells.lens[0] / 2
    needed = gripper.clearance_m + np.hypot(half_cells, located.sigma_m)
    # A narrow corridor ends where its rim meets the skin, a wide one at the equator.
    starts = np.sqrt((radii**2 - gripper.clearance_m**2).clip(0))
    skins = radii + (3.5 * located.sigma_m).clip(*BUMPS_M)
    targets = np.column_stack([centers, skins, starts, radii + gripper.corridor_m, needed])
    fan = _fan(gripper.max_tilt_deg)
    ways_out, corridors = np.full((len(targets), 3), np.nan), np.zeros(len(targets), int)
    ways = np.empty((6, max(fan.shape[1], LANES)), np.float32)
    _search_all(cells, targets.astype(np.float32), fan, ways, ways_out, corridors)
    approaches = -ways_out @ rotation
    return approaches / np.linalg.norm(approaches, axis=1, keepdims=True), corridors


@lru_cache(maxsize=4)
def _fan(max_tilt_deg: float) -> NDArray:
    """Rings of directions about the z axis, as the rows x, y, z and tilt. The first is the axis."""
    rings = []
    tilts = np.linspace(0, max_tilt_deg, math.ceil(max_tilt_deg / TILT_STEP_DEG) + 1)
    for tilt in np.radians(tilts):
        count = max(1, math.ceil(360 / TILT_STEP_DEG * math.sin(tilt)))
        turns = np.linspace(0, 2 * math.pi, count, endpoint=False)
        across = math.sin(tilt) * np.array([np.cos(turns), np.sin(turns)])
        rings.append(np.vstack([across, np.full(count, math.cos(tilt)), np.full(count, tilt)]))
    return np.hstack(rings, dtype=np.float32)


@kernel
def _search_all(
    cells: Cells,
    targets: NDArray,
    fan: NDArray,
    ways: NDArray,
    ways_out: NDArray,
    corridors: NDArray,
) -> None:
    for row in range(len(targets)):
        values = targets[row]
        target = Target(vector(values), values[3], values[4], values[5], values[6])
        if target.radius > 0:
            _aim(fan, target.center, ways)
            best, corridors[row] = _search(cells, target, fan[3], ways)
            for axis in range(3):
                ways_out[row, axis] = ways[axis, best]


@step
def _aim(fan: NDArray, center: Vector, ways: NDArray) -> None:
    """Turn the fan to point from a fruit at the camera, into the first three rows of `ways`."""
    distance = math.sqrt(dot(center, center))
    x, y, z = center[0] / distance, center[1] / distance, center[2] / distance
    level = math.sqrt(x * x + z * z)
    for way in range(fan.shape[1]):
        right, down, back = fan[0, way] / level, fan[1, way] / level, fan[2, way]
        ways[0, way] = right * z - down * x * y - back * x
        ways[1, way] = down * level * level - back * y
        ways[2, way] = -right * x - down * z * y - back * z


@step
def _search(cells: Cells, target: Target, tilts: NDArray, ways: NDArray) -> tuple[int, int]:
    """The best of `ways`, and its `Corridor`.

    Scanning a corridor is dear, but the worst shadow in one rules out most of the others too. So
    keep an upper bound on each one's room, and scan only the most promising.
    """
    x, y, z, bounds, scanned, gaps = ways[0], ways[1], ways[2], ways[3], ways[4], ways[5]
    for way in range(len(tilts)):
        over_stalk = y[way] < min(y[0], -math.sin(math.radians(MAX_DESCENT_DEG)))
        bounds[way], scanned[way] = 0 if over_stalk else target.needed + SPARE_M, 0
    nearest_m = math.sqrt(dot(target.center, target.center)) - target.end - target.needed
    failure = Corridor.UNSEEN.value
    while True:
        best, best_worth = -1, -1.0
        for way in range(len(tilts)):
            worth = bounds[way] - ROOM_FOR_TILT_M * tilts[way] + GOOD_ENOUGH_M * scanned[way]
            if bounds[way] >= target.needed and worth > best_worth:
                best, best_worth = way, worth
        if best < 0:
            return 0, failure
        if scanned[best]:
            return best, Corridor.CLEAR.value
        room, ray, range_m = free_radius(
            cells, target, (x[best], y[best], z[best]), bounds[best], gaps
        )
        bounds[best], scanned[best] = room, 1
        if best == 0 and range_m > max(0, nearest_m):
            failure = Corridor.BLOCKED.value
        if range_m >= 0:
            for way in range(len(tilts)):
                gap = squared_gap(target, (x[way], y[way], z[way]), ray, range_m)
                bounds[way] = min(bounds[way], math.sqrt(gap))
