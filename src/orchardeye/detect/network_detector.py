"""The way from an image to a network and back, for every family and runtime."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes, masks
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import ImageLike, Picture, Size, resize
from orchardeye.detect.description import Description, Scaling
from orchardeye.detect.outliner import Outliner
from orchardeye.detect.outputs import decode

PADDING = (114,) * 4

type Run = Callable[[NDArray], NDArray]


@dataclass
class NetworkDetector:
    run: Run
    """From `(1, H, W, C)` uint8 pixels to one of the layouts in `detect.outputs`."""
    names: tuple[str, ...]
    scaling: Scaling
    min_score: float = 0.25
    outliner: Outliner | None = None
    infrared: bool = False
    listed: bool = False
    """Whether the network lists finished detections."""

    @staticmethod
    def described(about: Description, run: Run, outline: Run | None) -> NetworkDetector:
        return NetworkDetector(
            run,
            about.names,
            about.scaling,
            about.min_score,
            Outliner(outline, about.scaling) if outline else None,
            infrared=about.recipe.infrared is not None,
            listed=about.recipe.family == "faster-rcnn",
        )

    def __call__(self, image: ImageLike, min_score: float | None = None) -> Detections:
        picture = Picture.of(image)
        output = self.run(self.input_for(picture))[0]
        threshold = self.min_score if min_score is None else min_score
        found = decode(output, self.listed, self.names, threshold)
        size = self.scaling.apply(picture.size)
        inside = boxes.clipped(found.boxes, size)
        if found.masks is not None:
            for row in np.flatnonzero((inside != found.boxes).any(axis=1)):
                mask = found.masks[row]
                mask[:] = masks.moved(mask, found.boxes[row], inside[row], len(mask))
        found = replace(found, boxes=boxes.scaled(inside, size, picture.size))
        found = found[boxes.sizes(inside).min(axis=1) >= 1]
        return replace(found, masks=self.outliner(picture, found.boxes)) if self.outliner else found

    def input_for(self, picture: Picture) -> NDArray:
        size = self.scaling.apply(picture.size)
        right, bottom = np.subtract(self.scaling.padded(size), size).tolist()
        pixels = channels(picture, size, self.infrared)
        return cv2.copyMakeBorder(pixels, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=PADDING)[
            None
        ]


def channels(picture: Picture, size: Size, infrared: bool) -> NDArray:
    """The picture at this size: RGB, with infrared as a fourth channel if asked."""
    if not infrared:
        return picture.resized(size)
    if picture.ir is None:
        raise OrchardeyeError(
            f"{picture.origin}: this model needs an infrared image that is registered to colour; "
            "put it in ir/ beside images/, under the same name"
        )
    ir = picture.ir if picture.ir.ndim == 2 else picture.ir[..., 0]
    if abs(ir.shape[1] / ir.shape[0] * picture.size[1] / picture.size[0] - 1) > 0.02:
        raise OrchardeyeError(
            f"{picture.origin}: its infrared image has another shape, so it is not the same view"
        )
    if ir.dtype != np.uint8:
        # A time-of-flight camera's return falls with the square of distance, and glints saturate.
        brightest = max(1, np.percentile(ir[::8, ::8], 99))
        ir = cv2.convertScaleAbs(np.sqrt(ir, dtype=np.float32), alpha=255 / brightest**0.5)
    return np.dstack([picture.resized(size), resize(ir, size)])
