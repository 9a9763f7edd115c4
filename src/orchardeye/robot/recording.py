"""Writing frames as an RGB-D folder that is usable at every moment."""

import csv
import io
import os
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture, encode
from orchardeye.core.writing import require_vacant, write_bytes
from orchardeye.robot.frame import Frame
from orchardeye.robot.rigid import to_position_and_quaternion
from orchardeye.robot.sources.frames_csv import POSE_COLUMNS, TIME_COLUMNS

_ENCODERS = 3
_BACKLOG = 8


class Recorder:
    """Adds frames to a new folder without loss. A frame counts once its row is in `frames.csv`."""

    def __init__(self, folder: str | os.PathLike[str]):
        self.folder = Path(folder)
        require_vacant(self.folder)
        self.count = 0
        """Frames that are safely written."""
        self._first: Frame | None = None
        self._stems: set[str] = set()

    def record(self, frames: Iterable[Frame]) -> None:
        """Write until `frames` ends or raises; what was taken by then is still written."""
        pending: deque[Future] = deque()
        with ThreadPoolExecutor(_ENCODERS, "orchardeye-record") as pool:
            for frame in frames:
                previous = pending[-1] if pending else None
                pending.append(pool.submit(self._write, frame, self._admit(frame), previous))
                while pending and (pending[0].done() or len(pending) > _BACKLOG):
                    pending.popleft().result()
        for future in pending:
            future.result()

    def _admit(self, frame: Frame) -> str:
        """The frame's stem, if the folder can hold the frame."""
        stem = frame.name or f"{len(self._stems):06d}"
        if stem in self._stems or stem.startswith(".") or Path(stem).name != stem:
            raise OrchardeyeError(f"{self.folder}: {stem!r} is no file name, or is taken")
        if self._first is None:
            self._first = frame
            frame.camera.save(self.folder / "camera.json")
            if columns := _columns(frame):
                write_bytes(self.folder / "frames.csv", _line(columns))
        elif _layout(frame) != _layout(self._first):
            raise OrchardeyeError(
                f"{self.folder}: frame {stem} differs from the first in its calibration, "
                "or in whether it has a time and a pose"
            )
        self._stems.add(stem)
        return stem

    def _write(self, frame: Frame, stem: str, previous: Future | None) -> None:
        files = {f"depth/{stem}.png": encode(frame.depth, ".png")}
        if frame.ir is not None:
            files[f"ir/{stem}.png"] = encode(frame.ir, ".png")
        suffix, content = _lossless(frame.picture)
        files[f"color/{stem}{suffix}"] = content
        if previous:
            previous.result()  # Keeps the order, and stops at the first failure.
        try:
            for name, content in files.items():
                write_bytes(self.folder / name, content)
            if _columns(frame):
                pose = [] if frame.pose is None else to_position_and_quaternion(frame.pose)
                _append(self.folder / "frames.csv", _line([stem, frame.time_s, *pose]))
        except OrchardeyeError as error:
            for name in files:
                (self.folder / name).unlink(missing_ok=True)
            raise OrchardeyeError(f"{error}; the first {self.count} frames are usable") from error
        self.count += 1


def _layout(frame: Frame) -> tuple:
    return frame.camera, frame.time_s is None, frame.pose is None


def _columns(frame: Frame) -> tuple[str, ...]:
    if frame.pose is not None:
        return TIME_COLUMNS + POSE_COLUMNS
    return () if frame.time_s is None else TIME_COLUMNS


def _lossless(picture: Picture) -> tuple[str, bytes]:
    if picture.encoded and picture.is_jpeg:
        return ".jpg", picture.encoded
    return ".png", encode(picture.rgb, ".png")


def _line(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue().encode()


def _append(path: Path, line: bytes) -> None:
    """Add the whole line or none of it: half a number would still read as a number."""
    try:
        with path.open("ab", buffering=0) as file:
            end = file.tell()
            if file.write(line) < len(line):
                file.truncate(end)
                raise OrchardeyeError(f"{path}: cannot write: the disk is full")
    except OSError as error:
        raise OrchardeyeError(f"{path}: cannot write: {error.strerror}") from error
