"""Which colours speak for a fruit's skin, learnt afresh in each frame."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

_HUES, _SHADES = 20, 4
BEYOND_IMAGE = _HUES * _HUES * _SHADES
"""The last bin."""


@cache
def palette() -> NDArray:
    """The bin of each 5-bit colour: fine in hue and saturation, coarse in brightness."""
    red, green, blue = np.mgrid[4:256:8, 4:256:8, 4:256:8].reshape(3, -1)
    total = red + green + blue
    opponents = np.array([red - green, (red + green) / 2 - blue]) / (total + 30)
    redness, yellowness = ((np.tanh(3 * opponents) + 1) / 2 * _HUES).astype(int)
    shade = (np.sqrt(total / 765) * _SHADES).astype(int)
    return ((redness * _HUES + yellowness) * _SHADES + shade).astype(np.uint16)


def log_odds(around: NDArray, inside: NDArray) -> NDArray:
    """For each bin, from its counts around and inside the fruit's rough shapes."""
    around, inside = around / (around.sum() + 1), inside / (inside.sum() + 1)
    odds = np.log((inside + 2e-4) / (around + 2e-4))
    # Leaves show inside the shapes too, so a colour must be well on the way to a fruit's odds.
    odds = (2 * odds - inside @ odds.clip(0, 3)).clip(-4, 2)
    # A leaf may show nowhere else. If the fruit have a colour that is not green, green is a leaf.
    greens = (_HUES // 2 - 1) * _HUES * _SHADES
    other = inside[greens:] @ (odds[greens:] > 1)
    odds[:greens] = np.minimum(odds[:greens], np.interp(other, (0.15, 0.3), (2, -2)))
    odds[BEYOND_IMAGE] = -10
    return odds
