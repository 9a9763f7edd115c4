"""The depth readings around a fruit, in its local coordinates.

They are held as `(4, CAPACITY)`: x, y, z, and how surely the colour there is the fruit's skin.
"""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import DepthView, ray_at, transformed
from orchardeye.robot.fusion.algebra import fill, hypot, log
from orchardeye.robot.fusion.sightlines import direction
from orchardeye.robot.fusion.skin import cell_at
from orchardeye.robot.kernel import Record, at_least, clamp, prefetch, scratch, single, step
from orchardeye.robot.lens import project_point

CAPACITY = 256
REACH = 1.35
"""Readings are gathered this far from the sightline."""
ASIDE = 100
"""An x so far off that a point counts for nothing. Unused places have it."""
_NEAREST_M = 0.07
_SIDE = 16
"""Cells across the reach: each is about as wide as the readings are apart."""
_CELLS, _PICKS = _SIDE * _SIDE, CAPACITY + 1


@step
def gather(
    view: DepthView, sight: Record, least_width_m: float, points: NDArray
) -> tuple[int, float]:
    """Returns their count, and how many a unit of area would hold if none were missing.

    Readings from so near that the box would be narrower than `least_width_m` may be left out.
    """
    picks, nearness = scratch(single, 3, _PICKS), scratch(single, CAPACITY)
    count, density = _pick(view, sight, least_width_m, picks)
    if count:
        _place(view, sight, picks, count, points, nearness)
        baseline_m = hypot(view.to_color[0, 3], view.to_color[1, 3])
        if baseline_m:
            _drop_hidden(points, nearness, single(baseline_m / sight.scale))
        _label(sight, points)
    return count, density


@step
def _pick(
    view: DepthView, sight: Record, least_width_m: float, picks: NDArray
) -> tuple[int, float]:
    """The column, row and reading of evenly spaced pixels that look at the box."""
    # What lies on the sightline shows at `far + parallax / distance` in the depth image.
    shown, scale, (height, width) = scratch(np.float64, 4, 2), sight.scale, view.depth.shape
    for n in range(4):
        x, y, z = direction(sight, 0.1 * (n == 1), 0.1 * (n == 2))
        distance = 1e3 if n == 3 else 1.0
        x, y, z = transformed(view.from_color, x * distance, y * distance, z * distance)
        shown[n, 0], shown[n, 1] = project_point(view.lens, x, y, z)
    at_x, at_y, far_x, far_y = shown[0, 0], shown[0, 1], shown[3, 0], shown[3, 1]
    right_x, right_y = 10 * (shown[1, 0] - at_x), 10 * (shown[1, 1] - at_y)
    down_x, down_y = 10 * (shown[2, 0] - at_x), 10 * (shown[2, 1] - at_y)
    area = abs(right_x * down_y - right_y * down_x)
    if not area + abs(far_x) > 0:
        return 0, 0.0
    nearest = max(_NEAREST_M, least_width_m / (2 * scale))
    left, right = _span(far_x, (at_x - far_x) / nearest, right_x, down_x, width)
    top, bottom = _span(far_y, (at_y - far_y) / nearest, right_y, down_y, height)
    stride = max(1.0, math.sqrt(math.pi * REACH**2 * area / (0.9 * CAPACITY)))
    rows, columns = np.int64((bottom - top) / stride), np.int64((right - left) / stride)
    for i in range(rows):
        start = np.int64(top + i * stride) * width
        for offset in range(np.int64(left), np.int64(right) + 31, 32):
            prefetch(view.depth, 2 * (start + offset))
    # Local x and y, in units of the reach, are linear in the column, the row and 1 / reading.
    xx, xy = down_y / (area * REACH), -down_x / (area * REACH)
    yx, yy = -right_y / (area * REACH), right_x / (area * REACH)
    per_step = sight.axes[2, 2] / view.scale_m
    moved_x = ((at_x - far_x) * xx + (at_y - far_y) * xy) * per_step
    moved_y = ((at_x - far_x) * yx + (at_y - far_y) * yy) * per_step
    count, first, pace = 0, np.int64(left * 4096), np.int64(stride * 4096)
    for i in range(rows):
        row = np.uint32(top + i * stride)
        row_x, row_y = (row - far_y) * xy - far_x * xx, (row - far_y) * yy - far_x * yx
        for j in range(columns):
            column = np.uint32((first + j * pace) >> 12)
            # All is multiplied by the reading, which spares a division, and fails for a 0.
            at, steps = single(column), single(view.depth[row, column])
            x = (at * single(xx) + single(row_x)) * steps - single(moved_x)
            y = (at * single(yx) + single(row_y)) * steps - single(moved_y)
            slot = np.uint64(min(count, CAPACITY))
            picks[0, slot], picks[1, slot], picks[2, slot] = at, row, steps
            count += x * x + y * y < steps * steps
    in_view = count > 0 or (0 <= at_x < width and 0 <= at_y < height)
    return min(count, CAPACITY), in_view * area / stride**2


@step
def _span(start: float, travel: float, right: float, down: float, size: int) -> tuple[float, float]:
    half = REACH * hypot(right, down) + abs(travel) / 2
    middle = start + travel / 2
    return clamp(middle - half, 0.0, size * 1.0), clamp(middle + half + 2, 0.0, size * 1.0)


@step
def _place(
    view: DepthView, sight: Record, picks: NDArray, count: int, points: NDArray, nearness: NDArray
) -> None:
    """Fill in x, y, z and 1 / distance."""
    move, axes, to_color = scratch(single, 3, 4), sight.axes, view.to_color
    for a in range(3):
        for b in range(4):
            total = axes[a, 0] * to_color[0, b] + axes[a, 1] * to_color[1, b]
            move[a, b] = (total + axes[a, 2] * to_color[2, b]) * (view.scale_m if b < 3 else 1)
    for i in range(count):
        picks[0, i], picks[1, i] = ray_at(view.rays, picks[0, i], picks[1, i])
    for i in range(count, CAPACITY):
        picks[0, i] = picks[1, i] = picks[2, i] = math.nan
    gain, zero = single(1 / sight.scale), single(0)
    for i in range(CAPACITY):
        x, y, z = transformed(
            move, picks[0, i] * picks[2, i], picks[1, i] * picks[2, i], picks[2, i]
        )
        squared = x * x + y * y + z * z
        near = single(1) / math.sqrt(squared)
        point = x * near * gain, y * near * gain, log(squared) * gain * single(0.5), near
        unused = single(ASIDE), zero, zero, zero
        points[0, i], points[1, i], points[2, i], nearness[i] = point if z > zero else unused


@step
def _drop_hidden(points: NDArray, nearness: NDArray, parallax: float) -> None:
    """From beside the colour camera, the depth camera sees a crescent of what the fruit hides.

    It would pass for the skin's own depth. Over 1 / distance, readings move by `parallax`.
    """
    cells, nearest = scratch(np.uint32, CAPACITY), scratch(single, _CELLS)
    side, middle, last = single(2 * REACH / _SIDE), single(_SIDE / 2), single(_SIDE - 1)
    fill(nearest, 0.0)
    for i in range(CAPACITY):
        column = np.int32(clamp(points[0, i] / side + middle, single(0), last))
        cells[i] = np.int32(clamp(points[1, i] / side + middle, single(0), last)) * _SIDE + column
    for i in range(CAPACITY):
        nearest[cells[i]] = at_least(nearness[i], nearest[cells[i]])
    for i in range(CAPACITY):
        points[0, i] += single(ASIDE) * single(parallax * (nearest[cells[i]] - nearness[i]) > side)


@step
def _label(sight: Record, points: NDArray) -> None:
    cells, levels, to_grid = (
        scratch(np.uint32, CAPACITY),
        scratch(np.uint8, CAPACITY),
        sight.to_grid,
    )
    for i in range(CAPACITY):
        column = to_grid[0, 0] * points[0, i] + to_grid[0, 1] * points[1, i] + to_grid[0, 2]
        row = to_grid[1, 0] * points[0, i] + to_grid[1, 1] * points[1, i] + to_grid[1, 2]
        cells[i] = cell_at(column, row)
    for i in range(CAPACITY):
        levels[i] = sight.skin[cells[i]]
    for i in range(CAPACITY):
        points[3, i] = clamp((single(levels[i]) - single(89)) / single(76), single(0), single(1))
