"""Points on the edge of each fruit's visible part, placed to a fraction of a pixel by colour."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import ray_table
from orchardeye.robot.fusion.kernel import kernel, single, step
from orchardeye.robot.fusion.sightlines import Sightlines, sines_at
from orchardeye.robot.fusion.skin import BOX_CELLS, GRID, skin_at
from orchardeye.robot.lens import Lens

SPOKES = 32
_ANGLES = (np.arange(SPOKES) + 0.5) * 2 * np.pi / SPOKES
_COS, _SIN = np.cos(_ANGLES), np.sin(_ANGLES)
_TAPS = 8
"""Colours read across each edge."""
_CLEAR_CONTRAST = 20.0
_BARE_MASK_WEIGHT = 0.3
"""What a mask's edge is worth where colour does not confirm it."""


def find_edges(
    pixels: NDArray, boxes: NDArray, skin: NDArray, sight: Sightlines, lens: Lens, masked: bool
) -> NDArray:
    """`(N, 3, SPOKES)`: local x, y and a weight, which is 0 where no edge was found.

    `boxes` are at the size of `pixels`.
    """
    edges = np.zeros((len(skin), 3, SPOKES), np.float32)
    zoom = (lens.width / pixels.shape[1], lens.height / pixels.shape[0])
    _trace(pixels, boxes, skin, sight, ray_table(lens), zoom, _BARE_MASK_WEIGHT * masked, edges)
    return edges


@kernel
def _trace(
    pixels: NDArray,
    boxes: NDArray,
    skin: NDArray,
    sight: Sightlines,
    rays: NDArray,
    zoom: tuple[float, float],
    least_weight: float,
    edges: NDArray,
) -> None:
    taps, changes = np.empty((3, _TAPS + 1), np.float32), np.empty(_TAPS, np.float32)
    height, width, _ = pixels.shape
    for n in range(len(skin)):
        grid, box, axes, scale = skin[n], boxes[n], sight.axes[n], sight.scale[n]
        hub_x, hub_y = _centroid(grid)
        cell_x, cell_y = (box[2] - box[0]) / BOX_CELLS, (box[3] - box[1]) / BOX_CELLS
        pitch = max(0.9, 0.6 * max(cell_x, cell_y))
        for k in range(SPOKES):
            reach = _last_skin(grid, hub_x, hub_y, _COS[k], _SIN[k])
            x = (box[0] + box[2]) / 2 + (hub_x + reach * _COS[k] - GRID / 2) * cell_x
            y = (box[1] + box[3]) / 2 + (hub_y + reach * _SIN[k] - GRID / 2) * cell_y
            dx, dy = _COS[k] * cell_y, _SIN[k] * cell_x
            stretch = pitch / math.sqrt(dx * dx + dy * dy)
            dx, dy = dx * stretch, dy * stretch
            room_x, room_y = 1 + abs(dx) * _TAPS / 2, 1 + abs(dy) * _TAPS / 2
            if not (room_x < x < width - room_x and room_y < y < height - room_y):
                continue
            _read_across(pixels, x, y, dx, dy, taps)
            offset, contrast = _steepest(taps, changes)
            weight = min(1.0, contrast / _CLEAR_CONTRAST) ** 2
            if weight < least_weight:
                offset, weight = 0.0, least_weight
            x, y = sines_at(rays, axes, (x + offset * dx) * zoom[0], (y + offset * dy) * zoom[1])
            if not math.isnan(x / scale):
                edges[n, 0, k], edges[n, 1, k], edges[n, 2, k] = x / scale, y / scale, weight


@step
def _centroid(grid: NDArray) -> tuple[float, float]:
    total, x, y = 1, 0, 0
    for i in range(1, GRID, 2):
        for j in range(1, GRID, 2):
            total, x, y = total + grid[i, j], x + grid[i, j] * j, y + grid[i, j] * i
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
        right, down = int((at_x - j) * 256), int((at_y - i) * 256)
        j1, i1 = np.uint32(j + 1), np.uint32(i + 1)
        for c in range(3):
            upper = pixels[i, j, c] * (256 - right) + pixels[i, j1, c] * right
            lower = pixels[i1, j, c] * (256 - right) + pixels[i1, j1, c] * right
            taps[c, t] = upper * (256 - down) + lower * down


@step
def _steepest(taps: NDArray, changes: NDArray) -> tuple[float, float]:
    """Where the colour changes most, in taps from the middle, and by how many levels."""
    for t in range(_TAPS - 1):
        red, green = taps[0, t + 1] - taps[0, t], taps[1, t + 1] - taps[1, t]
        blue = taps[2, t + 1] - taps[2, t]
        # Light and shade change brightness within a fruit, so a change of hue counts for more.
        hue = (red - green) ** 2 + ((red + green) / single(2) - blue) ** 2
        changes[t] = math.sqrt(hue + (red + green + blue) ** 2 / single(18)) / single(256**2)
    best, peak = 1, 0.0
    for t in range(1, _TAPS - 2):
        change = changes[t] * (1 - 0.06 * (t + 1 - _TAPS / 2) ** 2)
        best, peak = t if change > peak else best, max(change, peak)
    before, at, after = changes[best - 1], changes[best], changes[best + 1]
    if at <= max(before, after):
        return 0.0, 0.0
    return best + 1 - _TAPS / 2 + (after - before) / (2 * (2 * at - before - after)), at
