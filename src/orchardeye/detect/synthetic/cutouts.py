"""Single fruit as RGBA sprites."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture

MAX_SIDE = 320
BACKDROP_TOLERANCE = 28


def read_cutout(path: Path) -> NDArray:
    """The fruit in a photo of one fruit against a plain backdrop."""
    picture = Picture.of(path)
    shrink = min(1, MAX_SIDE / max(picture.size))
    width, height = (max(1, round(side * shrink)) for side in picture.size)
    rgb = picture.resized((width, height))
    backdrop = np.median(rgb[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
    differs = (abs(rgb - backdrop).max(axis=2) > BACKDROP_TOLERANCE).view(np.uint8)
    contours, _ = cv2.findContours(differs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = np.zeros((height, width), np.uint8)
    cv2.fillPoly(filled, sorted(contours, key=cv2.contourArea)[-1:], 255)
    # Shrinking more than growing removes a stalk or a holder, and the backdrop's fringe.
    reach = max(width, height) // 20 + 2
    core = cv2.erode(filled, _disc(reach), borderType=cv2.BORDER_CONSTANT, borderValue=[0])
    coverage = cv2.GaussianBlur(cv2.dilate(core, _disc(reach - 3)), (0, 0), 1.2)
    if not 0.02 < coverage.mean() / 255 < 0.9:
        raise OrchardeyeError(f"{path}: cannot tell a fruit from a plain backdrop")
    left, top, width, height = cv2.boundingRect(coverage)
    return np.dstack([rgb, coverage])[top : top + height, left : left + width].copy()


def _disc(radius: int) -> NDArray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(0, radius) + 1,) * 2)
