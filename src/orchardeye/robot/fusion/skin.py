"""Which part of each box is the fruit's skin, by its mask and by the colours of the frame's fruit.

Colour corrects a mask that strays on to a leaf, and stands in for a missing one. Where it tells
nothing, as with green fruit among leaves, the mask or the oval in the box remains.
"""

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.colors import GREENS, LEAF_LOG_ODDS
from orchardeye.robot.fusion.records import BOX_CELLS, CELLS, GRID
from orchardeye.robot.kernel import Record, clamp, scratch, single, step

_PLACES = (np.arange(GRID) + 0.5 - GRID / 2) / (BOX_CELLS / 2)
OVAL = ((6.5 - 6 * np.hypot(_PLACES, _PLACES[:, None])).clip(0, 1) * 255).astype(np.uint8).ravel()
_LEVELS_PER_LOG_ODDS = 85
_MASK_LOG_ODDS, _OVAL_LOG_ODDS = 2.5, 1.0
"""What the word of each is worth against that of colour."""


@step
def correct_skin(sight: Record, odds: NDArray, masked: bool) -> float:
    """Turn the rough shape into a mask of the skin, in place. Returns its sum."""
    skin, votes = sight.skin, scratch(single, CELLS)
    if sight.blank:  # A mask of nothing is a network's guess.
        for cell in range(CELLS):
            skin[cell] = OVAL[cell]
    for cell in range(CELLS):
        votes[cell] = odds[sight.colors[cell]]
    alike = leafy = area = total = single(0)
    for cell in range(CELLS):
        alike += single(skin[cell]) * single(votes[cell] > single(0.01))
        green = (votes[cell] <= single(LEAF_LOG_ODDS)) & (sight.colors[cell] < GREENS)
        leafy += single(skin[cell]) * single(green)
        area += single(skin[cell])
    sight.leafy = leafy > 0.8 * area and not sight.blank
    # A fruit that looks like none of the others is not judged by their colours.
    say = single(_LEVELS_PER_LOG_ODDS * (alike > 0.15 * area and not sight.blank))
    trust = single((_MASK_LOG_ODDS if masked else _OVAL_LOG_ODDS) * _LEVELS_PER_LOG_ODDS / 128)
    for cell in range(CELLS):
        level = single(128) + (single(skin[cell]) - single(128)) * trust + say * votes[cell]
        level = clamp(level, single(0), single(255))
        skin[cell], total = np.int32(level), total + level
    return total


@step
def cell_at(column: float, row: float) -> np.uint32:
    """The nearest cell of a grid to a continuous place."""
    first, last = single(0), single(GRID - 1)
    return np.uint32(
        np.int32(clamp(row, first, last)) * GRID + np.int32(clamp(column, first, last))
    )
