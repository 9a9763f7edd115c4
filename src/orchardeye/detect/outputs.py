"""From a network's output to one box for each object.

There are two layouts, both Ultralytics'. *Dense* is `(4 + classes, anchors)`: centre, size and a
score for each class. *Listed* is `(detections, 6)`: corners, score and class; Mask R-CNN appends a
square mask of each box.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes, masks
from orchardeye.core.detections import Detections

SAME_OBJECT_IOU = 0.55
MAX_CANDIDATES = 20_000
FAINT_SCORE = 0.1
MAX_WITH_FAINT = 2500
"""Suppression is quadratic, and a half-trained network scores faintly everywhere."""


def decode(output: NDArray, listed: bool, names: tuple[str, ...], min_score: float) -> Detections:
    read = _listed if listed else _dense
    return suppress_overlaps(read(output, names, min_score))


def suppress_overlaps(candidates: Detections) -> Detections:
    """Keep the best of the boxes on each object, across classes: a fruit is of one kind."""
    xywh = boxes.to_xywh(candidates.boxes)
    kept = cv2.dnn.NMSBoxes(xywh, candidates.scores, 0, SAME_OBJECT_IOU)  # type: ignore[arg-type]
    return candidates[np.asarray(kept, int)]


def _dense(output: NDArray, names: tuple[str, ...], min_score: float) -> Detections:
    scores = output[4 : 4 + len(names)]
    best = scores.max(axis=0)
    rows = np.flatnonzero(best >= min_score)
    most = np.clip((best[rows] >= FAINT_SCORE).sum(), MAX_WITH_FAINT, MAX_CANDIDATES)
    rows = rows[np.argsort(-best[rows], kind="stable")[:most]]
    center, size = np.hsplit(output[:4, rows].T.astype(float), 2)
    corners = boxes.from_centers(center, size)
    return Detections(corners, best[rows].astype(float), scores[:, rows].argmax(axis=0), names)


def _listed(output: NDArray, names: tuple[str, ...], min_score: float) -> Detections:
    rows = output[output[:, 4] >= min_score]
    corners, scores, grids = rows[:, :4].astype(float), rows[:, 4].astype(float), None
    if side := math.isqrt(rows.shape[1] - 6):
        window = masks.windows(np.array([0, 0, side, side]))
        tight = (rows[:, 6:] * 255).astype(np.uint8).reshape(-1, side, side)
        grids = np.array([masks.sample(mask, window) for mask in tight], np.uint8)
        grids = grids.reshape(-1, masks.GRID, masks.GRID)
    return Detections(corners, scores, rows[:, 5].astype(int), names, grids)
