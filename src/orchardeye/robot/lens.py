"""The lens model: between points in a camera's frame and its pixels."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from orchardeye.core.errors import OrchardeyeError
from orchardeye.robot.kernel import kernel, step

MAX_SIDE = 16384
_NEWTON_STEPS = 40
_TOLERANCE_PX = 1e-5


class LensError(OrchardeyeError, ValueError):
    """An impossible lens. As a ValueError, it gets its place in the file from pydantic."""


@dataclass(frozen=True)
class Lens:
    """OpenCV's rational model. Pixel (0, 0) is the centre of the first pixel."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """`k1, k2, p1, p2, k3, k4, k5, k6`; a shorter list is padded with zeros."""
    max_radius: float | None = None
    """How far off the axis, at z = 1, the model holds. By default, until it folds back."""
    model: Literal["brown_conrady", "rational_6kt"] = "brown_conrady"
    """Prototype Kinects use the second, which halves the tangential cross terms."""
    distortion_center: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        padded = (*map(float, self.distortion), *[0.0] * 8)
        object.__setattr__(self, "distortion", padded[:8])
        if any(padded[8:]):
            raise LensError("distortion has at most 8 terms: k1, k2, p1, p2, k3, k4, k5, k6")
        if not all(0 < side <= MAX_SIDE for side in self.size):
            raise LensError(f"width and height must be from 1 to {MAX_SIDE}, not {self.size}")
        if not all(1 < focal < math.inf for focal in (self.fx, self.fy)):
            raise LensError(f"fx and fy must be focal lengths in pixels, not {self.fx}, {self.fy}")
        if not all(map(math.isfinite, (self.cx, self.cy, *padded, *self.distortion_center))):
            raise LensError("cx, cy and distortion must be finite")
        if self.max_radius is not None and not self.max_radius > 0:
            raise LensError(f"max_radius must be positive, not {self.max_radius}")

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @cached_property
    def parameters(self) -> NDArray:
        """The lens as `project_point` and `unproject_pixel` take it; begins fx, fy, cx, cy."""
        cross = 2.0 if self.model == "brown_conrady" else 1.0
        radius = self.max_radius or self._fold_radius()
        pinhole = (self.fx, self.fy, self.cx, self.cy)
        return np.array([*pinhole, *self.distortion, *self.distortion_center, cross, radius**2])

    def project(self, points: ArrayLike) -> NDArray:
        """Pixels `(..., 2)` of points `(..., 3)`; NaN behind the camera or beyond the model."""
        points = np.ascontiguousarray(points, float)
        pixels = np.empty((*points.shape[:-1], 2))
        _project_all(self.parameters, points.reshape(-1, 3), pixels.reshape(-1, 2))
        return pixels

    def rays(self, pixels: ArrayLike) -> NDArray:
        """Points `(..., 3)` at z = 1 seen by pixels `(..., 2)`; NaN beyond the model."""
        pixels = np.ascontiguousarray(pixels, float)
        rays = np.empty((*pixels.shape[:-1], 3))
        _unproject_all(self.parameters, pixels.reshape(-1, 2), rays.reshape(-1, 3))
        return rays

    def _fold_radius(self) -> float:
        """Past this radius the polynomial would put points outside the view back into it."""
        k1, k2, _, _, k3, k4, k5, k6 = self.distortion
        radii = np.arange(0, 10, 0.01)
        with np.errstate(all="ignore"):
            gain = np.polyval([k3, k2, k1, 1], radii**2) / np.polyval([k6, k5, k4, 1], radii**2)
        falling = np.flatnonzero(np.diff(radii * gain) < 0)
        return float(radii[falling[0]]) if len(falling) else math.inf


@step
def project_point(lens: NDArray, x: float, y: float, z: float) -> tuple[float, float]:
    """The pixel of one point, or NaNs. `lens` is `Lens.parameters`."""
    k1, k2, p1, p2, k3, k4 = lens[4], lens[5], lens[6], lens[7], lens[8], lens[9]
    k5, k6, center_x, center_y, cross = lens[10], lens[11], lens[12], lens[13], lens[14]
    x, y = x / z - center_x, y / z - center_y
    s = x * x + y * y
    if not (z > 0 and s <= lens[15]):
        return math.nan, math.nan
    gain = (1 + s * (k1 + s * (k2 + s * k3))) / (1 + s * (k4 + s * (k5 + s * k6)))
    u = gain * x + p2 * (s + 2 * x * x) + cross * p1 * x * y + center_x
    v = gain * y + p1 * (s + 2 * y * y) + cross * p2 * x * y + center_y
    return lens[2] + lens[0] * u, lens[3] + lens[1] * v


@step
def unproject_pixel(lens: NDArray, u: float, v: float) -> tuple[float, float]:
    """The x and y at z = 1 that one pixel sees, or NaNs: Newton's method on `project_point`."""
    x, y = 0.0, 0.0
    step_x, step_y = (u - lens[2]) / lens[0], (v - lens[3]) / lens[1]
    least = math.inf
    for _ in range(_NEWTON_STEPS):
        at_u, at_v = project_point(lens, x + step_x, y + step_y, 1.0)
        miss_u, miss_v = u - at_u, v - at_v
        miss = miss_u * miss_u + miss_v * miss_v
        if not miss < least:  # Overshot, perhaps out of the model.
            step_x, step_y = step_x / 2, step_y / 2
            continue
        x, y, least = x + step_x, y + step_y, miss
        if miss < _TOLERANCE_PX * _TOLERANCE_PX:
            return x, y
        # Differences are taken towards the axis, so that they stay inside the model.
        dx, dy = math.copysign(1e-7, -x), math.copysign(1e-7, -y)
        u_x, v_x = project_point(lens, x + dx, y, 1.0)
        u_y, v_y = project_point(lens, x, y + dy, 1.0)
        a, b, c, d = (u_x - at_u) / dx, (u_y - at_u) / dy, (v_x - at_v) / dx, (v_y - at_v) / dy
        determinant = a * d - b * c
        step_x = (d * miss_u - b * miss_v) / determinant
        step_y = (a * miss_v - c * miss_u) / determinant
    return math.nan, math.nan


@kernel
def _project_all(lens: NDArray, points: NDArray, pixels: NDArray) -> None:
    for i in range(len(points)):
        pixels[i, 0], pixels[i, 1] = project_point(lens, points[i, 0], points[i, 1], points[i, 2])


@kernel
def _unproject_all(lens: NDArray, pixels: NDArray, rays: NDArray) -> None:
    for i in range(len(pixels)):
        x, y = unproject_pixel(lens, pixels[i, 0], pixels[i, 1])
        rays[i, 0], rays[i, 1], rays[i, 2] = x, y, math.nan if math.isnan(x) else 1.0
