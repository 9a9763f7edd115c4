"""Box arithmetic.

A box is continuous `x0, y0, x1, y1`, with (0, 0) the outer corner of the image's first pixel.
"""

import numpy as np
from numpy.typing import NDArray


def sizes(boxes: NDArray) -> NDArray:
    return boxes[..., 2:] - boxes[..., :2]


def areas(boxes: NDArray) -> NDArray:
    return sizes(boxes).prod(axis=-1)


def centers(boxes: NDArray) -> NDArray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def from_xywh(xywh: NDArray) -> NDArray:
    return np.concatenate([xywh[..., :2], xywh[..., :2] + xywh[..., 2:]], axis=-1)


def to_xywh(boxes: NDArray) -> NDArray:
    return np.concatenate([boxes[..., :2], sizes(boxes)], axis=-1)


def from_centers(center: NDArray, size: NDArray) -> NDArray:
    return np.concatenate([center - size / 2, center + size / 2], axis=-1)


def clipped(boxes: NDArray, size: tuple[int, int]) -> NDArray:
    return boxes.clip(0, np.array(size * 2, boxes.dtype))


def intersections(first: NDArray, second: NDArray) -> NDArray:
    """The area that each of `first` shares with each of `second`, `(N, M)`."""
    near = np.maximum(first[:, None, :2], second[None, :, :2])
    far = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return (far - near).clip(0).prod(axis=-1)


def iou(first: NDArray, second: NDArray) -> NDArray:
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-12)


def scaled(boxes: NDArray, size: tuple[int, ...], new_size: tuple[int, ...]) -> NDArray:
    """Boxes of an image of `size`, in the same image resized to `new_size`."""
    return boxes * np.tile(np.divide(new_size, size), 2)
