"""A frame's depth as points in the colour camera's frame, worked out only where they are wanted.

Raw and registered depth differ only in the lens and the transform, so neither is ever resampled.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.frame import Frame
from orchardeye.robot.kernel import single, step
from orchardeye.robot.lens import Lens

IDENTITY = np.eye(4)
_RAY_STEP = 8
"""Rays are tabulated this many pixels apart. Between them the error is under 0.1 px."""


class DepthView(NamedTuple):
    """Costs nothing to make, and numba code can take it."""

    depth: NDArray
    scale_m: float
    lens: NDArray
    """The parameters of the lens whose grid the depth image lies on."""
    rays: NDArray
    to_color: NDArray
    from_color: NDArray

    @staticmethod
    def of(frame: Frame, alignment: NDArray = IDENTITY) -> DepthView:
        """`alignment` is a 4x4 transform that corrects the calibration; see `Located`."""
        camera = frame.camera
        lens = camera.depth or camera.color
        to_color = alignment if camera.depth_to_color is None else alignment @ camera.depth_to_color
        depth = frame.depth.view()
        depth.flags.writeable = False  # Numba compiles once for each kind of array.
        scale_m, from_color = float(camera.depth_scale_m), cv2.invert(to_color)[1]
        return DepthView(depth, scale_m, lens.parameters, ray_table(lens), to_color, from_color)


@lru_cache(maxsize=8)
def ray_table(lens: Lens) -> NDArray:
    """For `ray_at`, which is many times quicker than inverting the lens."""
    axes = (np.arange(0, side + _RAY_STEP, _RAY_STEP) for side in lens.size)
    return np.ascontiguousarray(lens.rays(np.dstack(np.meshgrid(*axes)))[..., :2], np.float32)


@step
def turned(matrix: NDArray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )


@step
def transformed(matrix: NDArray, x: float, y: float, z: float) -> tuple[float, float, float]:
    x, y, z = turned(matrix, x, y, z)
    return x + matrix[0, 3], y + matrix[1, 3], z + matrix[2, 3]


@step
def ray_at(table: NDArray, column: float, row: float) -> tuple[float, float]:
    """The x and y at z = 1 of a place inside the image. All is in single precision."""
    right, down = column / single(_RAY_STEP), row / single(_RAY_STEP)
    i, j = np.uint32(np.int32(down)), np.uint32(np.int32(right))
    right, down, i1, j1 = right - single(j), down - single(i), np.uint32(i + 1), np.uint32(j + 1)
    d = down * right
    a, b, c = single(1) - down - right + d, right - d, down - d
    return (
        a * table[i, j, 0] + b * table[i, j1, 0] + c * table[i1, j, 0] + d * table[i1, j1, 0],
        a * table[i, j, 1] + b * table[i, j1, 1] + c * table[i1, j, 1] + d * table[i1, j1, 1],
    )
