"""An RGB-D camera's calibration, and its file."""

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Size
from orchardeye.core.reading import parse_json, read_bytes, validated
from orchardeye.core.writing import write_text
from orchardeye.robot.kinect_calibration import COLOR_MODES, DEPTH_MODES, KinectCalibration
from orchardeye.robot.lens import Lens
from orchardeye.robot.naming import naming
from orchardeye.robot.rigid import rigid_transform

MAX_FILE_BYTES = 1 << 20
MAX_BASELINE_M = 1.0
MAX_DEPTH_SCALE_M = 0.01


class _CameraFile(BaseModel, extra="forbid"):
    version: Literal[1] = 1
    color: Lens
    depth: Lens | None = None
    depth_to_color: list[list[float]] | None = None
    depth_scale_m: float = 0.001


@dataclass(frozen=True, eq=False)
class Camera:
    """Without `depth` and `depth_to_color`, depth is registered to colour. Hashable."""

    color: Lens
    depth: Lens | None = None
    depth_to_color: NDArray | None = None
    """4x4, in metres."""
    depth_scale_m: float = 0.001
    kinect: KinectCalibration | None = field(default=None, repr=False)
    """The factory calibration behind the lenses, which lets `fitted` change the mode."""

    def __post_init__(self) -> None:
        if (self.depth is None) != (self.depth_to_color is None):
            raise OrchardeyeError("depth and depth_to_color go together: give both or neither")
        if not 0 < self.depth_scale_m <= MAX_DEPTH_SCALE_M:
            raise OrchardeyeError(
                f"depth_scale_m is metres for each step, such as 0.001, not {self.depth_scale_m}"
            )
        if self.depth_to_color is not None:
            transform = rigid_transform(self.depth_to_color, "depth_to_color")
            if (baseline := np.linalg.norm(transform[:3, 3])) > MAX_BASELINE_M:
                raise OrchardeyeError(
                    f"depth_to_color puts the cameras {baseline:.1f} m apart; is it in millimetres?"
                )
            object.__setattr__(self, "depth_to_color", transform)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Camera:
        """Read a `camera.json`, or a Kinect's raw calibration, which suits any of its modes."""
        return Camera.parse(read_bytes(Path(path), MAX_FILE_BYTES), path)

    @staticmethod
    def parse(encoded: bytes, origin: object) -> Camera:
        # The Kinect's SDK hands its calibration over as a C string, with the closing zero.
        content = parse_json(encoded[:-1] if encoded.endswith(b"}\0") else encoded, origin)
        if isinstance(content, dict) and "CalibrationInformation" in content:
            kinect = KinectCalibration.parse(content, origin)
            with naming(origin):
                color = kinect.color_lens(COLOR_MODES["1080p"].size)
                depth = kinect.depth_lens(DEPTH_MODES["nfov_unbinned"].size)
                assert color
                return Camera(color, depth, kinect.depth_to_color, kinect=kinect)
        stored = validated(_CameraFile, content, origin)
        with naming(origin):
            return Camera(**{name: value for name, value in stored if name != "version"})

    def save(self, path: str | os.PathLike[str]) -> None:
        stored = _CameraFile(
            color=self.color,
            depth=self.depth,
            depth_to_color=None if self.depth_to_color is None else self.depth_to_color.tolist(),
        )
        content = {"version": 1, **stored.model_dump(exclude_defaults=True)}
        content["depth_scale_m"] = self.depth_scale_m
        write_text(Path(path), json.dumps(content, indent=1) + "\n")

    def fitted(self, color_size: Size, depth_size: Size) -> Camera:
        """This camera for images of these sizes: in the right mode, with depth raw or not."""
        if (color_size, depth_size) == (self.color.size, (self.depth or self.color).size):
            return self
        color, depth, depth_to_color = self.color, self.depth, self.depth_to_color
        if self.kinect:
            color = self.kinect.color_lens(color_size) or color
            depth = self.kinect.depth_lens(depth_size) or depth
            depth_to_color = self.kinect.depth_to_color
        if color.size != color_size:
            raise OrchardeyeError(
                f"the colour image is {_describe(color_size)}, "
                f"but the calibration is for {_describe(color.size)}"
            )
        if depth and depth.size == depth_size:
            return replace(self, color=color, depth=depth, depth_to_color=depth_to_color)
        if depth_size == color_size:
            return replace(self, color=color, depth=None, depth_to_color=None)
        expected = " or ".join(_describe(lens.size) for lens in (depth, color) if lens)
        raise OrchardeyeError(
            f"the depth image is {_describe(depth_size)}, but the calibration is for {expected}"
        )

    def _key(self) -> tuple:
        transform = None if self.depth_to_color is None else self.depth_to_color.tobytes()
        return self.color, self.depth, transform, self.depth_scale_m

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


def _describe(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
