"""Detections in COCO files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.formats import coco_file, coco_writer
from orchardeye.annotations.formats.coco_file import Objects, rows_of
from orchardeye.annotations.layout import stem_of
from orchardeye.annotations.outlines import to_grid
from orchardeye.annotations.problems import Problems, listed
from orchardeye.annotations.traced import TracedDetections, has_masks, rles_of
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Size
from orchardeye.core.reading import read_json
from orchardeye.core.writing import write_text


def write_detections(path: str | Path, found: Iterable[tuple[Path, Size, Detections]]) -> None:
    """Write a whole COCO file with scores, and masks as RLE, from `(image, size, detections)`."""
    names: dict[str, int] = {}
    samples = []
    for image, size, detections in found:
        table = np.array([names.setdefault(name, len(names)) for name in detections.names], int)
        sample = Sample(Path(image), size, detections.boxes, table[detections.classes])
        sample.scores = detections.scores
        if has_masks(detections):
            sample.outlines = rles_of(detections, size)
        samples.append(sample)
    file_names = [sample.path.name for sample in samples]
    if len({sample.path.stem for sample in samples}) < len(samples):
        paths = [sample.path.absolute() for sample in samples]
        root = os.path.commonpath(path.parent for path in paths)
        file_names = [path.relative_to(root).as_posix() for path in paths]
    write_text(Path(path), coco_writer.document(Dataset(tuple(names), samples), file_names))


class DetectionsByStem(Mapping[str, Detections]):
    """A whole COCO file's detections. An image's masks are made when it is asked for."""

    def __init__(self, found: dict[str, TracedDetections], sizes: dict[str, Size]):
        self._found = found
        self.sizes = sizes
        """The size that the file states for each image, or `(0, 0)`."""

    def __getitem__(self, stem: str) -> Detections:
        found = self._found[stem]
        if found.outlines is None or not len(found) or not all(found.outlines):
            return found
        return replace(
            found, masks=np.stack(list(map(to_grid, found.outlines, found.boxes, strict=True)))
        )

    def __contains__(self, stem: object) -> bool:
        return stem in self._found

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)


def read_detections(path: str | Path) -> DetectionsByStem:
    """Detections by image stem, exactly as the file has them; without scores, each scores 1."""
    file = Path(path)
    content = read_json(file)
    if not is_whole(content):
        raise OrchardeyeError(
            f"{file}: needs to be a whole COCO file, whose `images` name the frames"
        )
    images, found = read_whole(content, file)
    stems = [stem_of(image.path.name) for image in images]
    by_stem = dict(zip(stems, found, strict=True))
    if len(by_stem) < len(stems):
        twice = next(
            stem for stem, own in zip(stems, found, strict=True) if by_stem[stem] is not own
        )
        raise OrchardeyeError(f"{file}: several images have the stem {twice}")
    sizes = {stem: image.size for stem, image in zip(stems, images, strict=True)}
    return DetectionsByStem(by_stem, sizes)


def is_whole(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content


def read_whole(content: Any, file: Path) -> tuple[list[Sample], list[TracedDetections]]:
    categories = coco_file.read_categories(content, file)
    images = coco_file.read_images(content, file, categories)
    objects = Objects(rows_of(content, "annotations", file), file, Problems())
    image = objects.indices("image_id", {key: n for n, key in enumerate(images)}, "its images")
    sizes = [sample.size for sample in images.values()]
    return list(images.values()), detections_by_image(objects, image, sizes, categories)


def detections_by_image(
    objects: Objects, image: NDArray, sizes: Sequence[Size], categories: Mapping[int, str]
) -> list[TracedDetections]:
    index_of = {identity: index for index, identity in enumerate(categories)}
    known = f"the categories ({listed([f'{key}: {name}' for key, name in categories.items()])})"
    classes = objects.indices("category_id", index_of, known)
    scored = "score" in objects.fields
    scores = objects.numbers("score", required=True) if scored else np.ones(len(image))
    boxes = objects.boxes()
    outlines = objects.outlines(image, sizes, boxes)
    for row in np.flatnonzero((boxes[:, 2:] < boxes[:, :2]).any(axis=1)).tolist():
        objects.refuse(row, "bbox has a negative width or height")
    objects.problems.raise_errors()
    names = tuple(categories.values())
    everything = TracedDetections(boxes, scores, classes, names, outlines=outlines)
    return [everything[rows] for rows in objects.by_image(image, len(sizes))]
