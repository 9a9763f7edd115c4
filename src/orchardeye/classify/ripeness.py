"""Ripeness from the colour of the skin, without training.

The index is the CIELAB hue angle that growers' colorimeters give: red is about 35 degrees, orange
65, yellow 95 and green 120. Shade and sun change it little, but coloured light does.
"""

from typing import Annotated, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, model_validator

from orchardeye.classify.attributes import UNSURE
from orchardeye.core import masks

RIPE, UNRIPE = "ripe", "unripe"
LOWEST_HUE = -135
"""The circle is cut at cyan, so that purple lies below red."""
MIN_CHROMA = 10
"""Greyer pixels, such as highlights and deep shadow, have no hue to trust."""
_SIDE = 32
_WELL_INSIDE = 200
_MIN_CELLS = 16

type Hue = Annotated[float, Field(ge=LOWEST_HUE, le=LOWEST_HUE + 360)]


class Hues(BaseModel, extra="forbid", frozen=True):
    """The ranges in which a crop is ripe and unripe. At any other hue it is `unsure`."""

    ripe: tuple[Hue, Hue] | None = None
    unripe: tuple[Hue, Hue] | None = None

    @model_validator(mode="after")
    def _apart(self) -> Self:
        ends = [end for span in sorted(filter(None, (self.ripe, self.unripe))) for end in span]
        if ends != sorted(ends):
            raise ValueError("each range must give its lower hue first, and they must not overlap")
        return self

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {name: span for name, span in ((RIPE, self.ripe), (UNRIPE, self.unripe)) if span}

    def verdict(self, hue: float) -> str:
        return next((n for n, (low, high) in self.ranges.items() if low <= hue <= high), UNSURE)


def skin_hues(rgb: NDArray, boxes: NDArray, outlines: NDArray) -> NDArray:
    """Each fruit's median hue within its mask; NaN where most of its skin is colourless."""
    hues = np.full(len(boxes), np.nan)
    patches = masks.sample_all(rgb, masks.windows(boxes), _SIDE)
    for row, (patch, outline) in enumerate(zip(patches, outlines, strict=True)):
        inside = cv2.resize(outline, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) > _WELL_INSIDE
        _, a, b = cv2.cvtColor(patch.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[inside].T
        colored = np.hypot(a, b) > MIN_CHROMA
        if colored.sum() > max(_MIN_CELLS, len(colored) / 2):
            angles = np.degrees(np.arctan2(b[colored], a[colored]))
            hues[row] = np.median((angles - LOWEST_HUE) % 360) + LOWEST_HUE
    return hues
