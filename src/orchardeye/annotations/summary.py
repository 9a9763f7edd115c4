"""What a data set holds, in numbers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset
from orchardeye.core import boxes


class Table(NamedTuple):
    """Text to be shown in columns; the first row is the header."""

    rows: list[list[str]]
    title: str = ""


def counts_by_split(dataset: Dataset) -> dict[str, dict[str, Any]]:
    """For each split, its images, those without objects, and its objects by class."""
    counts = {}
    for split in (*dataset.splits, None):
        if samples := dataset.subset(split).samples:
            classes = np.concatenate([sample.classes for sample in samples])
            objects = np.bincount(classes, minlength=len(dataset.names)).tolist()
            counts[split or ("unsplit" if dataset.splits else "all")] = {
                "images": len(samples),
                "backgrounds": sum(not len(sample.boxes) for sample in samples),
                "classes": dict(zip(dataset.names, objects, strict=True)),
            }
    return counts


def counts_table(counts: dict[str, dict[str, Any]]) -> Table:
    splits = list(counts.values())
    rows = [["", *counts]]
    for key, label in (("images", "Images"), ("backgrounds", "Images without objects")):
        rows.append([label, *(str(split[key]) for split in splits)])
    rows.append(["Objects", *(str(sum(split["classes"].values())) for split in splits)])
    for name in splits[0]["classes"] if splits else ():
        rows.append([f"  {name}", *(str(split["classes"][name]) for split in splits)])
    return Table(rows)


def spreads(dataset: Dataset) -> dict[str, dict[str, float]]:
    """The least, middle and greatest of image sizes, box sizes and objects per image."""
    image_sizes = np.array([sample.size for sample in dataset.samples]).reshape(-1, 2)
    sides = boxes.sizes(np.concatenate([np.zeros((0, 4)), *(s.boxes for s in dataset.samples)]))
    measures = {
        "objects_per_image": np.array([len(sample.boxes) for sample in dataset.samples]),
        "box_width_px": sides[:, 0],
        "box_height_px": sides[:, 1],
        "image_width_px": image_sizes[:, 0],
        "image_height_px": image_sizes[:, 1],
    }
    return {name: _spread(values) for name, values in measures.items() if len(values)}


def _spread(values: NDArray) -> dict[str, float]:
    levels = np.percentile(values, [0, 5, 50, 95, 100]).round(1).tolist()
    return dict(zip(("min", "5%", "median", "95%", "max"), levels, strict=True))


def spreads_table(measures: dict[str, dict[str, float]]) -> Table:
    rows = [["", *next(iter(measures.values()), {})]]
    for name, spread in measures.items():
        label = name.replace("_px", ", px").replace("_", " ").capitalize()
        rows.append([label, *(f"{value:g}" for value in spread.values())])
    return Table(rows)
