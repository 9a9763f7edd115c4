"""One capture: colour and depth from the same instant, with their calibration."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture
from orchardeye.robot.camera import Camera
from orchardeye.robot.registration import registered_ir
from orchardeye.robot.rigid import rigid_transform


class _OnDemand:
    """A field that takes an array, or a function that is called for it on first use."""

    def __get__(self, owner: object, _: type | None = None) -> NDArray | None:
        if owner is None:
            return None
        if callable(load := vars(owner)["ir"]):
            vars(owner)["ir"] = load()
        return vars(owner)["ir"]

    def __set__(self, owner: object, value: NDArray | Callable[[], NDArray] | None) -> None:
        vars(owner)["ir"] = value


class _FramePicture(Picture):
    ir = _OnDemand()


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """Checked when built. A frame without `time_s` is a still, unrelated to any other."""

    color: NDArray | bytes | Picture
    """RGB `(H, W, 3)` uint8, or the bytes of a JPEG or PNG, which stay undecoded until needed."""
    depth: NDArray
    """uint16 Z in steps of `camera.depth_scale_m`; 0 is no reading."""
    camera: Camera
    """Fitted to the images: `camera.depth` is None exactly when depth is registered to colour."""
    time_s: float | None = None
    ir: _OnDemand = _OnDemand()
    """Infrared, on the depth image's grid. `picture.ir` has it on the colour image's."""
    pose: NDArray | None = None
    """4x4: the colour camera in the world."""
    name: str | None = None
    captured_at: float | None = None
    """For a live camera, `time.monotonic()` at the capture."""
    dropped: int = 0
    """How many of the source's captures, up to this one, were not delivered."""
    picture: Picture = field(init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.camera, Camera):
            raise OrchardeyeError("camera must be a Camera, such as Camera.load('camera.json')")
        if self.time_s is not None and not math.isfinite(self.time_s):
            raise OrchardeyeError(f"time_s must be finite, not {self.time_s}")
        depth, picture = _checked_depth(self.depth), self._picture()
        vars(self).update(
            color=picture.encoded or picture.rgb,
            depth=depth,
            picture=picture,
            camera=self.camera.fitted(picture.size, (depth.shape[1], depth.shape[0])),
            time_s=None if self.time_s is None else float(self.time_s),
            pose=None if self.pose is None else rigid_transform(self.pose, "pose"),
        )
        if (ir := vars(self)["ir"]) is not None:
            vars(picture)["ir"] = partial(_ir_in_color, ir, depth, self.camera)

    @property
    def age_s(self) -> float | None:
        """For a live camera, the time since the capture."""
        return None if self.captured_at is None else time.monotonic() - self.captured_at

    def _picture(self) -> Picture:
        if isinstance(self.color, Picture):
            picture = object.__new__(_FramePicture)  # A copy, which keeps what was decoded.
            vars(picture).update(vars(self.color))
            return picture
        if not isinstance(self.color, np.ndarray | bytes | bytearray | memoryview):
            raise OrchardeyeError("color must be an RGB array or the bytes of a JPEG or PNG")
        return _FramePicture(self.color, f"colour image {self.name or ''}".strip())

    def __repr__(self) -> str:
        return f"Frame(name={self.name!r}, time_s={self.time_s}, size={self.picture.size})"


def _ir_in_color(ir: NDArray | Callable[[], NDArray], depth: NDArray, camera: Camera) -> NDArray:
    pixels = ir() if callable(ir) else ir
    raw = camera.depth is not None and pixels.shape[:2] == depth.shape
    return registered_ir(pixels, depth, camera) if raw else pixels


def _checked_depth(depth: NDArray) -> NDArray:
    depth = np.asarray(depth)
    if depth.dtype == np.uint8:
        raise OrchardeyeError("depth is 8-bit, a picture of depth; it must be 16-bit Z")
    if depth.dtype.newbyteorder("=") != np.uint16 or depth.ndim != 2:
        raise OrchardeyeError(
            f"depth must be 16-bit (uint16) of shape (H, W), not {depth.dtype} of {depth.shape}"
        )
    return np.ascontiguousarray(depth, np.uint16)
