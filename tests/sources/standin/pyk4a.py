"""Stands in for pyk4a 1.5: replays frames at a camera's pace, with the real one's habits.

As there, seven captures are queued and the oldest comes first, errors have no message, and a
stream that failed stays failed. The first infrared pixels hold the true time of the capture.
"""

import math
import os
import sys
import time
from dataclasses import dataclass
from enum import IntEnum
from types import SimpleNamespace

import numpy as np

FPS = IntEnum("FPS", "FPS_5 FPS_15 FPS_30", start=0)
ImageFormat = IntEnum("ImageFormat", "COLOR_MJPG COLOR_NV12 COLOR_YUY2 COLOR_BGRA32", start=0)
DepthMode = IntEnum("DepthMode", "NFOV_2X2BINNED NFOV_UNBINNED WFOV_2X2BINNED WFOV_UNBINNED")
ColorResolution = IntEnum(
    "ColorResolution", "RES_720P RES_1080P RES_1440P RES_1536P RES_2160P RES_3072P"
)
QUEUED = 7


class K4AException(Exception):
    pass


class K4ATimeoutException(K4AException):
    pass


@dataclass
class Config:
    color_resolution: ColorResolution = ColorResolution.RES_720P
    color_format: ImageFormat = ImageFormat.COLOR_BGRA32
    depth_mode: DepthMode = DepthMode.NFOV_UNBINNED
    camera_fps: FPS = FPS.FPS_30
    synchronized_images_only: bool = True


@dataclass
class Unit:
    """One camera. Set `fault` from any thread: to unplugged, stalled, frozen, late, torn..."""

    calibration: str
    images: list[tuple[bytes, np.ndarray]]
    serial: str = "000123456712"
    speed: float = 1
    fault: str | None = None
    config: Config | None = None
    held: bool = False
    last: SimpleNamespace | None = None


UNITS: list[Unit] = []


def true_time(frame):
    """When the stand-in really captured this frame, on `time.monotonic`."""
    return float(frame.ir[0, :4].copy().view(float)[0])


def _plugged():
    return [unit for unit in UNITS if unit.fault != "unplugged"]


def connected_device_count():
    return len(_plugged())


class PyK4A:
    def __init__(self, config=None, device_id=0, thread_safe=True):
        assert not thread_safe, "waiting would hold the GIL"
        self._config, self._index = config or Config(), device_id
        self.opened = self.is_running = self._failed = False

    def open(self):
        if self.opened or self._index >= len(_plugged()) or _plugged()[self._index].held:
            raise K4AException
        self._unit = unit = _plugged()[self._index]
        self.serial, self.calibration_raw = unit.serial, unit.calibration
        self.opened = unit.held = True

    def start(self):
        if not self.opened:
            self.open()
        if self._unit.fault == "no depth engine":
            raise K4AException
        assert self._config.color_format == ImageFormat.COLOR_MJPG
        self._unit.config, self.is_running = self._config, True
        self._fps = int(self._config.camera_fps.name[4:])
        self._started, self._slot = time.monotonic(), 0

    def stop(self):
        assert self.opened, "the real library would crash"
        self.is_running = False
        self.close()

    def close(self):
        if not self.opened:
            raise K4AException
        self.opened = self._unit.held = False
        if "STANDIN_RECORDING" in os.environ:
            print("stand-in: released", file=sys.stderr)

    def get_capture(self, timeout=-1):
        assert isinstance(timeout, int) and timeout >= 0
        unit, period = self._unit, 1 / self._fps / self._unit.speed
        while unit.fault == "hung":
            time.sleep(0.01)
        self._failed |= unit.fault == "unplugged"
        if self._failed or not self.is_running:
            raise K4AException
        newest = math.floor((time.monotonic() - self._started) / period)
        slot = max(self._slot + 1, newest - QUEUED + 1)
        captured_at = self._started + slot * period
        wait = captured_at - time.monotonic()
        if unit.fault == "stalled" or wait > timeout / 1000:
            time.sleep(timeout / 1000)
            if unit.fault == "stalled":
                self._slot = math.floor((time.monotonic() - self._started) / period)
            raise K4ATimeoutException
        time.sleep(max(0, wait))
        self._slot = slot
        if unit.fault != "frozen" or unit.last is None:
            unit.last = self._capture(slot, captured_at - 2 * (unit.fault == "late"))
        return unit.last

    def _capture(self, slot, captured_at):
        fault = self._unit.fault
        jpeg, depth = self._unit.images[slot % len(self._unit.images)]
        ir = np.zeros_like(depth)
        ir[0, :4] = np.array([captured_at]).view(np.uint16)
        return SimpleNamespace(
            color=np.frombuffer(jpeg[: len(jpeg) // 2] if fault == "torn" else jpeg, np.uint8),
            depth=None if fault == "no depth" else depth,
            ir=ir,
            color_timestamp_usec=round(slot * 1e6 / self._fps),
            color_system_timestamp_nsec=round(captured_at * 1e9),
            depth_system_timestamp_nsec=round(captured_at * 1e9),
        )


if recording := os.environ.get("STANDIN_RECORDING"):
    import av

    from orchardeye import open_source

    with av.open(recording) as container:
        calibration = container.streams.attachments[0].data.decode()
    UNITS.append(
        Unit(calibration, [(frame.color, frame.depth) for frame in open_source(recording)])
    )
