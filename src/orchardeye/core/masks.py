"""Masks held per box.

A mask is a square uint8 grid of coverage (0 outside, 255 inside) stretched over its *window*: the
box grown by `MARGIN` on each side, so that an outline may pass a box that is slightly too tight.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

MARGIN = 0.125
INSIDE = 128
GRID = 64
"""Side of the grids made from labels; a network may use another."""
_MAX_REMAP_ROWS = 30_000


def windows(boxes: NDArray) -> NDArray:
    """The regions, `(..., 4)` as x0 y0 x1 y1, that the masks of these boxes cover."""
    margin = (boxes[..., 2:] - boxes[..., :2]) * MARGIN
    return np.concatenate([boxes[..., :2] - margin, boxes[..., 2:] + margin], axis=-1)


def sample(pixels: NDArray, window: NDArray, side: int = GRID) -> NDArray:
    """Stretch one window of an image, or of a full-frame uint8 mask, over a square grid."""
    return sample_all(pixels, window[None], side)[0]


def sample_all(pixels: NDArray, regions: NDArray, side: int = GRID) -> NDArray:
    """`sample` for `(N, 4)` windows, in a few calls to OpenCV."""
    grids = np.empty((len(regions), side, side, *pixels.shape[2:]), pixels.dtype)
    corner, size = regions[:, :2, None] - 0.5, (regions[:, 2:] - regions[:, :2])[..., None]
    # Bilinear sampling skips pixels when it shrinks, so sample large windows finely and average.
    fineness = (size.max(axis=(1, 2)) / side).round().clip(1, 4).astype(int)
    for fine in set(fineness.tolist()):
        steps, alike = side * fine, np.flatnonzero(fineness == fine)
        for rows in np.array_split(alike, len(alike) * steps // _MAX_REMAP_ROWS + 1):
            along = (corner[rows] + size[rows] * (np.arange(0.5, steps) / steps)).astype(np.float32)
            x, y = along[:, 0].repeat(steps, axis=0), along[:, 1].repeat(steps).reshape(-1, steps)
            column = cv2.remap(pixels, x, y, cv2.INTER_LINEAR)
            column = cv2.resize(column, (side, side * len(rows)), interpolation=cv2.INTER_AREA)
            grids[rows] = column.reshape(grids[rows].shape)
    return grids


def paste(
    mask: NDArray, box: NDArray, size: tuple[int, int]
) -> tuple[tuple[slice, slice], NDArray]:
    """A mask in the pixels of a `(width, height)` image: `image[region]` and its coverage."""
    x0, y0, x1, y1 = windows(box).tolist()
    left, top = max(0, int(x0)), max(0, int(y0))
    right, bottom = min(size[0], int(x1) + 1), min(size[1], int(y1) + 1)
    if right <= left or bottom <= top or x1 <= x0 or y1 <= y0:
        return (slice(0, 0), slice(0, 0)), np.zeros((0, 0), np.uint8)
    step_x, step_y = (x1 - x0) / mask.shape[1], (y1 - y0) / mask.shape[0]
    to_region = np.array(
        [[step_x, 0, x0 - left + step_x / 2 - 0.5], [0, step_y, y0 - top + step_y / 2 - 0.5]]
    )
    coverage = cv2.warpAffine(mask, to_region, (right - left, bottom - top))
    return (slice(top, bottom), slice(left, right)), coverage


def from_polygons(polygons: Sequence[NDArray], box: NDArray, side: int = GRID) -> NDArray:
    """The mask of the union of `(K, 2)` polygons given in image coordinates."""
    window = windows(box)
    fine = side * 4
    canvas = np.zeros((fine, fine), np.uint8)
    for polygon in polygons:
        points = (polygon - window[:2]) / (window[2:] - window[:2]) * fine - 0.5
        cv2.fillPoly(canvas, [np.round(points * 16).astype(np.int32)], 255, shift=4)
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA)


def to_polygons(mask: NDArray, box: NDArray, fine: int = 256) -> list[NDArray]:
    """The outer outlines of a mask as `(K, 2)` polygons in image coordinates, largest first.

    They are traced on a grid of `fine` cells a side.
    """
    inside = cv2.resize(mask, (fine, fine), interpolation=cv2.INTER_LINEAR) >= INSIDE
    contours, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    simplified = [
        cv2.approxPolyDP(contour, 0.8, closed=True).reshape(-1, 2)
        for contour in sorted(contours, key=cv2.contourArea, reverse=True)
    ]
    window = windows(box)
    step = (window[2:] - window[:2]) / fine
    return [window[:2] + (points + 0.5) * step for points in simplified if len(points) >= 3]


def moved(mask: NDArray, box: NDArray, new_box: NDArray, side: int = GRID) -> NDArray:
    """The same outline, held by another box."""
    old, new = windows(box), windows(new_box)
    in_grid = (new - np.tile(old[:2], 2)) / np.tile(old[2:] - old[:2], 2) * len(mask)
    return sample(mask, in_grid, side)
