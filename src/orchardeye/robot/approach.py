"""Choosing a clear corridor to each fruit: the roomiest, and the nearest to the line of sight."""

import math
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.arm import Gripper
from orchardeye.robot.cells import Cells, pool
from orchardeye.robot.depth import DepthView, transformed, turned
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion import Located
from orchardeye.robot.kernel import at_least, clamp, kernel, single, step, widen_vectors
from orchardeye.robot.shadows import UNKNOWN_M, Target, free_radius, squared_gap
from orchardeye.robot.vectors import Vector, dot

BUMPS_M = 0.006, 0.013
"""How far the skin may stand out from a fruit's sphere: for the surest fit, and the least sure."""
NOISE_M = 0.005
"""At 1 m, a reading this far outside the skin may be noise."""
MARGIN_CELLS, CLOSE_MARGIN_CELLS = 0.5, 1.5
"""Depth wears the edges off a leaf, and most off one that lies close to the skin."""
TILT_STEP_DEG = 7.5
MAX_DESCENT_DEG = 35
"""A steeper way down, in the image, would meet the stalk, which is too thin to show in depth."""
SPARE_M = 0.01
"""Room beyond the gripper's need is sought up to this much."""
GOOD_ENOUGH_M = 0.003
"""The search ends when no other corridor can be better by more than this."""
ROOM_FOR_TILT_M = 0.005
"""The room that a radian of tilt must gain to be worth it."""
LEVEL, ROOM_FOR_DESCENT_M = 0.1, 0.02
"""Likewise for a descent beyond this sine, as the stalk may lean towards the camera."""


class Corridor(IntEnum):
    CLEAR = 0
    BLOCKED = 1
    UNSEEN = 2


def find_approaches(frame: Frame, located: Located, gripper: Gripper) -> tuple[NDArray, NDArray]:
    """A unit vector in the colour frame and a `Corridor` for each fruit.

    Where no corridor is clear, the vector is the line of sight.
    """
    count, fan = len(located.reason), _fan(gripper.max_tilt_deg)
    approaches, corridors = np.full((count, 3), np.nan), np.zeros(count, int)
    if count:
        cells = Cells.of(frame, DepthView.of(frame, located.alignment))
        fruit = located.center_m, located.diameter_m, located.sigma_m
        size = float(gripper.clearance_m), float(gripper.corridor_m)
        ways = np.empty((5, fan.shape[1]), np.float32)
        _search_all(cells, *fruit, size, fan, ways, approaches, corridors)
    return approaches, corridors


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
    centers: NDArray,
    diameters: NDArray,
    sigmas: NDArray,
    size: tuple[float, float],
    fan: NDArray,
    ways: NDArray,
    approaches: NDArray,
    corridors: NDArray,
) -> None:
    widen_vectors()
    pool(cells)
    for row in range(len(centers)):
        if diameters[row] > 0:
            target = _target(cells, centers[row], diameters[row] / 2, sigmas[row], size)
            _aim(fan, target.center, ways)
            best, corridors[row] = _search(cells, target, fan[3], ways)
            out = turned(cells.source.to_color, ways[0, best], ways[1, best], ways[2, best])
            for axis in range(3):
                approaches[row, axis] = -out[axis] / math.sqrt(dot(out, out))


@step
def _target(
    cells: Cells, center: NDArray, radius: float, sigma: float, size: tuple[float, float]
) -> Target:
    clearance, length = size
    x, y, z = transformed(cells.source.from_color, center[0], center[1], center[2])
    skin = radius + clamp(3.5 * sigma, BUMPS_M[0], BUMPS_M[1])
    noisy = skin + NOISE_M * at_least(x * x + y * y + z * z, 1.0)
    # A narrow corridor ends where its rim meets the skin, a wide one at the equator.
    start = math.sqrt(at_least(radius**2 - clearance**2, 0.0))
    cell = z * cells.side / cells.source.lens[0]
    free = math.sqrt(clearance**2 + (0.75 * cell) ** 2)  # Or a needle would slip between cells.
    needed, usual = free + CLOSE_MARGIN_CELLS * cell, free + MARGIN_CELLS * cell
    return Target(
        (single(x), single(y), single(z)),
        single(skin),
        single(noisy),
        single(start),
        single(radius + length),
        single(needed),
        single(needed**2 - usual**2),
        single(usual**2 - free**2 + clearance * min(cell, clearance / 2)),
    )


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
    x, y, z, bounds, scanned = ways[0], ways[1], ways[2], ways[3], ways[4]
    for way in range(len(tilts)):
        over_stalk = y[way] < min(y[0], -math.sin(math.radians(MAX_DESCENT_DEG)))
        bounds[way], scanned[way] = 0 if over_stalk else target.needed + SPARE_M, 0
    nearest_m = math.sqrt(dot(target.center, target.center)) - target.end - target.needed
    failure = Corridor.UNSEEN.value
    while True:
        best = _most_promising(bounds, scanned, tilts, y, target.needed)
        if best < 0:
            return 0, failure
        if scanned[best]:
            return best, Corridor.CLEAR.value
        room, ray, range_m = free_radius(cells, target, (x[best], y[best], z[best]), bounds[best])
        bounds[best], scanned[best] = room, 1
        if best == 0 and range_m > max(UNKNOWN_M, nearest_m):
            failure = Corridor.BLOCKED.value
        if range_m >= 0:
            for way in range(len(tilts)):
                gap = squared_gap(target, (x[way], y[way], z[way]), ray, range_m)
                bounds[way] = clamp(math.sqrt(gap), single(0), bounds[way])


@step
def _most_promising(
    bounds: NDArray, scanned: NDArray, tilts: NDArray, y: NDArray, needed: float
) -> int:
    """Or -1. A way's worth and its number share an integer, so that the loop runs on vectors."""
    best = np.int32(-1)
    for way in range(len(tilts)):
        worth = bounds[way] - single(ROOM_FOR_TILT_M) * tilts[way]
        worth -= single(ROOM_FOR_DESCENT_M) * at_least(-y[way] - single(LEVEL), single(0))
        worth += single(GOOD_ENOUGH_M) * scanned[way] + single(0.1)  # Never negative.
        rank = np.int32(np.int32(worth * single(1e5)) << 12 | way)
        best = max(best, rank if bounds[way] >= needed else np.int32(-1))
    return int(best & 0xFFF) if best >= 0 else -1
