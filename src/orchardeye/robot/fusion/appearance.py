"""All that the colour image tells of the fruit."""

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core.detections import Detections
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion.algebra import fill
from orchardeye.robot.fusion.colors import BINS, palette, rate_colors, read_colors
from orchardeye.robot.fusion.outline import trace
from orchardeye.robot.fusion.pixels import Pixels
from orchardeye.robot.fusion.records import CELLS, GRID, SIGHT, SPOKES
from orchardeye.robot.fusion.sightlines import aim
from orchardeye.robot.fusion.skin import OVAL, correct_skin
from orchardeye.robot.kernel import kernel, scratch, widen_vectors

_AMPLE_SCALE = 0.02
"""A box larger than this is no easier to measure."""


def look(frame: Frame, detections: Detections) -> NDArray:
    """A `SIGHT` for each detection."""
    sights, masks = np.empty(len(detections), SIGHT), detections.masks
    if masks is not None and masks.shape[1:] != (GRID, GRID):
        masks = np.array([cv2.resize(m, (GRID, GRID), interpolation=cv2.INTER_AREA) for m in masks])
    sights["box"] = detections.boxes
    sights["skin"] = OVAL if masks is None else masks.reshape(-1, CELLS)
    _look(Pixels.of(frame), palette(), masks is not None, sights)
    return sights


@kernel
def _look(pixels: Pixels, bins: NDArray, masked: bool, sights: NDArray) -> None:
    widen_vectors()
    counts, odds = scratch(np.float32, 2, BINS), scratch(np.float32, BINS)
    fill(counts, 0.0)
    for sight in sights:
        aim(sight, pixels.rays, pixels.width * pixels.zoom_x, pixels.height * pixels.zoom_y)
        sight.clarity, sight.pixel = 0, 1 / (pixels.focal * sight.scale)
        if sight.scale > 0:
            read_colors(pixels, bins, sight, counts)
    rate_colors(counts, odds)
    for sight in sights:
        if sight.scale > 0:
            skin = correct_skin(sight, odds, masked)
            outline = trace(pixels, sight, masked) + SPOKES / 4
            sight.clarity = outline * skin * min(sight.scale, _AMPLE_SCALE)
