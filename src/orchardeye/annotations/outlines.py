"""Outlines as annotation files hold them: polygons, or COCO's run-length encoding (RLE)."""

from typing import Any

import cv2
import numpy as np
from hotcoco import mask as rle_tools
from numpy.typing import NDArray

from orchardeye.core import boxes, masks
from orchardeye.core.images import Size

type Rle = dict[str, Any]
type Outline = list[NDArray] | Rle
"""`(K, 2)` polygons in image coordinates, or the runs of a mask as large as the image."""


def bounds(outline: Outline) -> NDArray:
    if isinstance(outline, dict):
        return boxes.from_xywh(rle_tools.to_bbox(outline))
    points = np.concatenate(outline)
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def area(outline: Outline) -> float:
    if isinstance(outline, dict):
        return float(rle_tools.area(outline))
    return sum(cv2.contourArea(polygon.astype(np.float32)) for polygon in outline)


def rectangle(box: NDArray) -> NDArray:
    return box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)


def to_rle(outline: Outline, size: Size) -> Rle:
    """The pixels that COCO counts as inside."""
    if isinstance(outline, dict):
        return outline
    parts = [rle_tools.fr_poly(part.ravel().tolist(), size[1], size[0]) for part in outline]
    return parts[0] if len(parts) == 1 else rle_tools.merge(parts)


def to_polygons(outline: Outline) -> list[NDArray]:
    """Polygons as they are; a mask traced along its pixels' outer edges, without its holes."""
    if not isinstance(outline, dict):
        return outline
    x0, y0, x1, y1 = bounds(outline).astype(int)
    # A contour runs through cell centres, so trace a grid with cells on the pixels' edges too.
    fine = np.zeros((2 * (y1 - y0) + 1, 2 * (x1 - x0) + 1), np.uint8)
    fine[1::2, 1::2] = rle_tools.decode(outline)[y0:y1, x0:x1]
    fine = cv2.dilate(fine, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [contour.reshape(-1, 2) / 2 + (x0, y0) for contour in contours]


def to_grid(outline: Outline, box: NDArray) -> NDArray:
    """The mask over its box that `core.masks` describes."""
    if not isinstance(outline, dict):
        return masks.from_polygons(outline, box)
    by_column = rle_tools.decode(outline).T
    return masks.sample(by_column * np.uint8(255), masks.windows(box)[[1, 0, 3, 2]]).T


def from_grid(mask: NDArray, box: NDArray, size: Size) -> Rle:
    """The runs of a `core.masks` mask, found without making an array as large as the image."""
    (rows, columns), coverage = masks.paste(mask, box, size)
    inside = np.zeros((coverage.shape[1], coverage.shape[0] + 2), bool)
    inside[:, 1:-1] = coverage.T >= masks.INSIDE
    column, row = np.nonzero(inside[:, 1:] != inside[:, :-1])
    flips = (column + columns.start) * size[1] + row + rows.start
    # A run that leaves the bottom of one column and enters the top of the next is unbroken.
    flips, times = np.unique(flips, return_counts=True)
    end = size[0] * size[1]
    runs = np.diff(flips[(times == 1) & (flips < end)], prepend=0, append=end)
    return from_runs(runs.tolist(), size)


def from_runs(runs: list[int], size: Size) -> Rle:
    return rle_tools.frPyObjects({"size": [size[1], size[0]], "counts": runs}, size[1], size[0])
