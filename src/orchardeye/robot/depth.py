"""A frame's depth as points in the colour camera's frame, worked out only where they are wanted.

Raw and registered depth differ only in the lens and the transform, so neither is ever resampled.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from orchardeye.robot.frame import Frame
from orchardeye.robot.lens import Lens, project_point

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
    def of(frame: Frame, alignment: NDArray | None = None) -> DepthView:
        """`alignment` is a 4x4 transform that corrects the calibration; see `Located`."""
        camera = frame.camera
        lens = camera.depth or camera.color
        to_color = np.eye(4) if camera.depth_to_color is None else camera.depth_to_color.copy()
        if alignment is not None:
            to_color = alignment @ to_color
        depth = frame.depth.view()
        depth.flags.writeable = False  # Numba compiles once for each kind of array.
        scale_m, from_color = float(camera.depth_scale_m), np.linalg.inv(to_color)
        return DepthView(depth, scale_m, lens.parameters, ray_table(lens), to_color, from_color)


@lru_cache(maxsize=8)
def ray_table(lens: Lens) -> NDArray:
    """For `ray_at`, which is many times quicker than inverting the lens."""
    axes = (np.arange(0, side + _RAY_STEP, _RAY_STEP) for side in lens.size)
    return np.ascontiguousarray(lens.rays(np.dstack(np.meshgrid(*axes)))[..., :2])


@njit(cache=True, nogil=True, error_model="numpy", forceinline=True)
def transformed(matrix: NDArray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@njit(cache=True, nogil=True, error_model="numpy", forceinline=True)
def ray_at(table: NDArray, column: float, row: float) -> tuple[float, float]:
    """The x and y at z = 1 of a place inside the image."""
    i, j = int(row / _RAY_STEP), int(column / _RAY_STEP)
    down, right = row / _RAY_STEP - i, column / _RAY_STEP - j
    a, b, c, d = (1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right
    x = a * table[i, j, 0] + b * table[i, j + 1, 0] + c * table[i + 1, j, 0]
    y = a * table[i, j, 1] + b * table[i, j + 1, 1] + c * table[i + 1, j, 1]
    return x + d * table[i + 1, j + 1, 0], y + d * table[i + 1, j + 1, 1]


@njit(cache=True, nogil=True, error_model="numpy")
def pixel_of(view: DepthView, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A point's column and row, which may be NaN or outside the depth image, and its Z there."""
    x, y, z = transformed(view.from_color, x, y, z)
    column, row = project_point(view.lens, x, y, z)
    return column, row, z
