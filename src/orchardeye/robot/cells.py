"""A depth image as a coarse grid of the nearest readings, and what its holes may hide.

All this is in the depth camera's frame.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import DepthView
from orchardeye.robot.frame import Frame
from orchardeye.robot.kernel import scratch, single, step
from orchardeye.robot.lens import MAX_SIDE, Lens
from orchardeye.robot.vectors import Vector

CELL_RAD = 0.004
EDGE_CELLS, EDGE_M = 2, 0.015
"""A sensor drops a strip up to this wide along every edge that is at least this deep."""
LONELY_M = 0.03
"""A cell this far before all its neighbours mixes something thin with what lies behind it."""
REGISTERED_BASELINE_M, REGISTERED_EDGE_CELLS = 0.035, 4
"""Registering widens those strips, and adds holes where only the colour camera saw."""
LANES = 16
"""Cells that are read at a time. Rows are padded by as many."""
_RAY_ROWS = 4
"""A ray for every cell would be too many for the CPU's cache."""


class Cells(NamedTuple):
    steps: NDArray
    """The least Z in each cell, in the depth image's steps; 0 without a reading."""
    trusted: NDArray
    """The same, but 1 for a lonely cell, and with those holes bridged that were asked about."""
    rays: NDArray
    """For `cell_ray`: `(rows, 2, W)`, the x and y at z = 1 along every few rows of cells."""
    side: int
    source: DepthView
    edge_cells: int
    parallax: float
    """How many cells wider the hole beside an edge is, for each unit of `1 / steps` across it."""

    @staticmethod
    def of(frame: Frame, view: DepthView) -> Cells:
        """Unfilled until `pool` is called."""
        lens = frame.camera.depth or frame.camera.color
        side = min(max(1, round(lens.fx * CELL_RAD)), *lens.size)
        rays = _cell_rays(lens, side)
        steps, trusted = np.empty((2, lens.height // side, rays.shape[2]), np.uint16)
        if frame.camera.depth:
            return Cells(steps, trusted, rays, side, view, EDGE_CELLS, 0.0)
        parallax = REGISTERED_BASELINE_M * lens.fx / (side * view.scale_m)
        return Cells(steps, trusted, rays, side, view, REGISTERED_EDGE_CELLS, parallax)


@lru_cache(maxsize=4)
def _cell_rays(lens: Lens, side: int) -> NDArray:
    cells = np.arange(lens.width // side), np.arange(0, lens.height // side + _RAY_ROWS, _RAY_ROWS)
    rays = lens.rays(np.dstack(np.meshgrid(*cells)) * side + side // 2 / 2)[..., :2]
    padded = np.pad(rays.transpose(0, 2, 1), ((0, 0), (0, 0), (0, LANES)), constant_values=np.nan)
    return np.ascontiguousarray(padded, np.float32)


@step
def cell_ray(cells: Cells, row: int, column: int) -> tuple[Vector, float]:
    """A unit vector, and the range for each step of Z."""
    # Unsigned, which spares a test for negatives.
    i, below, j = np.uint64(row // _RAY_ROWS), np.uint64(row // _RAY_ROWS + 1), np.uint64(column)
    share, rays = single(row % _RAY_ROWS / _RAY_ROWS), cells.rays
    x = rays[i, 0, j] + (rays[below, 0, j] - rays[i, 0, j]) * share
    y = rays[i, 1, j] + (rays[below, 1, j] - rays[i, 1, j]) * share
    squared = x * x + y * y + single(1)
    z = single(1) / math.sqrt(squared)
    return (x * z, y * z, z), squared * z * single(cells.source.scale_m)


@step
def pool(cells: Cells) -> None:
    """Four pixels of each cell: a depth sensor resolves no finer, whatever its image's size."""
    depth, side, half = cells.source.depth, np.uint64(cells.side), np.uint64(cells.side // 2)
    line, width = scratch(np.uint16, MAX_SIDE), np.uint64(cells.steps.shape[1] - LANES)
    for row in range(np.uint64(len(cells.steps))):
        upper, lower, pooled = depth[row * side], depth[row * side + half], cells.steps[row]
        for x in range(np.uint64(len(upper)) - half):
            left = _nearer(upper[x], lower[x])
            line[x] = _nearer(left, _nearer(upper[x + half], lower[x + half]))
        for column in range(width):
            pooled[column] = line[column * side]
        for column in range(width, np.uint64(len(pooled))):
            pooled[column] = cells.trusted[row, column] = 0
    _doubt_lonely(cells, width)


@step
def _doubt_lonely(cells: Cells, width: np.uint64) -> None:
    steps, last, one = cells.steps, len(cells.steps) - 1, np.uint64(1)
    lonely = np.uint16(min(LONELY_M / cells.source.scale_m, 2**15))
    for row in range(len(steps)):
        above, level, below = steps[max(row - 1, 0)], steps[row], steps[min(row + 1, last)]
        trusted = cells.trusted[row]
        trusted[0] = level[0]
        for at in range(one, width):
            left = _nearer(_nearer(above[at - one], below[at - one]), level[at - one])
            right = _nearer(_nearer(above[at + one], below[at + one]), level[at + one])
            around = _nearer(_nearer(left, right), _nearer(above[at], below[at]))
            alone = (around > level[at]) & (np.uint16(around - level[at]) > lonely)
            trusted[at] = min(level[at], np.uint16(1)) if alone else level[at]


@step
def _nearer(first: np.uint16, second: np.uint16) -> np.uint16:
    """Taking one away wraps "no reading" round to the farthest."""
    return np.uint16(min(np.uint16(first - 1), np.uint16(second - 1)) + 1)


@step
def smoothed(cells: Cells, row: int, column: int) -> float:
    """The mean reading in and around a cell."""
    total, count, side, depth = 0, 0, cells.side, cells.source.depth
    (height, width), stride = depth.shape, max(1, side // 2)
    for i in range(-1, 3):
        line = depth[np.uint64(max(0, min(row * side + i * stride, height - 1)))]
        for j in range(-1, 3):
            steps = line[np.uint64(max(0, min(column * side + j * stride, width - 1)))]
            total, count = total + steps, count + (steps > 0)
    return total / count


@step
def bridged(cells: Cells, row: int, column: int, fruit_z: float, radius: float) -> float:
    """The reading for a hole that an edge, a speck or a fruit's highlight explains; else 0.

    Any other hole may be a twig or a leaf seen edge on, at any distance.
    """
    glare_cells = radius * cells.source.lens[0] / (fruit_z * cells.side)
    scale_m, limit = cells.source.scale_m, int(glare_cells) + cells.edge_cells
    nearest, beside, widest, level, at_edge = math.inf, math.inf, 0, 0.0, False
    for line in range(4):
        down, right = (0, 1, 1, -1)[line], (1, 0, 1, 1)[line]
        reach = EDGE_CELLS if at_edge else limit
        before, first = _next_reading(cells.steps, row, column, -down, -right, reach)
        after, last = _next_reading(cells.steps, row, column, down, right, reach + 1 - before)
        width = before + after - 1
        nearest, widest = min(nearest, first, last), max(widest, width)
        level += (first * after + last * before) / (4 * (width + 1))
        beside = min(beside, first) if first and before == 1 else beside
        beside = min(beside, last) if last and after == 1 else beside
        if first and last and abs(first - last) * scale_m > EDGE_M:
            parallax = right * cells.parallax * abs(1 / first - 1 / last)
            if width <= cells.edge_cells + parallax and not at_edge:
                beside, at_edge = min(beside, first, last), True
    if at_edge:
        return beside
    if abs(nearest * scale_m - fruit_z) < 2 * radius and widest <= glare_cells:
        return level if (level - nearest) * scale_m < radius / 2 else nearest
    return nearest if widest <= EDGE_CELLS else 0.0


@step
def _next_reading(
    steps: NDArray, row: int, column: int, down: int, right: int, limit: int
) -> tuple[int, float]:
    """How far along a line it lies, and its value, which is 0 if none lies within `limit`."""
    height, width = np.uint64(len(steps)), np.uint64(steps.shape[1])
    for distance in range(1, limit + 1):
        i, j = np.uint64(row + distance * down), np.uint64(column + distance * right)
        if i < height and j < width and steps[i, j]:
            return distance, float(steps[i, j])
    return limit, 0.0
