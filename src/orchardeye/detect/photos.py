"""Runs a detector over image files."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from orchardeye.annotations.recognition import has_scores
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture
from orchardeye.core.progress import Progress, silent
from orchardeye.core.reading import read_json
from orchardeye.core.writing import require_vacant
from orchardeye.detect.detector import Detector


def detect_files(
    detector: Detector,
    files: Sequence[Path],
    min_score: float | None = None,
    progress: Progress = silent,
) -> Iterator[tuple[Path, Picture, Detections]]:
    """Each file with what is in it, in order, working on one file for each core."""

    def search(file: Path) -> tuple[Path, Picture, Detections]:
        picture = Picture.of(file)
        return file, picture, detector(picture, min_score)

    cores = os.process_cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        for done, result in enumerate(pool.map(search, files, buffersize=2 * cores), 1):
            yield result
            progress("Detecting", done, len(files))


def picture_paths(files: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """A JPEG's path in a new folder for each file, keeping subfolders and namesakes apart."""
    require_vacant(folder)
    root = os.path.commonpath([file.parent.resolve() for file in files])
    paths = {file: folder / file.parent.resolve().relative_to(root) / file.name for file in files}
    return {
        file: path
        if path.suffix.lower() in (".jpg", ".jpeg")
        else path.with_name(f"{path.name}.jpg")
        for file, path in paths.items()
    }


def require_replaceable(out: Path) -> None:
    """Refuse to write detections over anything but earlier detections, such as a set's labels."""
    if out.is_dir():
        raise OrchardeyeError(f"{out}: is a folder; name a file")
    if not out.is_file() or not out.stat().st_size:
        return
    with suppress(OrchardeyeError):
        content = read_json(out)
        if isinstance(content, dict) and (content.get("annotations") == [] or has_scores(content)):
            return
    raise OrchardeyeError(
        f"{out}: exists and holds something other than detections; choose another name"
    )
