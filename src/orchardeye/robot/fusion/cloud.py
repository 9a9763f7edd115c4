"""The depth readings around each fruit, in its local coordinates."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import DepthView, pixel_of, ray_at, transformed
from orchardeye.robot.fusion.kernel import kernel, step
from orchardeye.robot.fusion.sightlines import Sightlines, along
from orchardeye.robot.fusion.skin import BOX_CELLS, GRID, skin_at

CAPACITY = 256
REACH = 1.35
"""Readings are gathered this far from the sightline."""
ASIDE = 100
"""An x so far off that a point counts for nothing."""
_NEAREST_M = 0.07
_CELLS = 16
"""Across the reach: a cell is about as wide as the readings are apart."""


class Clouds(NamedTuple):
    points: NDArray
    """`(N, 4, CAPACITY)`: x, y, z, and how surely the colour there is the fruit's skin.

    Unused places lie `ASIDE`.
    """
    density: NDArray
    """Points in a unit of area, if none were missing; 0 if the depth camera looks elsewhere."""


def gather(view: DepthView, sight: Sightlines, skin: NDArray, least_width_m: float) -> Clouds:
    """Readings from so near that the box would be narrower than `least_width_m` may be left out."""
    clouds = Clouds(np.empty((len(skin), 4, CAPACITY), np.float32), np.zeros(len(skin)))
    _gather(view, sight, skin, least_width_m, clouds)
    clouds.points[:, 2] = np.log(clouds.points[:, 2]) / sight.scale.astype(np.float32)[:, None]
    return clouds


@kernel
def _gather(
    view: DepthView, sight: Sightlines, skin: NDArray, least_width_m: float, clouds: Clouds
) -> None:
    picks = np.empty((2, CAPACITY + 1), np.uint32)
    nearest = np.empty(_CELLS * _CELLS, np.float32)
    baseline_m = math.sqrt(view.to_color[0, 3] ** 2 + view.to_color[1, 3] ** 2)
    for n in range(len(skin)):
        axes, scale, points = sight.axes[n], sight.scale[n], clouds.points[n]
        count, clouds.density[n] = _pick(view, axes, scale, least_width_m, picks)
        used = _place(view, axes, scale, picks, count, points)
        if baseline_m:
            _drop_hidden(points, used, baseline_m / scale, picks[0], nearest)
        _label(skin[n], sight.to_box[n], used, points)


@step
def _pick(
    view: DepthView, axes: NDArray, scale: float, least_width_m: float, picks: NDArray
) -> tuple[int, float]:
    """Choose evenly spaced pixels that look at the box. Returns their count and their density."""
    # What lies on the sightline shows at `far + parallax / distance` in the depth image.
    far_x, far_y = _pixel(view, axes, 0.0, 0.0, 1e3)
    at_x, at_y = _pixel(view, axes, 0.0, 0.0, 1.0)
    parallax_x, parallax_y = at_x - far_x, at_y - far_y
    right_x, right_y = _pixel(view, axes, 0.01, 0.0, 1.0)
    down_x, down_y = _pixel(view, axes, 0.0, 0.01, 1.0)
    right_x, right_y, down_x, down_y = right_x - at_x, right_y - at_y, down_x - at_x, down_y - at_y
    cross = (right_x * down_y - right_y * down_x) * scale / 0.01
    area = abs(cross) * scale / 0.01
    if not area + abs(far_x) > 0:
        return 0, 0.0
    nearest, (height, width) = max(_NEAREST_M, least_width_m / (2 * scale)), view.depth.shape
    half_x = REACH * scale / 0.01 * math.sqrt(right_x**2 + down_x**2)
    half_y = REACH * scale / 0.01 * math.sqrt(right_y**2 + down_y**2)
    left, right = _span(far_x, parallax_x / nearest, half_x, width)
    top, bottom = _span(far_y, parallax_y / nearest, half_y, height)
    stride = max(1.0, math.sqrt(math.pi * REACH**2 * area / (0.9 * CAPACITY)))
    per_step, count = axes[2, 2] / view.scale_m, 0
    moved_x, moved_y = parallax_x * per_step, parallax_y * per_step
    for i in range(int((bottom - top) / stride)):
        row = np.uint32(top + i * stride)
        for j in range(int((right - left) / stride)):
            column = np.uint32(left + j * stride)
            # All is multiplied by the reading, which spares a division, and fails for a 0.
            steps = view.depth[row, column]
            x, y = (column - far_x) * steps - moved_x, (row - far_y) * steps - moved_y
            off = (x * down_y - y * down_x) ** 2 + (y * right_x - x * right_y) ** 2
            picks[0, count], picks[1, count] = column, row
            count += (off < (REACH * cross * steps) ** 2) & (count < CAPACITY)
    in_view = count > 0 or (0 <= at_x < width and 0 <= at_y < height)
    return count, in_view * area / stride**2


@step
def _place(
    view: DepthView, axes: NDArray, scale: float, picks: NDArray, count: int, points: NDArray
) -> int:
    """Fill in x, y and the distance. Returns how many lie within the lens model."""
    used = 0
    for i in range(count):
        z = view.depth[picks[1, i], picks[0, i]] * view.scale_m
        x, y = ray_at(view.rays, float(picks[0, i]), float(picks[1, i]))
        x, y, z = transformed(view.to_color, x * z, y * z, z)
        x, y, z = along(axes, x, y, z)
        distance = math.sqrt(x * x + y * y + z * z)
        points[0, used], points[1, used] = x / (distance * scale), y / (distance * scale)
        points[2, used] = distance
        used += z > 0
    return used


@step
def _drop_hidden(
    points: NDArray, used: int, parallax: float, cells: NDArray, nearest: NDArray
) -> None:
    """From beside the colour camera, the depth camera sees a crescent of what the fruit hides.

    It would pass for the skin's own depth. Over 1 / distance, readings move by `parallax`.
    """
    side = 2 * REACH / _CELLS
    nearest[:] = np.inf
    for i in range(used):
        column = int(min(max((points[0, i] + REACH) / side, 0.0), _CELLS - 1.0))
        row = int(min(max((points[1, i] + REACH) / side, 0.0), _CELLS - 1.0))
        cells[i] = row * _CELLS + column
        nearest[cells[i]] = min(nearest[cells[i]], points[2, i])
    for i in range(used):
        hidden = parallax * (1 / nearest[cells[i]] - 1 / points[2, i]) > side
        points[0, i] += ASIDE * hidden


@step
def _label(skin: NDArray, to_box: NDArray, used: int, points: NDArray) -> None:
    for i in range(used):
        across = to_box[0, 0] * points[0, i] + to_box[0, 1] * points[1, i] + to_box[0, 2]
        down = to_box[1, 0] * points[0, i] + to_box[1, 1] * points[1, i] + to_box[1, 2]
        belief = skin_at(skin, GRID / 2 + BOX_CELLS * across, GRID / 2 + BOX_CELLS * down)
        points[3, i] = min(max((belief - 0.35) / 0.3, 0.0), 1.0)
    for i in range(used, CAPACITY):
        points[0, i], points[1, i], points[2, i], points[3, i] = ASIDE, 0, 1, 0


@step
def _pixel(view: DepthView, axes: NDArray, x: float, y: float, z: float) -> tuple[float, float]:
    """Where the depth image shows a point given in metres along a fruit's axes."""
    x, y, z = along(axes.T, x, y, z)
    column, row, _ = pixel_of(view, x, y, z)
    return column, row


@step
def _span(start: float, travel: float, half: float, size: int) -> tuple[float, float]:
    low, high = start + min(travel, 0.0) - half, start + max(travel, 0.0) + half + 2
    return min(max(low, 0.0), float(size)), min(max(high, 0.0), float(size))
