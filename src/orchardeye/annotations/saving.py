"""Writing a data set, images and all, as a new folder."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.formats import coco_writer, output, voc_writer, yolo_writer
from orchardeye.annotations.problems import listed
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.core.writing import new_folder, require_vacant

log = logging.getLogger(__name__)

WRITERS = {"coco": coco_writer.write, "voc": voc_writer.write, "yolo": yolo_writer.write}


def save_dataset(
    dataset: Dataset, folder: str | Path, format: str, progress: Progress = silent
) -> dict[str, int]:
    """Write the folder whole or not at all. Logs, and returns, counts of what it cannot hold."""
    if format not in WRITERS:
        raise OrchardeyeError(f"cannot write {format!r}; choose one of {listed(WRITERS)}")
    losses: output.Losses = Counter()
    if format != "coco":
        ids = enumerate(dataset.categories, 1)
        losses["category ids left out"] += sum(identity != usual for usual, identity in ids)
        holders = (dataset.attributes, *dataset.class_attributes.values())
        losses.update(f"`{key}` fields left out" for fields in holders for key in fields)
    placed = output.place_images(dataset, losses)
    with new_folder(Path(folder)) as root:
        WRITERS[format](dataset, placed, root, losses, progress)
        output.make_folders(placed, root, "images")
        output.make_folders([item for item in placed if item.sample.ir_path], root, "ir")
        for item in tracked(placed, "Copying images", progress):
            output.copy_image(item, root, losses)
    for loss, count in (+losses).items():
        log.warning("%s: %s: %d", format.upper(), loss, count)
    return dict(+losses)


def without_outlines(dataset: Dataset) -> Dataset:
    samples = [replace(sample, outlines=(), stated_areas=None) for sample in dataset.samples]
    return replace(dataset, samples=samples)


def require_apart(source: Path, target: Path) -> None:
    """Refuse, before any work, a result folder that is in use or would become part of its input."""
    require_vacant(target)
    if source.is_dir() and target.resolve().is_relative_to(source.resolve()):
        raise OrchardeyeError(f"{target}: lies inside {source}; choose a folder outside it")
