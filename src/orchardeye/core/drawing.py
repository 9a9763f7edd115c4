"""Boxes, outlines and captions drawn on a picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core import masks
from orchardeye.core.detections import Detections

type Color = tuple[int, int, int]

PALETTE: tuple[Color, ...] = (
    (0, 229, 255), (255, 64, 200), (255, 235, 59), (130, 150, 255), (255, 255, 255), (255, 140, 0)
)  # fmt: skip


def draw_detections(
    rgb: NDArray,
    detections: Detections,
    captions: Sequence[str] | None = None,
    colors: Sequence[Color] | None = None,
) -> NDArray:
    """A copy of the picture with each object's outline, or its box where it has none."""
    canvas = rgb.copy()
    thickness = max(1, round(max(rgb.shape) / 1000))
    if captions is None:
        pairs = zip(detections.labels, detections.scores, strict=True)
        captions = [f"{label} {score:.2f}" for label, score in pairs]
    if colors is None:
        colors = [PALETTE[index % len(PALETTE)] for index in detections.classes]
    for row, box in enumerate(detections.boxes):
        outline = [] if detections.masks is None else masks.to_polygons(detections.masks[row], box)
        corners = box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)
        lines = [np.round(points - 0.5).astype(np.int32) for points in outline or [corners]]
        cv2.polylines(canvas, lines, True, colors[row], thickness, cv2.LINE_AA)
    for box, caption, color in zip(detections.boxes, captions, colors, strict=True):
        if caption:
            draw_text(canvas, caption, (int(box[0]), int(box[1])), color)
    return canvas


def draw_text(canvas: NDArray, text: str, corner: tuple[int, int], color: Color) -> None:
    """Write on a dark plate whose lower left corner is `corner`, moved to stay in the picture."""
    size, font = max(11, max(canvas.shape) // 140), cv2.FontFace("sans")
    _, _, width, height = cv2.getTextSize((0, 0), text, (0, 0), font, size)
    left, bottom = max(0, min(corner[0], canvas.shape[1] - width)), max(height, corner[1])
    canvas[bottom - height : bottom, left : left + width] //= 3
    cv2.putText(canvas, text, (left, bottom - height // 5), color, font, size)
