"""Finding a clear corridor to each fruit.

A depth reading shows its ray to be empty up to the surface, and says nothing of what lies behind.
So each reading casts a *shadow*, from the surface away from the camera, and a ray without a reading
is shadow throughout. A corridor is clear when no shadow enters it. The search works in the depth
camera's frame, on a grid of *cells* that each keep the nearest reading of a few pixels.
"""

import math
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from orchardeye.robot.arm import Gripper
from orchardeye.robot.depth import DepthView
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion import Located
from orchardeye.robot.lens import Lens, project_point

CELL_RAD = 0.004
TILT_STEP_DEG = 10
SKIN_M = 0.009
"""Readings this near a fruit's sphere are its own bumps and the sensor's noise."""
SPARE_M = 0.012
"""Room beyond the gripper's need is sought up to this much."""
ROOM_FOR_TILT_M = 0.005
"""The room that a radian of tilt must gain to be worth it."""
EDGE_CELLS = 2
"""Holes no wider than this are the pixels that a sensor drops along every edge."""

_FAST = {"contract", "reassoc", "arcp", "nsz"}

type Vector = tuple[float, float, float]


class Corridor(IntEnum):
    CLEAR = 0
    BLOCKED = 1
    UNSEEN = 2


class _Cells(NamedTuple):
    steps: NDArray
    """The least Z in each cell, in the depth image's steps; 0 without a reading."""
    rays: NDArray
    """Unit vectors."""
    scale_m: float
    side: int
    lens: NDArray


class _Reaching(NamedTuple):
    """One fruit, and the stretch of every corridor to it, measured from its centre."""

    center: Vector
    radius: float
    start: float
    end: float
    needed: float


def find_approaches(frame: Frame, located: Located, gripper: Gripper) -> tuple[NDArray, NDArray]:
    """A unit vector in the colour frame and a `Corridor` for each fruit.

    Where no corridor is clear, the vector is the line of sight.
    """
    view = DepthView.of(frame, located.alignment)
    lens = frame.camera.depth or frame.camera.color
    side = max(1, round(lens.fx * CELL_RAD))
    cells = _Cells(_pooled(view.depth, side), _cell_rays(lens, side), view.scale_m, side, view.lens)
    rotation, shift = view.from_color[:3, :3], view.from_color[:3, 3]
    approaches, corridors = _search_all(
        cells,
        located.center_m @ rotation.T + shift,
        located.diameter_m / 2,
        located.sigma_m,
        _fan(gripper.max_tilt_deg),
        gripper.clearance_m,
        gripper.corridor_m,
    )
    return approaches @ rotation, corridors


@lru_cache(maxsize=4)
def _cell_rays(lens: Lens, side: int) -> NDArray:
    axes = (np.arange(length // side) * side + (side - 1) / 2 for length in lens.size)
    rays = lens.rays(np.dstack(np.meshgrid(*axes)))
    return (rays / np.linalg.norm(rays, axis=2, keepdims=True)).astype(np.float32)


@lru_cache(maxsize=4)
def _fan(max_tilt_deg: float) -> NDArray:
    """Rings of directions about the z axis, as the rows x, y, z and tilt. The first is the axis."""
    rings = []
    for tilt in np.radians(
        np.linspace(0, max_tilt_deg, math.ceil(max_tilt_deg / TILT_STEP_DEG) + 1)
    ):
        count = max(1, math.ceil(360 / TILT_STEP_DEG * math.sin(tilt)))
        turns = np.linspace(0, 2 * math.pi, count, endpoint=False)
        across = math.sin(tilt) * np.array([np.cos(turns), np.sin(turns)])
        rings.append(np.vstack([across, np.full(count, math.cos(tilt)), np.full(count, tilt)]))
    return np.hstack(rings)


@njit(cache=True, nogil=True)
def _pooled(depth: NDArray, side: int) -> NDArray:
    pooled = np.empty((depth.shape[0] // side, depth.shape[1] // side), np.uint16)
    least = np.empty(depth.shape[1], np.uint16)
    for row in range(len(pooled)):
        # Taking one away wraps "no reading" round to the farthest.
        least[:] = 0xFFFF
        for line in depth[row * side : (row + 1) * side]:
            for column in range(len(least)):
                least[column] = min(least[column], np.uint16(line[column] - 1))
        # Ever wider minima, in place and in order, which the compiler can vectorise.
        for _ in range(side - 1):
            for column in range(len(least) - 1):
                least[column] = min(least[column], least[column + 1])
        for column in range(pooled.shape[1]):
            pooled[row, column] = least[column * side] + 1
    return pooled


@njit(cache=True, nogil=True, error_model="numpy")
def _search_all(
    cells: _Cells,
    centers: NDArray,
    radii: NDArray,
    sigmas: NDArray,
    fan: NDArray,
    clearance_m: float,
    length_m: float,
) -> tuple[NDArray, NDArray]:
    approaches = np.full((len(centers), 3), np.nan)
    corridors = np.full(len(centers), Corridor.UNSEEN.value)
    for row, radius in enumerate(radii):
        if radius > 0:
            center = (centers[row, 0], centers[row, 1], centers[row, 2])
            half_cell = center[2] * cells.side / cells.lens[0] / 2
            # A narrow corridor ends where its rim meets the skin, a wide one at the equator.
            start = math.sqrt(max(0, radius**2 - clearance_m**2))
            needed = clearance_m + math.hypot(half_cell, sigmas[row] / 2)
            reaching = _Reaching(center, radius, start, radius + length_m, needed)
            way_out, corridors[row] = _search(cells, reaching, fan)
            approaches[row] = -way_out[0], -way_out[1], -way_out[2]
    return approaches, corridors


@njit(cache=True, error_model="numpy", fastmath=_FAST)
def _search(cells: _Cells, reaching: _Reaching, fan: NDArray) -> tuple[Vector, int]:
    """The best way out from a fruit.

    Scanning a corridor is dear, but the worst shadow in one rules out most of the others too. So
    keep an upper bound on each one's room, and scan only the most promising.
    """
    x, y, z = _turned_to_camera(fan, reaching.center)
    bounds = np.full(len(x), reaching.needed + SPARE_M)
    scanned = np.zeros(len(x), np.bool_)
    failure = Corridor.CLEAR.value
    while True:
        best, best_worth = -1, -1.0
        for way, bound in enumerate(bounds):
            worth = bound - ROOM_FOR_TILT_M * fan[3, way]
            if bound >= reaching.needed and worth > best_worth:
                best, best_worth = way, worth
        if best < 0:
            return (x[0], y[0], z[0]), failure
        if scanned[best]:
            return (x[best], y[best], z[best]), Corridor.CLEAR.value
        room, ray, range_m = _scan(cells, reaching, (x[best], y[best], z[best]), bounds[best])
        bounds[best], scanned[best] = room, True
        if room < reaching.needed and not failure:
            failure = Corridor.BLOCKED.value if range_m > 0 else Corridor.UNSEEN.value
        if range_m >= 0:
            for way in range(len(bounds)):
                gap = _squared_gap(reaching, (x[way], y[way], z[way]), ray, range_m)
                bounds[way] = min(bounds[way], math.sqrt(gap))


@njit(cache=True, error_model="numpy", fastmath=_FAST)
def _turned_to_camera(fan: NDArray, center: Vector) -> tuple[NDArray, NDArray, NDArray]:
    back = _scaled(center, -1 / math.sqrt(_dot(center, center)))
    level = math.hypot(back[0], back[2])
    right = (-back[2] / level, 0.0, back[0] / level)
    up = (back[1] * right[2], -level, -back[1] * right[0])
    return (
        fan[0] * right[0] + fan[1] * up[0] + fan[2] * back[0],
        fan[1] * up[1] + fan[2] * back[1],
        fan[0] * right[2] + fan[1] * up[2] + fan[2] * back[2],
    )


@njit(cache=True, error_model="numpy", fastmath=_FAST)
def _scan(
    cells: _Cells, reaching: _Reaching, way: Vector, room: float
) -> tuple[float, Vector, float]:
    """A corridor's free radius, up to `room`, and the ray and range of the shadow that limits it.

    The range is 0 for a ray without a reading, and negative if no shadow is the limit.
    """
    center, (height, width) = reaching.center, cells.steps.shape
    worst_ray, worst_range = way, -1.0
    left, top, right, bottom, farthest = float(width), float(height), 0.0, 0.0, 0.0
    for along in (reaching.start, reaching.end):
        x, y, z = _sum(center, _scaled(way, along))
        column, row = project_point(cells.lens, x, y, z)
        if math.isnan(column):
            return 0.0, worst_ray, worst_range
        column, row = (column + 0.5) / cells.side, (row + 0.5) / cells.side
        # Cells in a metre: a lens stretches what lies off its axis.
        across = cells.lens[0] * math.hypot(x, z) / (z * z * cells.side)
        down = cells.lens[1] * math.hypot(y, z) / (z * z * cells.side)
        room = min(room, min(column, width - column) / across, min(row, height - row) / down)
        left, right = min(left, column - room * across), max(right, column + room * across)
        top, bottom = min(top, row - room * down), max(bottom, row + room * down)
        farthest = max(farthest, (z + room) / cells.scale_m)
    if room < reaching.needed:
        return room, worst_ray, worst_range

    least, own = room * room, (reaching.radius + SKIN_M) ** 2
    glare_cells = int(reaching.radius * cells.lens[0] / (center[2] * cells.side))
    for row in range(max(0, int(top)), min(height, int(bottom) + 1)):
        for column in range(max(0, int(left)), min(width, int(right) + 1)):
            steps = cells.steps[row, column]
            if steps > farthest:
                continue
            unit = cells.rays[row, column]
            ray = (np.float64(unit[0]), np.float64(unit[1]), np.float64(unit[2]))
            if not steps:
                if math.isnan(ray[2]):
                    return 0.0, worst_ray, -1.0
                if _squared_gap(reaching, way, ray, 0.0) >= least:
                    continue
                steps = _bridged(cells.steps, row, column, glare_cells)
            range_m = steps * cells.scale_m / ray[2]
            offset = _sum(_scaled(ray, -range_m), center)
            if _dot(offset, offset) > own:
                gap = _squared_gap(reaching, way, ray, range_m)
                if gap < least:
                    least, worst_ray, worst_range = gap, ray, range_m
    return math.sqrt(least), worst_ray, worst_range


@njit(cache=True)
def _bridged(steps: NDArray, row: int, column: int, glare_cells: int) -> int:
    """The nearest reading around a small hole, such as an edge's or a highlight's; else 0."""
    across, across_steps = _hole(steps[row], column, max(glare_cells, EDGE_CELLS))
    down, down_steps = _hole(steps[:, column], row, max(glare_cells, EDGE_CELLS))
    if across_steps and down_steps:
        return min(across_steps, down_steps)
    return across_steps if across <= EDGE_CELLS else down_steps if down <= EDGE_CELLS else 0


@njit(cache=True)
def _hole(line: NDArray, at: int, limit: int) -> tuple[int, int]:
    """A hole's width along a line and the nearer reading beside it: 0 if wider than `limit`."""
    before, after = at, at
    while not line[before] and before > 0 and at - before <= limit:
        before -= 1
    while not line[after] and after < len(line) - 1 and after - before <= limit:
        after += 1
    return after - before - 1, min(line[before], line[after])


@njit(inline="always")
def _squared_gap(reaching: _Reaching, way: Vector, ray: Vector, range_m: float) -> float:
    """Between a corridor's axis and the shadow that begins at `range_m` along `ray`."""
    tip = _sum(_scaled(ray, range_m), _scaled(reaching.center, -1.0))
    slope, tip_on_way, tip_on_ray = _dot(way, ray), _dot(tip, way), _dot(tip, ray)
    nearest_line = (tip_on_way - tip_on_ray * slope) / (1 + 1e-9 - slope * slope)
    along = min(max(min(tip_on_way, nearest_line), reaching.start), reaching.end)
    behind = max(0.0, along * slope - tip_on_ray)
    return max(0.0, along * (along - 2 * tip_on_way) + _dot(tip, tip) - behind * behind)


@njit(inline="always")
def _dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@njit(inline="always")
def _sum(first: Vector, second: Vector) -> Vector:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]


@njit(inline="always")
def _scaled(vector: Vector, factor: float) -> Vector:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor
