"""Points on the edge of each fruit's visible part, placed to a fraction of a pixel by colour."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import ray_at, ray_table
from orchardeye.robot.fusion.kernel import kernel, step
from orchardeye.robot.fusion.sightlines import Sightlines, to_local
from orchardeye.robot.fusion.skin import BOX_CELLS, GRID, skin_at
from orchardeye.robot.lens import Lens

SPOKES = 32
_ANGLES = (np.arange(SPOKES) + 0.5) * 2 * np.pi / SPOKES
_COS, _SIN = np.cos(_ANGLES), np.sin(_ANGLES)
_TAPS = 8
"""Colours read across each edge."""
_CLEAR_CONTRAST = 20.0


def find_edges(
    pixels: NDArray, skin: NDArray, sight: Sightlines, lens: Lens, masked: bool
) -> NDArray:
    """`(N, 3, SPOKES)`: local x, y and a weight, which is 0 where no edge was found."""
    edges = np.zeros((len(skin), 3, SPOKES), np.float32)
    shrink = np.array([pixels.shape[1] / lens.width, pixels.shape[0] / lens.height])
    _trace(pixels, shrink, skin, sight, ray_table(lens), 0.3 if masked else 0.0, edges)
    return edges


@kernel
def _trace(
    pixels: NDArray,
    shrink: NDArray,
    skin: NDArray,
    sight: Sightlines,
    rays: NDArray,
    least_weight: float,
    edges: NDArray,
) -> None:
    """`least_weight` is what an edge of the skin is worth where colour does not confirm it."""
    taps = np.empty((_TAPS, 3), np.float32)
    height, width, _ = pixels.shape
    for n in range(len(skin)):
        grid, box, axes = skin[n], sight.boxes[n], sight.axes[n]
        hub_x, hub_y = _centroid(grid)
        cell_x = (box[2] - box[0]) * shrink[0] / BOX_CELLS
        cell_y = (box[3] - box[1]) * shrink[1] / BOX_CELLS
        middle_x, middle_y = (box[0] + box[2]) / 2 * shrink[0], (box[1] + box[3]) / 2 * shrink[1]
        pitch = max(0.9, 0.6 * max(cell_x, cell_y))
        for k in range(SPOKES):
            reach = _last_skin(grid, hub_x, hub_y, _COS[k], _SIN[k])
            x = middle_x + (hub_x + reach * _COS[k] - GRID / 2) * cell_x
            y = middle_y + (hub_y + reach * _SIN[k] - GRID / 2) * cell_y
            dx, dy = _COS[k] * cell_y, _SIN[k] * cell_x
            stretch = pitch / math.sqrt(dx * dx + dy * dy)
            dx, dy = dx * stretch, dy * stretch
            room_x, room_y = 1 + abs(dx) * _TAPS / 2, 1 + abs(dy) * _TAPS / 2
            if not (room_x < x < width - room_x and room_y < y < height - room_y):
                continue
            _read_across(pixels, x, y, dx, dy, taps)
            offset, contrast = _steepest(taps)
            weight = min(1.0, contrast / _CLEAR_CONTRAST) ** 2
            if weight < least_weight:
                offset, weight = 0.0, least_weight
            column, row = (x + offset * dx) / shrink[0] - 0.5, (y + offset * dy) / shrink[1] - 0.5
            ray_x, ray_y = ray_at(rays, column, row)
            right, down, _ = to_local(axes, sight.scale[n], ray_x, ray_y, 1.0)
            if not math.isnan(right):
                edges[n, 0, k], edges[n, 1, k], edges[n, 2, k] = right, down, weight


@step
def _centroid(grid: NDArray) -> tuple[float, float]:
    total, x, y = np.float32(1e-6), np.float32(0), np.float32(0)
    for i in range(GRID):
        for j in range(GRID):
            total += grid[i, j]
            x += grid[i, j] * np.float32(j)
            y += grid[i, j] * np.float32(i)
    return x / total + 0.5, y / total + 0.5


@step
def _last_skin(grid: NDArray, x: float, y: float, dx: float, dy: float) -> float:
    """How far along a spoke the skin ends. NaN if there is none, or it runs on out of the box."""
    limit = BOX_CELLS / 2 + 2
    to_x = (GRID / 2 + math.copysign(limit, dx) - x) / dx
    reach = min(to_x, (GRID / 2 + math.copysign(limit, dy) - y) / dy)
    outer = skin_at(grid, x + reach * dx, y + reach * dy)
    while reach > 2:
        reach -= 1
        inner = skin_at(grid, x + reach * dx, y + reach * dy)
        if inner > 0.5 >= outer:
            return reach + (inner - 0.5) / (inner - outer)
        outer = inner
    return math.nan


@step
def _read_across(pixels: NDArray, x: float, y: float, dx: float, dy: float, taps: NDArray) -> None:
    for t in range(_TAPS):
        at_x, at_y = x - 0.5 + (t - (_TAPS - 1) / 2) * dx, y - 0.5 + (t - (_TAPS - 1) / 2) * dy
        j, i = np.uint32(at_x), np.uint32(at_y)
        right, down = np.float32(at_x - j), np.float32(at_y - i)
        for c in range(3):
            a, b = np.float32(pixels[i, j, c]), np.float32(pixels[i, j + 1, c])
            d, e = np.float32(pixels[i + 1, j, c]), np.float32(pixels[i + 1, j + 1, c])
            upper, lower = a + right * (b - a), d + right * (e - d)
            taps[t, c] = upper + down * (lower - upper)


@step
def _steepest(taps: NDArray) -> tuple[float, float]:
    """Where the colour changes most, in taps from the middle, and by how much."""
    best, peak = 2, 0.0
    for t in range(1, _TAPS - 2):
        change = _change(taps, t) * (1 - 0.06 * (t + 1 - _TAPS / 2) ** 2)
        if change > peak:
            best, peak = t, change
    before, at, after = _change(taps, best - 1), _change(taps, best), _change(taps, best + 1)
    if at <= max(before, after):
        return 0.0, 0.0
    return best + 1 - _TAPS / 2 + (after - before) / (2 * (2 * at - before - after)), at


@step
def _change(taps: NDArray, t: int) -> float:
    """Light and shade change brightness within a fruit, so a change of hue counts for more."""
    red, green = taps[t + 1, 0] - taps[t, 0], taps[t + 1, 1] - taps[t, 1]
    blue = taps[t + 1, 2] - taps[t, 2]
    bright = (red + green + blue) / 3
    return math.sqrt((red - green) ** 2 + ((red + green) / 2 - blue) ** 2 + 0.5 * bright**2)
