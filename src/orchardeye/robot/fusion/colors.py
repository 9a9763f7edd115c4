"""Which colours speak for a fruit's skin, learnt afresh in each frame."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import log
from orchardeye.robot.fusion.pixels import Pixels
from orchardeye.robot.fusion.records import BOX_CELLS, CELLS, GRID
from orchardeye.robot.kernel import Record, clamp, prefetch, scratch, single, step

_HUES, _SHADES = 20, 4
GREENS = (_HUES // 2 - 1) * _HUES * _SHADES
"""So many of the bins, from the first, are green."""
LEAF_LOG_ODDS = -2.0
_BEYOND_IMAGE = _HUES * _HUES * _SHADES
BINS = _BEYOND_IMAGE + 1
_FAINT = 5.0
"""A pattern in red plus green that varies by fewer levels than this cannot be relied on."""


@cache
def palette() -> NDArray:
    """The bin of each 5-bit colour: fine in hue and saturation, coarse in brightness."""
    red, green, blue = np.mgrid[4:256:8, 4:256:8, 4:256:8].reshape(3, -1)
    total = red + green + blue
    opponents = np.array([red - green, (red + green) / 2 - blue]) / (total + 30)
    redness, yellowness = ((np.tanh(3 * opponents) + 1) / 2 * _HUES).astype(int)
    shade = (np.sqrt(total / 765) * _SHADES).astype(int)
    bins = (redness * _HUES + yellowness) * _SHADES + shade
    return np.append(bins, _BEYOND_IMAGE).astype(np.uint16)


@step
def read_colors(pixels: Pixels, bins: NDArray, sight: Record, counts: NDArray) -> None:
    """Bin each cell's colour, and count the bins around and inside the fruit's rough shape."""
    places, inside = scratch(np.uint32, 2, GRID), scratch(np.uint16, 2, GRID)
    for axis in range(2):
        zoom, size = (pixels.zoom_y, pixels.height) if axis else (pixels.zoom_x, pixels.width)
        low, high = sight.box[axis] / zoom, sight.box[axis + 2] / zoom
        for i in range(GRID):
            at = (low + high) / 2 + (i + 0.5 - GRID / 2) * (high - low) / BOX_CELLS
            places[axis, i], inside[axis, i] = clamp(at, 0.0, size - 1.0), (at >= 0) & (at < size)
    for i in range(GRID):
        for j in (0, GRID // 3, 2 * GRID // 3, GRID - 1):
            prefetch(pixels.pairs, 3 * (places[1, i] * pixels.width + places[0, j]))
    rgb, last = scratch(np.uint32, CELLS), len(pixels.pairs) - 1
    for i in range(GRID):
        row = places[1, i] * pixels.width
        for j in range(GRID):
            rgb[i * GRID + j] = pixels.pairs[np.uint64(min(row + places[0, j], last))]
    sight.blank = _is_blank(rgb)
    for i in range(GRID):
        for j in range(GRID):
            color = rgb[i * GRID + j]
            key = (color & 0xF8) << 7 | (color & 0xF800) >> 6 | (color & 0xF80000) >> 19
            rgb[i * GRID + j] = key if inside[1, i] & inside[0, j] else 1 << 15
    for cell in range(CELLS):
        sight.colors[cell] = bins[rgb[cell]]
    for cell in range(0, 0 if sight.blank else CELLS, 5):
        shape = sight.skin[cell]
        counts[shape >> 7, sight.colors[cell]] += single((shape < 32) | (shape >= 224))


@step
def _is_blank(rgb: NDArray) -> bool:
    """Whether cells are no more like those two rows on than like any: darkness, glare or noise."""
    total = squares = changes = single(0)
    count = CELLS - 2 * GRID
    for cell in range(count):
        here, below = rgb[cell], rgb[cell + 2 * GRID]
        level = single(np.int32((here & 255) + (here >> 8 & 255)))
        change = level - single(np.int32((below & 255) + (below >> 8 & 255)))
        total, squares, changes = total + level, squares + level * level, changes + change * change
    variance = squares / count - (total / count) ** 2
    return variance - changes / (2 * count) < _FAINT**2 + 0.2 * variance


@step
def rate_colors(counts: NDArray, odds: NDArray) -> None:
    """The log odds that each bin is skin."""
    around = inside = single(1)
    for color in range(BINS):
        around, inside = around + counts[0, color], inside + counts[1, color]
    usual = other = single(0)
    for color in range(BINS):
        share = counts[1, color] / inside
        odds[color] = log((share + single(2e-4)) / (counts[0, color] / around + single(2e-4)))
        usual += share * clamp(odds[color], single(0), single(3))
    for color in range(BINS):
        # Leaves show inside the shapes too, so a colour must be well on the way to a fruit's odds.
        odds[color] = clamp(single(2) * odds[color] - usual, single(-4), single(2))
        other += counts[1, color] * single((odds[color] > single(1)) & (color >= GREENS))
    # A leaf may show nowhere else. If the fruit have a colour that is not green, green is a leaf.
    most = single(clamp(6 - other / inside * 4 / 0.15, LEAF_LOG_ODDS, 2.0))
    for color in range(GREENS):
        odds[color] = clamp(odds[color], single(-4), most)
    odds[_BEYOND_IMAGE] = -10
