"""How much room a depth image leaves around one corridor.

A reading shows its ray to be empty up to the surface, and says nothing of what lies behind. So it
casts a *shadow*, from the surface away from the camera; a ray without a reading is shadow
throughout. A corridor is clear as far out as no shadow enters it. All this is in the depth camera's
frame, on a grid of *cells* that each keep the nearest reading of a few pixels.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import DepthView
from orchardeye.robot.frame import Frame
from orchardeye.robot.kernel import kernel, single, step
from orchardeye.robot.lens import Lens, project_point
from orchardeye.robot.vectors import Vector, dot, plus

CELL_RAD = 0.004
NOISE_M = 0.006
"""At 1 m, a reading this far outside the skin may be noise, so its neighbours are asked."""
EDGE_CELLS, EDGE_M = 2, 0.015
"""A sensor drops a strip up to this wide along every edge that is at least this deep."""
REGISTERED_BASELINE_M = 0.035
"""Depth that was measured from this far aside has holes where only the colour camera saw."""
LANES = 16
"""Cells taken at a time. Rows are padded by as many."""


class Cells(NamedTuple):
    steps: NDArray
    """The least Z in each cell, in the depth image's steps; 0 without a reading."""
    bridged: NDArray
    """The same, with those holes filled in that a scan has met so far."""
    rays: NDArray
    """`(4, H, W)`: a unit vector, and the range for each step of Z."""
    side: int
    depth: NDArray
    scale_m: float
    lens: NDArray
    parallax: float
    """The width in cells of the hole beside an edge, for each unit of `1 / steps` across it."""

    @staticmethod
    def of(frame: Frame, view: DepthView) -> Cells:
        lens = frame.camera.depth or frame.camera.color
        side = max(1, round(lens.fx * CELL_RAD))
        rays = _cell_rays(lens, side, view.scale_m)
        steps = np.zeros(rays.shape[1:], np.uint16)
        _pool(view.depth, side, steps)
        baseline_m = 0 if frame.camera.depth else REGISTERED_BASELINE_M
        parallax = baseline_m * lens.fx / (side * view.scale_m)
        return Cells(steps, steps.copy(), rays, side, view.depth, view.scale_m, view.lens, parallax)


class Target(NamedTuple):
    """One fruit, and the stretch of every corridor to it, measured from its centre."""

    center: Vector
    radius: float
    """A surface within this distance is the fruit's own skin."""
    start: float
    end: float
    needed: float
    """The least free radius."""


@lru_cache(maxsize=4)
def _cell_rays(lens: Lens, side: int, scale_m: float) -> NDArray:
    axes = (np.arange(length // side) * side + side // 2 / 2 for length in lens.size)
    rays = lens.rays(np.dstack(np.meshgrid(*axes)))
    lengths = np.linalg.norm(rays, axis=2, keepdims=True)
    table = np.dstack([rays / lengths, lengths * scale_m]).transpose(2, 0, 1)
    padded = np.pad(table, ((0, 0), (0, 0), (0, LANES)), constant_values=np.nan)
    return np.ascontiguousarray(padded, np.float32)


@kernel
def _pool(depth: NDArray, side: int, steps: NDArray) -> None:
    """Four pixels of each cell: a depth sensor resolves no finer, whatever its image's size."""
    for row in range(steps.shape[0]):
        upper, lower = depth[row * side], depth[row * side + side // 2]
        for column in range(depth.shape[1] // side):
            left, right = np.uint64(column * side), np.uint64(column * side + side // 2)
            # Taking one away wraps "no reading" round to the farthest.
            above = min(np.uint16(upper[left] - 1), np.uint16(upper[right] - 1))
            below = min(np.uint16(lower[left] - 1), np.uint16(lower[right] - 1))
            steps[row, column] = min(above, below) + 1


@step
def free_radius(
    cells: Cells, target: Target, way: Vector, room: float, gaps: NDArray
) -> tuple[float, Vector, float]:
    """A corridor's free radius, up to `room`, and the ray and range of the shadow that limits it.

    The range is 0 for a ray without a reading, and negative if no shadow is the limit. `gaps` is
    working space for `LANES` numbers.
    """
    worst_ray, worst_range = way, single(-1)
    room, left, top, right, bottom = _footprint(cells, target, way, room)
    if room < target.needed:
        return room, worst_ray, worst_range
    least, skin = single(room * room), target.radius * target.radius
    for row in range(top, bottom):
        for first in range(left, right, LANES):
            # Without branches, so that it runs on vectors. Few cells get past it.
            candidates = 0
            for lane in range(LANES):
                ray, range_m = _reading(cells, row, first + lane)
                gap = squared_gap(target, way, ray, range_m)
                gaps[lane] = single(1) if _squared_distance(target, ray, range_m) < skin else gap
                candidates |= gaps[lane] < least
            for lane in range(LANES if candidates else 0):
                if gaps[lane] < least:
                    ray, range_m = _shadow(cells, target, row, first + lane)
                    gap = squared_gap(target, way, ray, range_m)
                    if range_m >= 0 and gap < least:
                        least, worst_ray, worst_range = gap, ray, range_m
        if least < (target.needed / 2) ** 2:
            break  # Plainly blocked.
    return math.sqrt(least), worst_ray, worst_range


@step
def _reading(cells: Cells, row: int, column: int) -> tuple[Vector, float]:
    i, j, rays = np.uint64(row), np.uint64(column), cells.rays  # Unsigned: no test for negatives.
    return (rays[0, i, j], rays[1, i, j], rays[2, i, j]), single(cells.bridged[i, j]) * rays[
        3, i, j
    ]


@step
def _shadow(cells: Cells, target: Target, row: int, column: int) -> tuple[Vector, float]:
    """A cell's ray, and the range at which its shadow starts: negative on the fruit's own skin."""
    ray, range_m = _reading(cells, row, column)
    step_m, own = cells.rays[3, row, column], target.radius
    noisy = own + NOISE_M * max(1, dot(target.center, target.center))
    if not cells.steps[row, column]:
        if not range_m:
            cells.bridged[row, column] = _bridged(cells, target, row, column)
        range_m, own = single(cells.bridged[row, column]) * step_m, noisy
    elif _squared_distance(target, ray, range_m) < noisy * noisy:
        range_m = max(range_m, single(_smoothed(cells, row, column) * step_m))
    return ray, single(-1) if _squared_distance(target, ray, range_m) < own * own else range_m


@step
def _footprint(
    cells: Cells, target: Target, way: Vector, room: float
) -> tuple[float, int, int, int, int]:
    """The room before a corridor leaves the view, and the cells that it covers."""
    height, width = cells.depth.shape[0] // cells.side, cells.depth.shape[1] // cells.side
    left, top, right, bottom = math.inf, math.inf, 0.0, 0.0
    for along in (target.start, target.end):
        x, y, z = plus(target.center, way, along)
        column, row = project_point(cells.lens, np.float64(x), np.float64(y), np.float64(z))
        if math.isnan(column):
            return 0.0, 0, 0, 0, 0
        column, row = (column + 0.5) / cells.side, (row + 0.5) / cells.side
        # Cells in a metre: a lens stretches what lies off its axis.
        across = cells.lens[0] * math.sqrt(x * x + z * z) / (z * z * cells.side)
        down = cells.lens[1] * math.sqrt(y * y + z * z) / (z * z * cells.side)
        room = min(room, min(column, width - column) / across, min(row, height - row) / down)
        left, right = min(left, column - room * across), max(right, column + room * across)
        top, bottom = min(top, row - room * down), max(bottom, row + room * down)
    right, bottom = min(right + 1, width), min(bottom + 1, height)
    return room, int(max(0, left)), int(max(0, top)), int(right), int(bottom)


@step
def _smoothed(cells: Cells, row: int, column: int) -> float:
    """The mean reading in and around a cell."""
    total, count, side, (height, width) = 0, 0, cells.side, cells.depth.shape
    stride = max(1, side // 2)
    for y in range(max(0, row * side - stride), min(height, (row + 1) * side + stride), stride):
        for x in range(
            max(0, column * side - stride), min(width, (column + 1) * side + stride), stride
        ):
            total += cells.depth[y, x]
            count += cells.depth[y, x] > 0
    return total / count


@step
def _bridged(cells: Cells, target: Target, row: int, column: int) -> float:
    """The nearest reading around a hole that an edge, a speck or a highlight explains; else 0.

    Any other hole may be a twig or a leaf seen edge on, at any distance.
    """
    glare_cells = target.radius * cells.lens[0] / (target.center[2] * cells.side)
    limit = int(glare_cells) + EDGE_CELLS
    nearest, widest = math.inf, 0
    for down, right in ((0, 1), (1, 0), (1, 1), (-1, 1)):
        width, first, last = _hole(cells.steps, row, column, down, right, limit)
        nearest, widest = min(nearest, first, last), max(widest, width)
        if first and last and abs(first - last) * cells.scale_m > EDGE_M:
            parallax = 0 if down else cells.parallax * abs(1 / first - 1 / last)
            if width <= EDGE_CELLS + parallax:
                return min(first, last)
    on_fruit = abs(nearest * cells.scale_m - target.center[2]) < 2 * target.radius
    return nearest if widest <= (glare_cells if on_fruit else EDGE_CELLS) else 0.0


@step
def _hole(
    steps: NDArray, row: int, column: int, down: int, right: int, limit: int
) -> tuple[int, float, float]:
    """A hole's width along a line, and the readings at its ends; one is 0 if it is over `limit`."""
    before, first = _next_reading(steps, row, column, -down, -right, limit)
    after, last = _next_reading(steps, row, column, down, right, limit + 1 - before)
    return before + after - 1, first, last


@step
def _next_reading(
    steps: NDArray, row: int, column: int, down: int, right: int, limit: int
) -> tuple[int, float]:
    for distance in range(1, limit + 1):
        row, column = row + down, column + right
        if 0 <= row < steps.shape[0] and 0 <= column < steps.shape[1] and steps[row, column]:
            return distance, float(steps[row, column])
    return limit, 0.0


@step
def squared_gap(target: Target, way: Vector, ray: Vector, range_m: float) -> float:
    """Between a corridor's axis and the shadow that begins at `range_m` along `ray`."""
    tip = plus(target.center, ray, -range_m)
    slope, tip_on_way, tip_on_ray = dot(way, ray), -dot(tip, way), -dot(tip, ray)
    nearest_line = (tip_on_way - tip_on_ray * slope) / (single(1.000001) - slope * slope)
    along = min(max(min(tip_on_way, nearest_line), target.start), target.end)
    behind = max(single(0), along * slope - tip_on_ray)
    return abs(along * (along - single(2) * tip_on_way) + dot(tip, tip) - behind * behind)


@step
def _squared_distance(target: Target, ray: Vector, range_m: float) -> float:
    offset = plus(target.center, ray, -range_m)
    return dot(offset, offset)
