"""Working on neighbouring frames at once, without letting old ones pile up."""

import atexit
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Lock, Thread

from orchardeye.core.errors import OrchardeyeError
from orchardeye.robot.frame import Frame

BRISK_S = 0.025
"""Frames are read ahead only for a consumer that came back within this time."""
FRESH_S = 0.08
"""After a longer pause, live frames older than this are skipped."""
MAX_DAMAGED_IN_A_ROW = 10
STOP_WAIT_S = 1.0

log = logging.getLogger(__name__)


def process_in_order[T](
    work: Callable[[Frame, int], T], frames: Iterable[Frame], threads: int
) -> Generator[tuple[Frame, T, int]]:
    """Yield each frame with its result, and how many frames have been skipped so far.

    `work` gets each frame and its number. Only live frames are ever skipped: damaged ones, and
    those that aged during a pause.
    """
    workers = _Workers(work, frames, threads)
    ahead, skipped, damaged = 0, 0, 0
    fresh_after: float | None = None
    try:
        while (taken := workers.take(ahead)) is not None:
            frame, result = taken
            if frame.captured_at is not None:
                if isinstance(result, OrchardeyeError) and damaged < MAX_DAMAGED_IN_A_ROW:
                    log.warning("skipped a frame: %s", result)
                    skipped, damaged = skipped + 1, damaged + 1
                    continue
                # The first frame also waits while models and kernels load.
                fresh_after = fresh_after or time.monotonic() - FRESH_S
                if frame.captured_at < fresh_after and not isinstance(result, Exception):
                    skipped += 1
                    continue
            if isinstance(result, Exception):
                raise result
            damaged, left_at = 0, time.monotonic()
            yield frame, result, skipped
            pause = time.monotonic() - left_at
            ahead = threads if pause < BRISK_S else 0
            fresh_after = left_at + pause - FRESH_S if pause > FRESH_S else -math.inf
    finally:
        workers.stop()


class _Workers[T]:
    """Threads that each take the next frame only when they are free and a result is wanted."""

    def __init__(self, work: Callable[[Frame, int], T], frames: Iterable[Frame], count: int):
        self._work, self._frames = work, enumerate(frames)
        self._pending: deque[Future[tuple[Frame, T | Exception] | None]] = deque()
        self._wanted: SimpleQueue[Future | None] = SimpleQueue()
        self._reading, self._ended = Lock(), False
        # Daemons, because the user's iterator may block for ever.
        self._threads = [
            Thread(target=self._run, name="orchardeye-stream", daemon=True) for _ in range(count)
        ]
        for thread in self._threads:
            thread.start()
        atexit.register(self.stop)

    def take(self, ahead: int) -> tuple[Frame, T | Exception] | None:
        """The next frame and its result, or None at the end. Starts `ahead` more meanwhile."""
        while len(self._pending) <= ahead:
            self._pending.append(Future())
            self._wanted.put(self._pending[-1])
        return self._pending.popleft().result()

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self._ended = True
        deadline = time.monotonic() + STOP_WAIT_S
        for _ in self._threads:
            self._wanted.put(None)
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _run(self) -> None:
        while taken := self._read():
            future, frame, number = taken
            try:
                future.set_result((frame, self._work(frame, number)))
            except Exception as error:
                future.set_result((frame, error))

    def _read(self) -> tuple[Future, Frame, int] | None:
        with self._reading:
            future = self._wanted.get()
            if future is None or self._ended:
                return None
            try:
                number, frame = next(self._frames)
                if not isinstance(frame, Frame):
                    raise OrchardeyeError(f"expected a Frame, got a {type(frame).__name__}")
                return None if self._ended else (future, frame, number)
            except StopIteration:
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)
            self._ended = True
            self._wanted.put(None)
            return None
