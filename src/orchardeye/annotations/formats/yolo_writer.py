"""Writing YOLO, in the layout that Ultralytics trains on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray

from orchardeye.annotations import outlines
from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.formats.output import (
    UNSPLIT,
    Losses,
    Placed,
    make_folders,
    note_unwritten,
)
from orchardeye.core import boxes
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, tracked

_SAME_PX = 0.01


def write(
    dataset: Dataset, placed: list[Placed], root: Path, losses: Losses, progress: Progress
) -> None:
    make_folders(placed, root, "labels")
    folders = dict.fromkeys(item.folder for item in placed)
    config = {folder or UNSPLIT: f"images/{folder}".rstrip("/") for folder in folders}
    text = yaml.safe_dump(
        {**config, "names": dict(enumerate(dataset.names))}, allow_unicode=True, sort_keys=False
    )
    (root / "data.yaml").write_text(text, "utf-8")
    for item in tracked(placed, "Writing", progress):
        sample = item.sample
        if not all(sample.size):
            raise OrchardeyeError(f"{sample.path}: YOLO needs its size, which nothing states")
        note_unwritten(sample, frozenset(), losses)
        if sample.crowd.any():
            losses["crowds left out"] += int(sample.crowd.sum())
            sample = sample.select(~sample.crowd)
        # Ultralytics takes every line for a polygon in a file that has one.
        rows = _polygon_rows(sample, losses) if any(sample.outlines) else _box_rows(sample)
        lines = [
            f"{index}{' %.8f' * len(row) % tuple(row)}\n"
            for index, row in zip(sample.classes.tolist(), rows, strict=True)
        ]
        item.path(root, "labels", ".txt").write_bytes("".join(lines).encode())


def _box_rows(sample: Sample) -> list[list[float]]:
    shares = sample.boxes.astype(float) / (sample.size * 2)
    return np.concatenate([boxes.centers(shares), boxes.sizes(shares)], axis=1).tolist()


def _polygon_rows(sample: Sample, losses: Losses) -> Iterator[list[float]]:
    for outline, box in zip(sample.outlines, sample.boxes, strict=True):
        parts = outlines.to_polygons(outline) if outline else []
        losses["RLE masks traced as polygons, without their holes"] += isinstance(outline, dict)
        losses["outlines of several parts joined into one polygon"] += len(parts) > 1
        losses["boxes among outlines written as four-cornered polygons"] += not parts
        polygon = _joined(parts or [outlines.rectangle(box)]).clip(0, sample.size)
        moved = np.abs(outlines.bounds([polygon]) - box).max() > _SAME_PX
        losses["boxes replaced by their outlines' bounds (--boxes keeps the boxes)"] += int(moved)
        yield (polygon / sample.size).ravel().tolist()


def _joined(parts: list[NDArray]) -> NDArray:
    """One polygon that visits each part in turn and returns the same way, so adding no area."""
    if len(parts) == 1:
        return parts[0]
    loops = [parts[0]]
    for part in parts[1:]:
        nearest = np.linalg.norm(part - loops[-1][0], axis=1).argmin()
        loops.append(np.roll(part, -nearest, axis=0))
    outward = [points for loop in loops for points in (loop, loop[:1])]
    return np.concatenate(outward + [loop[:1] for loop in loops[-2:0:-1]])
