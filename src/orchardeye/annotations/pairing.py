"""Pairing predictions, from a whole COCO file or a list of results, with labelled images."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from orchardeye.annotations.dataset import Dataset, Sample, Source
from orchardeye.annotations.fitting import header_of, in_image_frame
from orchardeye.annotations.formats import coco_file
from orchardeye.annotations.formats.coco_file import Objects, plain_id, rows_of
from orchardeye.annotations.layout import folded, stem_of
from orchardeye.annotations.parsing import collector_paused
from orchardeye.annotations.predictions import detections_by_image, is_whole, read_whole
from orchardeye.annotations.problems import Problems, listed
from orchardeye.annotations.traced import TracedDetections
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Header, Size
from orchardeye.core.reading import read_json

log = logging.getLogger(__name__)


@collector_paused()
def read_predictions(
    path: str | Path, dataset: Dataset, whole: Dataset | None = None, agnostic: bool = False
) -> list[Detections]:
    """One `Detections` for each of the data set's samples, from either kind of file.

    `whole` is the set that `dataset` is a split of: predictions for its other images are skipped.
    """
    file = Path(path)
    content = read_json(file)
    if is_whole(content):
        stated, found = _paired_by_name(*read_whole(content, file), dataset, whole or dataset, file)
    else:
        rows = rows_of(content, "annotations", file)
        stated, found = _read_results(rows, file, dataset, agnostic)
    problems = Problems()
    fitted = [
        _in_frame_of(truth, size, detections, file, problems)
        for truth, size, detections in zip(dataset.samples, stated, found, strict=True)
    ]
    problems.announce()
    return fitted


def _paired_by_name(
    images: list[Sample],
    found: list[TracedDetections],
    dataset: Dataset,
    whole: Dataset,
    file: Path,
) -> tuple[list[Size], list[TracedDetections]]:
    by_stem = defaultdict(list)
    for sample in whole.samples:
        by_stem[folded(stem_of(sample.path.name))].append(sample)
    wanted = set(dataset.samples)
    paired: dict[Sample, tuple[Size, TracedDetections]] = {}
    strays = []
    for image, detections in zip(images, found, strict=True):
        namesakes = by_stem.get(folded(stem_of(image.path.name)), [])
        if len(namesakes) > 1:
            parts = image.path.parts
            namesakes = [
                one for one in namesakes if one.path.parts[-len(parts) :] == parts
            ] or namesakes
        if not namesakes and len(detections):
            strays.append(f"{image.path} (id {image.source and image.source.image_id})")
        meant = [sample for sample in namesakes if sample in wanted]
        if len({sample.path for sample in meant}) > 1 or any(one in paired for one in meant):
            raise OrchardeyeError(f"{file}: {image.path} does not name one image alone")
        paired |= dict.fromkeys(meant, (image.size, detections))
    if strays:
        raise OrchardeyeError(
            f"{file}: has predictions for images that the labels lack: {listed(strays, 20)}"
        )
    if images and not paired:
        raise OrchardeyeError(
            f"{file}: has none of the images being scored; choose another --split"
        )
    if absent := [sample.path.name for sample in dataset.samples if sample not in paired]:
        log.warning(
            "%s: nothing counts as found in images that it lacks: %s", file, listed(absent, 3)
        )
    nothing = ((0, 0), TracedDetections.empty(()))
    sizes, detections_by_sample = zip(
        *(paired.get(one, nothing) for one in dataset.samples), strict=True
    )
    return list(sizes), list(detections_by_sample)


def _read_results(
    rows: list[dict[str, Any]], file: Path, dataset: Dataset, agnostic: bool
) -> tuple[list[Size], list[TracedDetections]]:
    """Results name images and classes by the ids of the COCO file; failing one, images by stem."""
    sources = [sample.source for sample in dataset.samples]
    if all(source and source.image_id is not None for source in sources):
        ids = [source.image_id for source in sources if source]
        sizes = [source.size for source in sources if source]
        known_as = f"the images of {listed(dict.fromkeys(s.file for s in sources if s))}"
    else:
        ids = [plain_id(sample.path.stem) for sample in dataset.samples]
        sizes = [sample.size for sample in dataset.samples]
        known_as = "the images' stems, which stand for ids where the labels are not COCO"
    if len(set(ids)) < len(ids):
        raise OrchardeyeError(
            f"{file}: ids cannot tell apart {known_as}; choose one --split or file"
        )
    objects = Objects(rows, file, Problems(), "results")
    image = objects.indices("image_id", {key: n for n, key in enumerate(ids)}, known_as)

    used = coco_file.distinct_ids(rows, "category_id")
    categories = dict((sources[0] and sources[0].categories) or {})
    if not categories:
        first = 0 if 0 in used else 1
        categories = dict(enumerate(dataset.names, first))
        if len(categories) > 1 and not agnostic:
            log.warning(
                "%s: taking category_id %d for %r, and so on.", file, first, dataset.names[0]
            )
    if agnostic or (len(used) == 1 and len(dataset.names) == 1):
        categories = {key: categories.get(key, f"category {key}") for key in sorted(used, key=str)}
    return sizes, detections_by_image(objects, image, sizes, categories)


def _in_frame_of(
    truth: Sample, size: Size, found: TracedDetections, file: Path, problems: Problems
) -> Detections:
    """Predictions made on a resized or unturned image, carried into the labels' pixels."""
    if size == truth.size or not all(size) or not all(truth.size) or not len(found):
        return found
    outlines = () if found.outlines is None else found.outlines.tolist()
    sample = Sample(
        truth.path, size, found.boxes, found.classes, outlines=outlines, source=Source(file)
    )
    has_image = truth.is_embedded or truth.path.is_file()
    header = header_of(truth) if has_image else Header("", truth.size, 1)
    moved = in_image_frame(sample, header, problems)
    column = np.fromiter(moved.outlines, object, len(found)) if outlines else None
    return replace(found, boxes=moved.boxes, outlines=column)
