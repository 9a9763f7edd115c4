"""Outlines from a small network that sees each box's window on its own.

Every fruit reaches it at the same size, so one network serves all scales and anyone's boxes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from orchardeye.core import masks
from orchardeye.core.boxes import scaled
from orchardeye.core.images import Picture
from orchardeye.detect.description import Scaling

SIDE = 32
BATCH = 32
"""Windows in one run. A fixed shape spares the runtime from planning anew for each count."""


@dataclass
class Outliner:
    run: Callable[[NDArray], NDArray]
    """From `(BATCH, SIDE, SIDE, 3)` uint8 windows to `(BATCH, SIDE, SIDE)` probabilities."""
    scaling: Scaling
    """The detector's, whose pixels are decoded already."""

    def __call__(self, picture: Picture, boxes: NDArray) -> NDArray:
        """A mask of the visible part of the fruit in each box."""
        inside = np.array([self.run(batch) for batch in self.batches(picture, boxes)], np.float32)
        return (inside.reshape(-1, SIDE, SIDE)[: len(boxes)] * 255 + 0.5).astype(np.uint8)

    def batches(self, picture: Picture, boxes: NDArray) -> NDArray:
        """The boxes' windows, padded with black ones to whole batches."""
        size = self.scaling.apply(picture.size)
        pixels = picture.resized(size)
        patches = np.zeros((len(boxes) + -len(boxes) % BATCH, SIDE, SIDE, 3), np.uint8)
        windows = scaled(masks.windows(boxes), picture.size, size)
        patches[: len(boxes)] = masks.sample_all(pixels, windows, SIDE)
        return patches.reshape(-1, BATCH, SIDE, SIDE, 3)
