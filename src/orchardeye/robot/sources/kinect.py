"""A live Azure Kinect. pyk4a gives only raw images and the raw calibration."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

from pydantic import ValidationInfo, field_validator

from orchardeye.core.errors import OrchardeyeError
from orchardeye.robot.camera import Camera
from orchardeye.robot.kinect_calibration import COLOR_MODES, DEPTH_MODES
from orchardeye.robot.sources.jpeg import whole_jpeg
from orchardeye.robot.sources.live import Capture, LiveOptions

_RATES = (5, 15, 30)


class Options(LiveOptions):
    color: str = "1080p"
    depth: str = "nfov_unbinned"

    @field_validator("color", "depth")
    @classmethod
    def _known_mode(cls, mode: str, info: ValidationInfo) -> str:
        modes = COLOR_MODES if info.field_name == "color" else DEPTH_MODES
        if mode.lower() not in modes:
            raise ValueError(f"choose from {', '.join(modes)}")
        return mode.lower()

    def model_post_init(self, _: object) -> None:
        fastest = min(COLOR_MODES[self.color].max_fps, DEPTH_MODES[self.depth].max_fps)
        if "fps" not in self.model_fields_set:
            self.fps = fastest
        if self.fps not in (rates := [rate for rate in _RATES if rate <= fastest]):
            raise ValueError(f"in this mode, fps must be one of {rates}")


class Kinect:
    def __init__(self, sdk: ModuleType, device: Any):
        self._sdk, self._device = sdk, device
        self.serial = device.serial
        self.camera = Camera.parse(device.calibration_raw.encode(), "the camera's calibration")
        self._stamped: bool | None = None

    def read(self, timeout_s: float) -> Capture | None:
        try:
            capture = self._device.get_capture(timeout=round(timeout_s * 1000))
        except self._sdk.K4ATimeoutException:
            return None
        except self._sdk.K4AException as error:
            raise OrchardeyeError("the connection broke") from error
        if capture.color is None or capture.depth is None:
            return None
        stamps = capture.color_system_timestamp_nsec, capture.depth_system_timestamp_nsec
        arrived_at, now = min(stamps) / 1e9, time.monotonic()
        if self._stamped is None:  # Other makers' builds of the SDK may use another clock.
            self._stamped = 0 <= now - arrived_at < 60
        color = whole_jpeg(capture.color, "the Kinect's colour image")
        if color is None:
            return None
        ir = None if capture.ir is None else capture.ir.copy()
        captured_at = arrived_at if self._stamped else now
        device_s = capture.color_timestamp_usec / 1e6
        return Capture(color, capture.depth.copy(), ir, captured_at, device_s)


@contextmanager
def connect(sdk: ModuleType, options: Options, wanted: str | None) -> Iterator[Kinect]:
    config = sdk.Config(
        color_resolution=getattr(sdk.ColorResolution, f"RES_{options.color.upper()}"),
        color_format=sdk.ImageFormat.COLOR_MJPG,
        depth_mode=getattr(sdk.DepthMode, options.depth.upper()),
        camera_fps=getattr(sdk.FPS, f"FPS_{options.fps}"),
        synchronized_images_only=True,
    )
    device = _open(sdk, config, wanted)
    try:
        try:
            device.start()
        except sdk.K4AException as error:
            raise OrchardeyeError(
                "the camera opens but does not start: it needs USB 3, its power supply, "
                "and a display with OpenGL 4.4 for its depth engine"
            ) from error
        yield Kinect(sdk, device)
    finally:
        # `stop` on a device that is not open crashes the interpreter.
        if device.is_running:
            device.stop()
        elif device.opened:
            device.close()


def _open(sdk: ModuleType, config: object, wanted: str | None) -> Any:
    """The device with this index or serial number; by default the first."""
    count = sdk.connected_device_count()
    if not count:
        raise OrchardeyeError("no camera is connected")
    by_index = wanted is None or (wanted.isdecimal() and len(wanted) < 3)
    for index in [int(wanted or 0)] if by_index else range(count):
        # With `thread_safe`, waiting for a capture would hold the GIL.
        device = sdk.PyK4A(config, device_id=index, thread_safe=False)
        with suppress(sdk.K4AException):
            device.open()
            if by_index or device.serial == wanted:
                return device
        if device.opened:
            device.close()
    raise OrchardeyeError(
        f"cannot open device {wanted or 0}, of {count} connected: it is absent, "
        "in use by another program, or lacks its udev rule"
    )
