"""Writing COCO files."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.formats.coco_file import OBJECT_FIELDS
from orchardeye.annotations.formats.output import DECIMALS, Losses, Placed
from orchardeye.annotations.layout import as_text
from orchardeye.annotations.outlines import Outline
from orchardeye.core.boxes import to_xywh
from orchardeye.core.progress import Progress, silent, tracked

_encode = json.JSONEncoder(separators=(",", ":")).encode


def write(
    dataset: Dataset, placed: list[Placed], root: Path, losses: Losses, progress: Progress
) -> None:
    (root / "annotations").mkdir()
    for folder in dict.fromkeys(item.folder for item in placed):
        own = [item for item in placed if item.folder == folder]
        part = replace(dataset, samples=[item.sample for item in own])
        file = root / "annotations" / (f"instances_{folder}.json" if folder else "instances.json")
        file.write_text(document(part, [item.name for item in own], progress), "utf-8")


def document(dataset: Dataset, file_names: Sequence[str], progress: Progress = silent) -> str:
    """A whole COCO file, as text."""
    samples, categories = dataset.samples, dataset.categories
    ids = [sample.source.image_id if sample.source else None for sample in samples]
    if None in ids or len(set(ids)) < len(ids):
        ids = list(range(1, len(ids) + 1))
    category_ids = np.array(list(categories), int)
    images = [
        {"id": identity, "file_name": as_text(name)}
        | {"width": int(sample.size[0]), "height": int(sample.size[1])}
        | dict((sample.source and sample.source.attributes) or {})
        for sample, identity, name in zip(samples, ids, file_names, strict=True)
    ]
    classes = [
        {"id": identity, "name": name, **dataset.class_attributes.get(name, {})}
        for identity, name in categories.items()
    ]
    # Some releases of pycocotools need `info` to load results.
    head = _encode({"info": {}, **dataset.attributes, "images": images, "categories": classes})
    numbers = count(1)  # pycocotools takes the id 0 for "unmatched".
    # An image at a time, since as text its objects take a tenth of the memory.
    parts = [
        _encode(list(_annotations(sample, identity, category_ids, numbers)))[1:-1]
        for sample, identity in zip(tracked(samples, "Writing", progress), ids, strict=True)
    ]
    return f'{head[:-1]},"annotations":[{",".join(filter(None, parts))}]}}'


def _annotations(
    sample: Sample, image_id: object, category_ids: NDArray, numbers: Iterator[int]
) -> Iterator[dict[str, Any]]:
    columns = zip(
        category_ids[sample.classes].tolist(),
        to_xywh(sample.boxes.astype(float).round(DECIMALS)).round(DECIMALS).tolist(),
        sample.areas.astype(float).round(DECIMALS).tolist(),
        sample.crowd.tolist(),
        strict=True,
    )
    for row, (category, box, area, crowd) in enumerate(columns):
        annotation: dict[str, Any] = {
            "id": next(numbers),
            "image_id": image_id,
            "category_id": category,
            "bbox": box,
            "area": area,
            "iscrowd": int(crowd),
        }
        if sample.scores is not None:
            annotation["score"] = round(float(sample.scores[row]), 7)
        if outline := sample.outlines[row]:
            annotation["segmentation"] = _segmentation(outline)
        for key, value in sample.attributes[row].items():
            annotation[f"flag_{key}" if key in OBJECT_FIELDS else key] = value
        yield annotation


def _segmentation(outline: Outline) -> Any:
    if isinstance(outline, dict):
        return {"size": outline["size"], "counts": outline["counts"].decode()}
    return [polygon.astype(float).round(DECIMALS).ravel().tolist() for polygon in outline]
