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


def windows(boxes: NDArray) -> NDArray:
    """The regions, `(..., 4)` as x0 y0 x1 y1, that the masks of these boxes cover."""
    margin = (boxes[..., 2:] - boxes[..., :2]) * MARGIN
    return np.concatenate([boxes[..., :2] - margin, boxes[..., 2:] + margin], axis=-1)


def sample(pixels: NDArray, window: NDArray, side: int = GRID) -> NDArray:
    """Stretch one window of an image, or of a full-frame uint8 mask, over a square grid."""
    x0, y0, x1, y1 = window.tolist()
    # Bilinear sampling skips pixels when it shrinks, so sample finely and average.
    fine = max(1, min(4, round(max(x1 - x0, y1 - y0) / side)))
    step_x, step_y = (x1 - x0) / (side * fine), (y1 - y0) / (side * fine)
    to_image = np.array([[step_x, 0, x0 + step_x / 2 - 0.5], [0, step_y, y0 + step_y / 2 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    grid = cv2.warpAffine(pixels, to_image, (side * fine, side * fine), flags=flags)
    return grid if fine == 1 else cv2.resize(grid, (side, side), interpolation=cv2.INTER_AREA)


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


def to_polygons(mask: NDArray, box: NDArray) -> list[NDArray]:
    """The outer outlines of a mask as `(K, 2)` polygons in image coordinates, largest first."""
    fine = 256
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
