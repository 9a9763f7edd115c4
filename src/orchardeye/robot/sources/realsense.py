"""A live RealSense. Depth stays on its own grid, so the SDK aligns nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from orchardeye.core.errors import OrchardeyeError
from orchardeye.robot.camera import Camera
from orchardeye.robot.lens import Lens
from orchardeye.robot.sources.live import Capture, LiveOptions

USB_ONLY = '{"dds": {"enabled": false}}'
"""Keeps the SDK from looking for cameras on the network."""

type _Size = Annotated[str, Field(pattern=r"^\d{1,4}x\d{1,4}$")]


class Options(LiveOptions):
    color: _Size = "1280x720"
    depth: _Size = "0x0"
    """Zero leaves the choice to the camera."""


class RealSense:
    def __init__(self, sdk: ModuleType, pipeline: Any, profile: Any, fps: int):
        self._sdk, self._pipeline, self._period_ms = sdk, pipeline, 1000 / fps
        self._depth_number: int | None = None
        device = profile.get_device()
        self.serial = device.get_info(sdk.camera_info.serial_number)
        color, depth = (
            profile.get_stream(stream).as_video_stream_profile()
            for stream in (sdk.stream.color, sdk.stream.depth)
        )
        extrinsics, depth_to_color = depth.get_extrinsics_to(color), np.eye(4)
        depth_to_color[:3, :3] = np.reshape(extrinsics.rotation, (3, 3), order="F")
        depth_to_color[:3, 3] = extrinsics.translation
        scale_m = device.first_depth_sensor().get_depth_scale()
        self.camera = Camera(lens_of(color), lens_of(depth), depth_to_color, scale_m)

    def read(self, timeout_s: float) -> Capture | None:
        arrived, frames = self._pipeline.try_wait_for_frames(round(timeout_s * 1000))
        if not arrived:
            return None
        color, depth = frames.get_color_frame(), frames.get_depth_frame()
        if not color or not depth:
            return None
        # When one stream stalls, the SDK goes on pairing its last image with the other's.
        if depth.get_frame_number() == self._depth_number:
            return None
        self._depth_number = depth.get_frame_number()
        apart_ms = abs(color.get_timestamp() - depth.get_timestamp())
        domain = color.get_frame_timestamp_domain()
        if domain == depth.get_frame_timestamp_domain() and apart_ms > self._period_ms:
            return None
        device_s, captured_at = color.get_timestamp() / 1000, time.monotonic()
        if domain != self._sdk.timestamp_domain.hardware_clock:  # The others are the wall clock.
            captured_at -= max(0, time.time() - device_s)
        # Copies, because the SDK has only a few buffers and stalls while they are held.
        rgb, z = np.array(color.get_data()), np.array(depth.get_data())
        return Capture(rgb, z, None, captured_at, device_s)


def lens_of(stream: Any) -> Lens:
    lens = stream.get_intrinsics()
    # The three Brown-Conrady models project alike but for a second-order tangential term.
    if lens.model.name != "none" and not lens.model.name.endswith("brown_conrady"):
        raise OrchardeyeError(f"its lens model, {lens.model.name}, is not supported")
    distortion = () if lens.model.name == "none" else tuple(lens.coeffs)
    return Lens(lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy, distortion)


@contextmanager
def connect(sdk: ModuleType, options: Options, wanted: str | None) -> Iterator[RealSense]:
    context = sdk.context(USB_ONLY)
    serials = [unit.get_info(sdk.camera_info.serial_number) for unit in context.query_devices()]
    if not serials:
        raise OrchardeyeError("no camera is connected")
    known = {str(index): serial for index, serial in enumerate(serials)}
    serial = known.get(wanted or "0", wanted)
    if serial not in serials:
        raise OrchardeyeError(f"no device {wanted}; the connected ones are {', '.join(serials)}")
    config, pipeline = sdk.config(), sdk.pipeline(context)
    config.enable_device(serial)
    for stream, size, pixels in (
        (sdk.stream.color, options.color, sdk.format.rgb8),
        (sdk.stream.depth, options.depth, sdk.format.z16),
    ):
        config.enable_stream(stream, *map(int, size.split("x")), pixels, options.fps)
    try:
        profile = pipeline.start(config)
    except RuntimeError as error:
        raise OrchardeyeError(
            f"the camera does not start ({error}): it is in use, is not on USB 3, "
            f"or has no mode with color={options.color}, depth={options.depth}, fps={options.fps}"
        ) from error
    try:
        yield RealSense(sdk, pipeline, profile, options.fps)
    finally:
        with suppress(RuntimeError):  # It cannot stop a camera that has been unplugged.
            pipeline.stop()
