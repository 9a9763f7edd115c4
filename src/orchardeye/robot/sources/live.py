"""A camera in real time: always the newest frame, and never a stale one."""

import atexit
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from threading import Condition, Event, Thread
from typing import NamedTuple, Protocol

from numpy.typing import NDArray
from pydantic import BaseModel, Field

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture
from orchardeye.robot.camera import Camera
from orchardeye.robot.frame import Frame
from orchardeye.robot.naming import naming
from orchardeye.robot.sources.base import Source

log = logging.getLogger(__name__)

MAX_AGE_S = 0.25
"""An older frame is never handed out."""
_POLL_S = 0.25
_CLOSE_WAIT_S = 3.0


class LiveOptions(BaseModel, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    device: str | None = None
    fps: int = Field(30, gt=0)
    stall_s: float = Field(2.0, gt=0)
    """The camera is opened afresh after this long without a good frame."""
    timeout_s: float = Field(8.0, gt=0, le=86_400)
    """Waiting this long for a frame is an error."""
    latency_s: float = Field(0.0, ge=0, lt=MAX_AGE_S)
    """From the exposure to the driver's time stamp; taken off `time_s`."""


class Capture(NamedTuple):
    color: Picture | NDArray
    depth: NDArray
    ir: NDArray | None
    captured_at: float
    """On `time.monotonic`."""
    device_s: float
    """On the camera's own clock, whose gaps show lost captures."""


class Device(Protocol):
    """An open, streaming camera. All calls come from one thread."""

    serial: str
    camera: Camera

    def read(self, timeout_s: float) -> Capture | None:
        """The next capture, or None if no whole one came. Raises if the camera is gone."""


type Connect = Callable[[str | None], AbstractContextManager[Device]]
"""Opens the device that the user chose, or the one with a serial number."""


class LiveSource(Source):
    """Reads on a thread of its own, and reconnects to the same camera when that fails."""

    live = True

    def __init__(self, name: str, connect: Connect, options: LiveOptions):
        self._name, self._connect, self._options = name, connect, options
        self._changed, self._closed = Condition(), Event()
        self._newest: tuple[Capture, Camera] | None = None
        self._last_at = 0.0
        self._delivered = 0
        self._trouble: Exception | None = None
        self.serial: str | None = None
        self.reconnections = 0
        # A daemon, because a driver that hangs must not keep the program from ending.
        self._reader = Thread(target=self._keep_reading, name="orchardeye-camera", daemon=True)
        atexit.register(self.close)
        self._reader.start()
        try:
            self._await_connection()
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Frame]:
        while frame := self._next():
            yield frame

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._changed:
            self._closed.set()
            self._changed.notify_all()
        self._reader.join(_CLOSE_WAIT_S)

    def _await_connection(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.serial or self._trouble, self._options.timeout_s)
            if self.serial is None:
                cause = self._trouble or "the camera does not answer"
                raise OrchardeyeError(
                    f"{self._name}: {cause}; `orchardeye doctor` checks the setup"
                ) from self._trouble

    def _next(self) -> Frame | None:
        def ready() -> bool:
            fresh = self._newest and time.monotonic() - self._newest[0].captured_at < MAX_AGE_S
            return bool(fresh) or self._closed.is_set()

        with self._changed:
            if not self._changed.wait_for(ready, self._options.timeout_s):
                raise OrchardeyeError(
                    f"{self._name}: no fresh frame for {self._options.timeout_s:g} s: "
                    f"{self._trouble or 'the driver has hung'}; check the cable and the power"
                )
            if self._closed.is_set() or self._newest is None:
                return None
            ((color, depth, ir, captured_at, _), camera), self._newest = self._newest, None
            name, dropped = f"{self._delivered:06d}", self.dropped
            self._delivered += 1
        with naming(self._name):
            return Frame(color, depth, camera, captured_at, ir, None, name, captured_at, dropped)

    def _keep_reading(self) -> None:
        while not self._closed.is_set():
            try:
                with self._connect(self.serial or self._options.device) as device:
                    with self._changed:
                        self.reconnections += self.serial is not None
                        self.serial = device.serial
                        self._changed.notify_all()
                    self._read_until_stalled(device)
            except Exception as error:  # Drivers raise what they like; the consumer is told.
                with self._changed:
                    if self.serial and self._trouble is None:
                        log.warning("%s: %s; reconnecting", self._name, error)
                    self._trouble = error
                    self._changed.notify_all()
                if self.serial is None:
                    return
                self._closed.wait(min(_POLL_S, self._options.stall_s))

    def _read_until_stalled(self, device: Device) -> None:
        stall_s, latency_s = self._options.stall_s, self._options.latency_s
        device_s, waited_s = None, 0.0
        while not self._closed.is_set():
            asked_at = time.monotonic()
            capture = device.read(min(_POLL_S, stall_s))
            now = time.monotonic()
            # Capped, so that a pause of this process is not blamed on the camera.
            waited_s += min(now - asked_at, _POLL_S)
            if capture is None or capture.device_s == device_s:
                fault = "the camera has stopped sending whole frames"
            elif (age_s := now - capture.captured_at + latency_s) > MAX_AGE_S:
                fault = f"frames arrive {age_s:.1f} s late"
            else:
                self._offer(capture._replace(captured_at=now - age_s), device.camera, device_s)
                device_s, waited_s = capture.device_s, 0.0
                continue
            if waited_s > stall_s:
                raise OrchardeyeError(fault)

    def _offer(self, capture: Capture, camera: Camera, last_device_s: float | None) -> None:
        with self._changed:
            if self._trouble:
                log.info("%s: streaming again", self._name)
            if self._delivered:
                gap_s = capture.captured_at - self._last_at
                if last_device_s is not None and 0 < capture.device_s - last_device_s < gap_s + 1:
                    gap_s = capture.device_s - last_device_s  # Steadier, but it can be reset.
                self.dropped += max(0, round(gap_s * self._options.fps) - 1) + bool(self._newest)
            self._newest, self._last_at = (capture, camera), capture.captured_at
            self._trouble = None
            self._changed.notify_all()
