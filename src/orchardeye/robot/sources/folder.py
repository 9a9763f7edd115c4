"""An RGB-D folder: a calibration, `color/`, `depth/`, and perhaps `ir/` and `frames.csv`."""

import logging
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture, is_image
from orchardeye.robot.camera import Camera
from orchardeye.robot.frame import Frame
from orchardeye.robot.naming import naming
from orchardeye.robot.sources.base import Source
from orchardeye.robot.sources.depth_png import read_depth
from orchardeye.robot.sources.frames_csv import Entry, read_frames_csv

log = logging.getLogger(__name__)

_READ_AHEAD = 2


class FolderSource(Source):
    def __init__(self, folder: Path):
        parts = {path.name.lower(): path for path in _listing(folder)}
        calibration = parts.get("camera.json") or parts.get("calibration.json")
        if calibration is None:
            raise OrchardeyeError(
                f"{folder}: not an RGB-D folder: it has no camera.json or calibration.json"
            )
        self.camera = Camera.load(calibration)
        self._color = _images(parts.get("color") or parts.get("colour", folder / "color"))
        self._depth = _images(parts.get("depth", folder / "depth"))
        self._ir = _images(parts["ir"]) if "ir" in parts else {}
        stems = self._color.keys() | self._depth.keys()
        if "frames.csv" in parts:
            entries = read_frames_csv(parts["frames.csv"], stems)
        else:
            entries = [Entry(stem) for stem in sorted(stems, key=_natural_order)]
        whole = self._color.keys() & self._depth.keys()
        self._entries = [entry for entry in entries if entry.stem in whole]
        self.count = len(self._entries)
        self._report_skipped(folder, stems, {entry.stem for entry in entries})

    def __iter__(self) -> Iterator[Frame]:
        with ThreadPoolExecutor(_READ_AHEAD, "orchardeye-folder") as readers:
            yield from readers.map(self._read, self._entries, buffersize=_READ_AHEAD)

    def _read(self, entry: Entry) -> Frame:
        stem, time_s, pose = entry
        picture, depth = Picture.of(self._color[stem]), read_depth(self._depth[stem])
        if picture.is_torn:
            raise OrchardeyeError(f"{picture.origin}: the image is damaged or incomplete")
        ir = partial(read_depth, self._ir[stem]) if stem in self._ir else None
        with naming(f"{self._color[stem]} and {self._depth[stem]}"):
            return Frame(picture, depth, self.camera, time_s, ir, pose, stem, dropped=self.dropped)

    def _report_skipped(self, folder: Path, stems: set[str], listed: set[str]) -> None:
        skipped = sorted((stems | listed) - {entry.stem for entry in self._entries})
        self.dropped = len(skipped)
        needs = {"image in color/": self._color, "image in depth/": self._depth}
        causes = [
            f"{stem} has no "
            + next((what for what, has in needs.items() if stem not in has), "row in frames.csv")
            for stem in skipped[:3]
        ]
        if not self._entries:
            raise OrchardeyeError(f"{folder}: no whole frame: {'; '.join(causes) or 'no images'}")
        if skipped:
            log.warning(
                "%s: skipping %d of its frames: %s", folder, len(skipped), "; ".join(causes)
            )


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise OrchardeyeError(f"{folder}: {error.strerror}") from error


def _images(folder: Path) -> dict[str, Path]:
    images: dict[str, Path] = {}
    for path in filter(is_image, _listing(folder)):
        if (other := images.setdefault(path.stem, path)) is not path:
            raise OrchardeyeError(f"{folder}: {other.name} and {path.name} are the same frame")
    return images


def _natural_order(stem: str) -> tuple[list[str], str]:
    return [part.zfill(32) if part.isdigit() else part for part in re.split(r"(\d+)", stem)], stem
