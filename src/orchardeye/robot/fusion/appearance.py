"""All that the colour image tells of the fruit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.core.boxes import scaled
from orchardeye.core.detections import Detections
from orchardeye.core.images import Picture
from orchardeye.detect.description import Scaling
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion.outline import SPOKES, find_edges
from orchardeye.robot.fusion.sightlines import Sightlines
from orchardeye.robot.fusion.skin import find_skin

_USUAL_SCALING = Scaling()
_AMPLE_SCALE = 0.02
"""A box larger than this is no easier to measure."""


class Appearance(NamedTuple):
    sight: Sightlines
    skin: NDArray
    edges: NDArray
    pixel: float
    """The angle of one of the pixels that were looked at."""

    @staticmethod
    def of(frame: Frame, detections: Detections) -> Appearance:
        lens, pixels, masks = frame.camera.color, _pixels(frame.picture), detections.masks
        boxes = np.array(detections.boxes, float, order="C")
        boxes[~np.isfinite(boxes).all(axis=1)] = 0  # The kernels index by them unchecked.
        small = scaled(boxes, lens.size, (pixels.shape[1], pixels.shape[0]))
        sight, skin = Sightlines.of(boxes, lens), find_skin(pixels, small, masks)
        edges = find_edges(pixels, small, skin, sight, lens, masked=masks is not None)
        return Appearance(sight, skin, edges, lens.width / (lens.fx * pixels.shape[1]))

    def ranked(self) -> NDArray:
        """The rows, with large fruit that show much skin and outline first."""
        outline = self.edges[:, 2].sum(axis=1) + SPOKES / 4
        skin = self.skin[:, ::3, ::3].sum(axis=(1, 2))
        return np.argsort(-outline * skin * np.minimum(self.sight.scale, _AMPLE_SCALE))

    def subset(self, rows: NDArray) -> Appearance:
        return Appearance(self.sight.subset(rows), self.skin[rows], self.edges[rows], self.pixel)


def _pixels(picture: Picture) -> NDArray:
    """A large JPEG at the size that the detector has decoded already; anything else as it is."""
    reduced = picture.is_jpeg and _USUAL_SCALING.factor(picture.size) <= 0.5
    pixels = picture.resized(_USUAL_SCALING.apply(picture.size)) if reduced else picture.rgb
    pixels = pixels.view()
    pixels.flags.writeable = False  # Numba compiles once for each kind of array.
    return pixels
