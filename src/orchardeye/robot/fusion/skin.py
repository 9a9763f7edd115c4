"""Which part of each box is the fruit's skin, by its mask and by the colours of the frame's fruit.

Colour corrects a mask that strays on to a leaf, and stands in for a missing one. Where it tells
nothing, as with green fruit among leaves, the mask or the oval in the box remains.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core.masks import MARGIN, windows
from orchardeye.robot.fusion.kernel import kernel, step

GRID = 32
BOX_CELLS = GRID / (1 + 2 * MARGIN)
_HUES, _SHADES = 20, 4
_MASK_ODDS = 2.5
"""The log odds that a mask's word is worth."""
_OVAL_ODDS = 1.0


def find_skin(pixels: NDArray, boxes: NDArray, masks: NDArray | None) -> NDArray:
    """`(N, GRID, GRID)` from 0 to 1 over the boxes' windows. `boxes` are in `pixels`' size."""
    if masks is None:
        shapes, trust = np.repeat(_oval()[None], len(boxes), axis=0), _OVAL_ODDS
    else:
        shapes, trust = _on_grid(masks), _MASK_ODDS
    colors = np.empty(shapes.shape, np.uint16)
    counts = np.zeros((_HUES * _HUES * _SHADES + 1, 2), np.float32)
    _count_colors(pixels, windows(boxes), shapes, _palette(), colors, counts)
    shares = counts / (counts.sum(axis=0) + 1) + np.float32(2e-4)
    # Leaves show inside the boxes too, so a colour must be clearly commoner there than around.
    odds = (np.log(shares[:, 1] / shares[:, 0]) * 1.5).clip(-4, 3)
    odds[-1] = -10
    skin = np.empty(shapes.shape, np.float32)
    _weigh(shapes, colors, odds, np.float32(trust), skin)
    return skin


def _on_grid(masks: NDArray) -> NDArray:
    if masks.shape[1:] != (GRID, GRID):
        masks = np.array([cv2.resize(m, (GRID, GRID), interpolation=cv2.INTER_AREA) for m in masks])
    return np.array(masks, np.uint8, order="C")


@cache
def _oval() -> NDArray:
    places = (np.arange(GRID) + 0.5 - GRID / 2) / (BOX_CELLS / 2)
    return (((1 - np.hypot(places, places[:, None])) * 6 + 0.5).clip(0, 1) * 255).astype(np.uint8)


@cache
def _palette() -> NDArray:
    """The bin of each 5-bit colour: fine in hue and saturation, coarse in brightness."""
    red, green, blue = np.mgrid[4:256:8, 4:256:8, 4:256:8].reshape(3, -1)
    total = red + green + blue
    opponents = np.array([red - green, (red + green) / 2 - blue]) / (total + 30)
    first, second = ((np.tanh(3 * opponents) + 1) / 2 * _HUES).astype(int)
    shade = (np.sqrt(total / 765) * _SHADES).astype(int)
    return ((first * _HUES + second) * _SHADES + shade).astype(np.uint16)


@kernel
def _count_colors(
    pixels: NDArray,
    regions: NDArray,
    shapes: NDArray,
    palette: NDArray,
    colors: NDArray,
    counts: NDArray,
) -> None:
    """Bin each cell's colour, and count the bins outside and inside the shapes."""
    height, width, _ = pixels.shape
    for n in range(len(regions)):
        left, top = regions[n, 0], regions[n, 1]
        step_x, step_y = (regions[n, 2] - left) / GRID, (regions[n, 3] - top) / GRID
        for i in range(GRID):
            y = top + (i + 0.5) * step_y
            for j in range(GRID):
                x = left + (j + 0.5) * step_x
                if 0 <= x < width and 0 <= y < height:
                    row, column = np.uint32(y), np.uint32(x)
                    red, green = pixels[row, column, 0] >> 3, pixels[row, column, 1] >> 3
                    code = red << 10 | green << 5 | pixels[row, column, 2] >> 3
                    colors[n, i, j] = palette[np.uint32(code)]
                else:
                    colors[n, i, j] = len(counts) - 1
        for i in range(0, GRID, 2):
            for j in range(0, GRID, 2):
                if shapes[n, i, j] < 32 or shapes[n, i, j] >= 224:
                    counts[colors[n, i, j], shapes[n, i, j] >> 7] += 1


@kernel
def _weigh(shapes: NDArray, colors: NDArray, odds: NDArray, trust: float, skin: NDArray) -> None:
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    for n in range(len(shapes)):
        typical, area = zero, zero
        for i in range(0, GRID, 2):
            for j in range(0, GRID, 2):
                typical += np.float32(shapes[n, i, j]) * np.float32(odds[colors[n, i, j]] > 0)
                area += np.float32(shapes[n, i, j])
        # A fruit that looks like none of the others is not judged by their colours.
        say = one if typical > 0.2 * area else zero
        for i in range(GRID):
            for j in range(GRID):
                shape = (np.float32(shapes[n, i, j]) / np.float32(127.5) - one) * trust
                belief = half + (shape + say * odds[colors[n, i, j]]) / np.float32(3)
                skin[n, i, j] = min(max(belief, zero), one)


@step
def skin_at(skin: NDArray, column: float, row: float) -> float:
    """The cell of one fruit's grid at a continuous place; 0 beyond the grid."""
    if 0 <= column < GRID and 0 <= row < GRID:
        return skin[np.uint32(row), np.uint32(column)]
    return np.float32(0)
