"""The Azure Kinect's raw factory calibration, turned into lenses as its SDK does."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_pascal

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Size
from orchardeye.core.reading import validated
from orchardeye.robot.lens import Lens

_DEFAULT_RADIUS = 1.7


class Mode(NamedTuple):
    """An image cut from the binned sensor."""

    size: Size
    binned: Size
    offset: Size = (0, 0)
    max_fps: int = 30


COLOR_MODES = {
    "720p": Mode((1280, 720), (1280, 960), (0, 120)),
    "1080p": Mode((1920, 1080), (1920, 1440), (0, 180)),
    "1440p": Mode((2560, 1440), (2560, 1920), (0, 240)),
    "1536p": Mode((2048, 1536), (2048, 1536)),
    "2160p": Mode((3840, 2160), (3840, 2880), (0, 360)),
    "3072p": Mode((4096, 3072), (4096, 3072), max_fps=15),
}
DEPTH_MODES = {
    "nfov_2x2binned": Mode((320, 288), (512, 512), (96, 90)),
    "nfov_unbinned": Mode((640, 576), (1024, 1024), (192, 180)),
    "wfov_2x2binned": Mode((512, 512), (512, 512)),
    "wfov_unbinned": Mode((1024, 1024), (1024, 1024), max_fps=15),
}


class _Entry(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, frozen=True, allow_inf_nan=False)


class _Intrinsics(_Entry):
    model_type: Literal[
        "CALIBRATION_LensDistortionModelBrownConrady", "CALIBRATION_LensDistortionModelRational6KT"
    ]
    model_parameters: tuple[float, ...] = Field(min_length=14)


class _Rt(_Entry):
    rotation: tuple[float, ...] = Field(min_length=9, max_length=9)
    translation: tuple[float, float, float]


class _Sensor(_Entry):
    location: str
    intrinsics: _Intrinsics
    rt: _Rt
    sensor_width: int
    sensor_height: int
    metric_radius: float = 0.0

    def lens(self, modes: dict[str, Mode], size: Size) -> Lens | None:
        mode = next((mode for mode in modes.values() if mode.size == size), None)
        if mode is None:
            return None
        cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, codx, cody, p2, p1, *_ = (
            self.intrinsics.model_parameters
        )
        if self.sensor_width * 9 == self.sensor_height * 16:  # The middle of a 4:3 sensor.
            cy, fy = 0.75 * cy + 0.125, 0.75 * fy
        (width, height), (left, top) = mode.binned, mode.offset
        return Lens(
            *size,
            fx=fx * width,
            fy=fy * height,
            cx=cx * width - left - 0.5,
            cy=cy * height - top - 0.5,
            distortion=(k1, k2, p1, p2, k3, k4, k5, k6),
            max_radius=self.metric_radius if self.metric_radius > 1e-4 else _DEFAULT_RADIUS,
            model="rational_6kt" if self.intrinsics.model_type.endswith("6KT") else "brown_conrady",
            distortion_center=(codx, cody),
        )

    def extrinsics(self) -> NDArray:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = np.reshape(self.rt.rotation, (3, 3)), self.rt.translation
        return matrix


class _Information(_Entry):
    cameras: list[_Sensor]


class _File(_Entry):
    calibration_information: _Information


@dataclass(frozen=True)
class KinectCalibration:
    """One unit's calibration, for all of its modes. A mode is known by its image size."""

    color: _Sensor
    depth: _Sensor

    @classmethod
    def parse(cls, content: object, origin: object) -> Self:
        cameras = validated(_File, content, origin).calibration_information.cameras
        sensors = {sensor.location: sensor for sensor in cameras}
        try:
            color = sensors["CALIBRATION_CameraLocationPV0"]
            depth = sensors["CALIBRATION_CameraLocationD0"]
        except KeyError as error:
            raise OrchardeyeError(f"{origin}: no camera at {error.args[0]}") from None
        if (depth.sensor_width, depth.sensor_height) != (1024, 1024):
            raise OrchardeyeError(f"{origin}: the depth sensor must be 1024x1024")
        if color.sensor_width * 9 not in (color.sensor_height * 12, color.sensor_height * 16):
            raise OrchardeyeError(f"{origin}: the colour sensor must be 4:3 or 16:9")
        return cls(color, depth)

    def color_lens(self, size: Size) -> Lens | None:
        """None if no mode has this size."""
        return self.color.lens(COLOR_MODES, size)

    def depth_lens(self, size: Size) -> Lens | None:
        """None if no mode has this size."""
        return self.depth.lens(DEPTH_MODES, size)

    @property
    def depth_to_color(self) -> NDArray:
        return self.color.extrinsics() @ np.linalg.inv(self.depth.extrinsics())
