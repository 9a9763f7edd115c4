"""The way from an image to a network and back, for every family and runtime."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes
from orchardeye.core.detections import Detections
from orchardeye.core.images import ImageLike, Picture
from orchardeye.detect.description import Scaling
from orchardeye.detect.outliner import Outliner

STRIDE = 32
PADDING = (114,) * 4

type Finder = Callable[[NDArray, float], Detections]
"""Finds what scores at least so much in `(H, W, C)` uint8 pixels, whose sides `STRIDE` divides."""


@dataclass
class NetworkDetector:
    find: Finder
    names: tuple[str, ...]
    scaling: Scaling
    min_score: float
    outliner: Outliner | None = None

    def __call__(self, image: ImageLike, min_score: float | None = None) -> Detections:
        picture = Picture.of(image)
        width, height = size = self.scaling.apply(picture.size)
        padded = cv2.copyMakeBorder(
            picture.resized(size),
            0,
            -height % STRIDE,
            0,
            -width % STRIDE,
            cv2.BORDER_CONSTANT,
            value=PADDING,
        )
        found = self.find(padded, self.min_score if min_score is None else min_score)
        inside = boxes.clipped(found.boxes.astype(float), size)
        found = replace(found, boxes=inside * np.tile(np.divide(picture.size, size), 2))
        found = found[boxes.sizes(inside).min(axis=1) >= 1]
        return replace(found, masks=self.outliner(picture, found.boxes)) if self.outliner else found
