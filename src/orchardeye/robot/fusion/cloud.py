"""The depth readings around each fruit, in its local coordinates."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import DepthView, pixel_of, ray_at, transformed
from orchardeye.robot.fusion.kernel import kernel, step
from orchardeye.robot.fusion.sightlines import Sightlines, to_local
from orchardeye.robot.fusion.skin import BOX_CELLS, GRID, skin_at

CAPACITY = 384
_NEAREST_M, _LEAST_WIDTH_M = 0.07, 0.008


class Clouds(NamedTuple):
    points: NDArray
    """`(N, 4, CAPACITY)`: x, y, z, and how surely the colour there is the fruit's skin."""
    counts: NDArray
    density: NDArray
    """Points in a unit of area, if none were missing; 0 if the depth camera looks elsewhere."""


def gather(
    view: DepthView, sight: Sightlines, skin: NDArray, rows: NDArray, slack: float
) -> Clouds:
    """Readings for the fruit in `rows`. Depth may lie `slack` radians off colour."""
    count = len(skin)
    clouds = Clouds(
        np.empty((count, 4, CAPACITY), np.float32), np.zeros(count, int), np.zeros(count)
    )
    _gather(view, sight, skin, rows, slack, clouds)
    return clouds


@kernel
def _gather(
    view: DepthView, sight: Sightlines, skin: NDArray, rows: NDArray, slack: float, clouds: Clouds
) -> None:
    depth, rays, to_color = view.depth, view.rays, view.to_color
    height, width = depth.shape
    for n in rows:
        axes, scale, points, grid = sight.axes[n], sight.scale[n], clouds.points[n], skin[n]
        to_window, reach = sight.to_window[n], 1.35 + slack / scale
        # A thing on the sightline shows at `far + parallax / distance` in the depth image.
        far_x, far_y = _pixel(view, axes, 0.0, 0.0, 1e3)
        at_x, at_y = _pixel(view, axes, 0.0, 0.0, 1.0)
        right_x, right_y = _pixel(view, axes, scale, 0.0, 1.0)
        down_x, down_y = _pixel(view, axes, 0.0, scale, 1.0)
        right_x, right_y, down_x, down_y = (
            right_x - at_x,
            right_y - at_y,
            down_x - at_x,
            down_y - at_y,
        )
        area = abs(right_x * down_y - right_y * down_x)
        if not area + abs(far_x) > 0:
            continue
        half_x = reach * math.sqrt(right_x**2 + down_x**2) + 1
        half_y = reach * math.sqrt(right_y**2 + down_y**2) + 1
        parallax_x, parallax_y = at_x - far_x, at_y - far_y
        nearest = max(_NEAREST_M, _LEAST_WIDTH_M / (2 * scale))
        left, right = _span(far_x, parallax_x / nearest, half_x, width)
        top, bottom = _span(far_y, parallax_y / nearest, half_y, height)
        stride = max(1.0, math.sqrt(math.pi * reach**2 * area / (0.9 * CAPACITY)))
        per_step, count = axes[2, 2] / view.scale_m, 0
        for i in range(int((bottom - top) / stride)):
            row = np.uint32(top + i * stride)
            for j in range(int((right - left) / stride)):
                column = np.uint32(left + j * stride)
                steps = depth[row, column]
                if steps == 0:
                    continue
                off_x = (column - far_x - parallax_x * per_step / steps) / half_x
                off_y = (row - far_y - parallax_y * per_step / steps) / half_y
                if off_x**2 + off_y**2 > 1.2 or count == CAPACITY:
                    continue
                z = steps * view.scale_m
                x, y = ray_at(rays, float(column), float(row))
                x, y, z = transformed(to_color, x * z, y * z, z)
                x, y, distance = to_local(axes, scale, x, y, z)
                if x * x + y * y < reach**2:
                    across = GRID / 2 + BOX_CELLS * (to_window[0, 0] * x + to_window[0, 1] * y)
                    down = GRID / 2 + BOX_CELLS * (to_window[1, 0] * x + to_window[1, 1] * y)
                    points[0, count], points[1, count] = x, y
                    points[2, count] = math.log(np.float32(distance)) / scale
                    points[3, count] = skin_at(grid, across, down)
                    count += 1
        if 0 <= at_x < width and 0 <= at_y < height or count:
            clouds.counts[n], clouds.density[n] = count, area / stride**2


@step
def _pixel(view: DepthView, axes: NDArray, x: float, y: float, z: float) -> tuple[float, float]:
    """Where the depth image shows a point given in metres along a fruit's axes."""
    column, row, _ = pixel_of(
        view,
        x * axes[0, 0] + y * axes[1, 0] + z * axes[2, 0],
        x * axes[0, 1] + y * axes[1, 1] + z * axes[2, 1],
        x * axes[0, 2] + y * axes[1, 2] + z * axes[2, 2],
    )
    return column, row


@step
def _span(start: float, travel: float, half: float, size: int) -> tuple[float, float]:
    low, high = start + min(travel, 0.0) - half, start + max(travel, 0.0) + half + 1
    return min(max(low, 0.0), float(size)), min(max(high, 0.0), float(size))
