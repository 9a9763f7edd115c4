"""Depth and infrared redrawn, coarsely, as the colour camera would see them.

Locating fruit needs neither. They serve the live view, and models that take infrared.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.camera import Camera
from orchardeye.robot.lens import Lens

_OVERSAMPLING = 1.2
"""Readings must lie this much closer together than the pixels they fill, or gaps open."""


def sampled_points(depth: NDArray, camera: Camera, step: int) -> NDArray:
    """`(N, 3)`: the readings in every `step`-th row and column, in the colour camera's frame."""
    z = depth[::step, ::step].reshape(-1, 1) * camera.depth_scale_m
    points = _ray_grid(camera.depth or camera.color, step).reshape(-1, 3) * z
    return _moved(points.compress(points[:, 2] > 0, axis=0), camera.depth_to_color)


def registered_depth(depth: NDArray, camera: Camera, shrink: int) -> NDArray:
    """Z in metres on the colour grid, `shrink` times smaller; infinite where nothing was seen."""
    color = camera.color
    step = max(1, int((camera.depth or color).fx / color.fx * shrink / _OVERSAMPLING))
    points = sampled_points(depth, camera, step)
    height, width = -(-color.height // shrink), -(-color.width // shrink)
    cells = (color.project(points) + 0.5) / shrink
    inside = ((cells >= 0) & (cells < (width, height))).all(axis=1)
    columns, rows = cells[inside].astype(int).T
    nearest = np.full((height, width), np.inf)
    np.minimum.at(nearest.ravel(), rows * width + columns, points[inside, 2])
    # Towards its rim, a wide lens spreads its readings thin enough to miss single cells.
    closed = cv2.morphologyEx(nearest, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return np.where(np.isfinite(nearest), nearest, np.where(closed < 1e9, closed, np.inf))


def registered_ir(ir: NDArray, depth: NDArray, camera: Camera) -> NDArray:
    """Raw infrared at the colour image's size; 0 where there is no depth, as from the SDK."""
    assert camera.depth and camera.depth_to_color is not None
    shrink = int(camera.color.fx / camera.depth.fx * _OVERSAMPLING) + 1
    z = registered_depth(depth, camera, shrink)
    rays = _ray_grid(camera.color, shrink, (shrink - 1) / 2)
    points = rays * np.where(np.isfinite(z), z, np.nan)[..., None]
    pixels = camera.depth.project(_moved(points, np.linalg.inv(camera.depth_to_color)))
    coarse = cv2.remap(ir, np.nan_to_num(pixels, nan=-9).astype(np.float32), None, cv2.INTER_LINEAR)
    fine = cv2.resize(coarse, None, fx=shrink, fy=shrink)
    return fine[: camera.color.height, : camera.color.width]


def _moved(points: NDArray, transform: NDArray | None) -> NDArray:
    if transform is None or not points.size:
        return points
    return cv2.transform(points.reshape(1, -1, 3), transform[:3]).reshape(points.shape)


@lru_cache(maxsize=4)
def _ray_grid(lens: Lens, step: int, offset: float = 0) -> NDArray:
    grid = np.meshgrid(*(np.arange(0, side, step) + offset for side in lens.size))
    return lens.rays(np.dstack(grid))
