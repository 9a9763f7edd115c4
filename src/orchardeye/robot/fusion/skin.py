"""Which part of each box is the fruit's skin, by its mask and by the colours of the frame's fruit.

Colour corrects a mask that strays on to a leaf, and stands in for a missing one. Where it tells
nothing, as with green fruit among leaves, the mask or the oval in the box remains.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core.masks import MARGIN, windows
from orchardeye.robot.fusion.colors import BEYOND_IMAGE, log_odds, palette
from orchardeye.robot.fusion.kernel import kernel, step

GRID = 32
BOX_CELLS = GRID / (1 + 2 * MARGIN)
_LEVELS_PER_LOG_ODDS = 85
_MASK_LOG_ODDS, _OVAL_LOG_ODDS = 2.5, 1.0
"""What the word of each is worth against that of colour."""


def find_skin(pixels: NDArray, boxes: NDArray, masks: NDArray | None) -> NDArray:
    """Masks `(N, GRID, GRID)` as in `core.masks`. `boxes` are at the size of `pixels`."""
    if masks is None:
        shapes, trust = np.repeat(_oval()[None], len(boxes), axis=0), _OVAL_LOG_ODDS
    else:
        shapes, trust = _on_grid(masks), _MASK_LOG_ODDS
    shapes = shapes.reshape(len(boxes), -1)
    colors, counts = np.empty(shapes.shape, np.uint16), np.zeros((2, BEYOND_IMAGE + 1), np.int32)
    _count_colors(pixels, windows(boxes), shapes, palette(), colors, counts)
    levels = (log_odds(*counts) * _LEVELS_PER_LOG_ODDS).astype(np.int32)
    _weigh(shapes, colors, levels, round(2 * trust * _LEVELS_PER_LOG_ODDS))
    return shapes.reshape(-1, GRID, GRID)


@step
def skin_at(skin: NDArray, column: float, row: float) -> float:
    """From 0 to 1: the cell of one fruit's grid at a continuous place, or the nearest cell."""
    last = GRID - 1.0
    i, j = np.uint32(min(max(row, 0.0), last)), np.uint32(min(max(column, 0.0), last))
    return skin[i, j] / 255


def _on_grid(masks: NDArray) -> NDArray:
    if masks.shape[1:] != (GRID, GRID):
        masks = np.array([cv2.resize(m, (GRID, GRID), interpolation=cv2.INTER_AREA) for m in masks])
    return np.array(masks, np.uint8, order="C")


@cache
def _oval() -> NDArray:
    places = (np.arange(GRID) + 0.5 - GRID / 2) / (BOX_CELLS / 2)
    return (((1 - np.hypot(places, places[:, None])) * 6 + 0.5).clip(0, 1) * 255).astype(np.uint8)


@kernel
def _count_colors(
    pixels: NDArray,
    regions: NDArray,
    shapes: NDArray,
    bins: NDArray,
    colors: NDArray,
    counts: NDArray,
) -> None:
    """Bin each cell's colour, and count the bins around and inside the shapes."""
    height, width, _ = pixels.shape
    columns = np.empty(GRID, np.uint32)
    for n in range(len(regions)):
        left, top, right, bottom = regions[n, 0], regions[n, 1], regions[n, 2], regions[n, 3]
        for j in range(GRID):
            x = left + (j + 0.5) * (right - left) / GRID
            columns[j] = x if 0 <= x < width else width
        for i in range(GRID):
            y = top + (i + 0.5) * (bottom - top) / GRID
            for j in range(GRID):
                color = BEYOND_IMAGE
                if 0 <= y < height and columns[j] < width:
                    row, column = np.uint32(y), columns[j]
                    red, green = pixels[row, column, 0] >> 3, pixels[row, column, 1] >> 3
                    color = bins[np.uint32(red << 10 | green << 5 | pixels[row, column, 2] >> 3)]
                colors[n, i * GRID + j] = color
        for cell in range(0, GRID * GRID, 5):
            shape = shapes[n, cell]
            counts[shape >> 7, colors[n, cell]] += (shape < 32) | (shape >= 224)


@kernel
def _weigh(shapes: NDArray, colors: NDArray, levels: NDArray, trust: int) -> None:
    """Turn the shapes into masks of the skin, in place."""
    votes = np.empty(GRID * GRID, np.int32)
    for n in range(len(shapes)):
        alike = area = 0
        for cell in range(GRID * GRID):
            votes[cell] = levels[colors[n, cell]]
        for cell in range(GRID * GRID):
            alike += shapes[n, cell] * (votes[cell] > 0)
            area += shapes[n, cell]
        # A fruit that looks like none of the others is not judged by their colours.
        say = alike > 0.15 * area
        for cell in range(GRID * GRID):
            level = np.int32(128 + ((shapes[n, cell] - 128) * trust >> 8) + say * votes[cell])
            shapes[n, cell] = min(max(level, np.int32(0)), np.int32(255))
