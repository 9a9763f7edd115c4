"""From a YOLO's dense output to one box for each object."""

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes
from orchardeye.core.detections import Detections

SAME_OBJECT_IOU = 0.55
MAX_CANDIDATES = 20_000


def decode(output: NDArray, names: tuple[str, ...], min_score: float) -> Detections:
    """`output` is `(4 + classes, anchors)`: centre, size and a score for each class."""
    best = output[4:].max(axis=0)
    rows = np.flatnonzero(best >= min_score)
    rows = rows[np.argsort(-best[rows], kind="stable")[:MAX_CANDIDATES]]
    chosen = output[:, rows].T.astype(float)
    corners = boxes.from_centers(chosen[:, :2], chosen[:, 2:4])
    return suppress_overlaps(
        Detections(corners, best[rows].astype(float), chosen[:, 4:].argmax(axis=1), names)
    )


def suppress_overlaps(candidates: Detections) -> Detections:
    """Keep the best of the boxes on each object, across classes: a fruit is of one kind."""
    kept = cv2.dnn.NMSBoxes(boxes.to_xywh(candidates.boxes), candidates.scores, 0, SAME_OBJECT_IOU)
    return candidates[np.asarray(kept, int)]
