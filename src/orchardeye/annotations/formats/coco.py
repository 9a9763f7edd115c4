"""COCO: a JSON file for each split, with boxes, polygons, RLE masks and crowds."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.fitting import in_image_frame, within_image
from orchardeye.annotations.formats import coco_file
from orchardeye.annotations.formats.coco_file import Objects, Row, other_fields, rows_of
from orchardeye.annotations.formats.sheets import clean_name
from orchardeye.annotations.layout import Listings, split_named
from orchardeye.annotations.problems import ERROR, MISSING_IMAGE, Problems
from orchardeye.core.images import read_header
from orchardeye.core.progress import Progress, tracked


def read(
    contents: Mapping[Path, Row], root: Path, problems: Problems, progress: Progress
) -> Dataset:
    categories: dict[Path, dict[int, str]] = {}
    ids: dict[str, int] = {}
    for file, content in contents.items():
        with problems.collecting():
            own = coco_file.read_categories(content, file)
            for identity, name in _classes(content, file, own).items():
                ids.setdefault(name, identity)
            categories[file] = own
    samples: list[Sample] = []
    described: dict[tuple[str | None, Path], Path] = {}
    for file, own in categories.items():
        with problems.collecting():
            found = _read_file(file, contents[file], root, own, ids, problems, progress)
            keys = [(sample.split, sample.path) for sample in found]
            if twice := next((key for key in keys if key in described), None):
                cause = f"describes {twice[1].name}, as {described[twice]} does; name one file"
                problems.add(ERROR, file, cause)
            described |= dict.fromkeys(keys, file)
            samples += found
    distinct = len(set(ids.values())) == len(ids)
    readable = [contents[file] for file in reversed(categories)]
    return Dataset(
        tuple(ids),
        samples,
        tuple(ids.values()) if distinct else None,
        attributes={
            key: value
            for content in readable
            for key, value in other_fields(content, ("images", "categories", "annotations")).items()
            if value
        },
        class_attributes={
            clean_name(row["name"]): other_fields(row, ("id", "name"))
            for content in readable
            for row in content["categories"]
        },
    )


def _classes(content: Row, file: Path, categories: dict[int, str]) -> dict[int, str]:
    """The categories, less those that have no objects and are another's parent."""
    used = coco_file.distinct_ids(_annotations(content, file), "category_id")
    children = defaultdict(set)
    for row in content["categories"]:
        children[clean_name(row.get("supercategory"))].add(coco_file.plain_id(row["id"]))
    return {key: name for key, name in categories.items() if key in used or children[name] <= {key}}


def _split_of(file: Path, root: Path) -> str | None:
    """The one split that a file's name holds, else its folder's."""
    named = set(map(split_named, re.split(r"[\W_]+", file.stem))) - {None}
    return named.pop() if len(named) == 1 else split_named(*file.relative_to(root).parts[:-1])


def _annotations(content: Row, file: Path) -> list[Row]:
    return rows_of(content, "annotations", file) if "annotations" in content else []


def _read_file(
    file: Path,
    content: Row,
    root: Path,
    categories: dict[int, str],
    names: Collection[str],
    problems: Problems,
    progress: Progress,
) -> list[Sample]:
    images = coco_file.read_images(content, file, categories)
    objects = Objects(_annotations(content, file), file, problems)
    image = objects.indices("image_id", {key: n for n, key in enumerate(images)}, "its images")
    numbers = {name: number for number, name in enumerate(names)}
    index_of = {key: numbers[name] for key, name in categories.items() if name in numbers}
    classes = objects.indices("category_id", index_of, "its categories")
    boxes = objects.boxes()
    outlines = objects.outlines(image, [sample.size for sample in images.values()], boxes)
    crowd, areas = objects.numbers("iscrowd") > 0, objects.numbers("area")
    scores, attributes = objects.numbers("score"), objects.attributes()
    scored = len(scores) > 0 and np.isfinite(scores).all()

    split = _split_of(file, root)
    finder = _ImageFinder(file, split)
    samples = []
    pairs = list(zip(images.values(), objects.by_image(image, len(images)), strict=True))
    for empty, rows in tracked(pairs, f"Reading {file.name}", progress):
        found = finder.find(empty.path)
        sample = Sample(
            found or finder.folders[0] / empty.path,
            empty.size,
            boxes[rows],
            classes[rows],
            crowd[rows],
            split or split_named(*empty.path.parts[-3:-1]),
            () if outlines is None else outlines[rows].tolist(),
            () if attributes is None else attributes[rows].tolist(),
            scores[rows] if scored else None,
            areas[rows],
            source=empty.source,
        )
        with problems.collecting():
            if found:
                sample = in_image_frame(sample, read_header(found), problems)
            else:
                problems.add(MISSING_IMAGE, file, f"found no {empty.path}")
            if all(sample.size):
                place = partial(_place, objects, rows)
                sample = within_image(sample, place, problems, as_coco=True)
            samples.append(sample)
    return samples


def _place(objects: Objects, rows: NDArray, row: int) -> str:
    return objects.place(int(rows[row]))


class _ImageFinder:
    """Looks for a COCO file's images in the folders where people keep them."""

    def __init__(self, file: Path, split: str | None):
        self.listings = listings = Listings()
        homes = [file.parent]
        if file.absolute().parent.name.lower() in ("annotations", "annotation", "labels"):
            homes.append(file.parent.parent if file.parent.name else Path(".."))

        def with_images(folders: Sequence[Path]) -> list[Path]:
            roles = ("images", "image", "imgs", "img", "data", "jpegimages", "color")
            inside = (listings.find(home, [role]) for home in folders for role in roles)
            return [*folders, *filter(None, inside)]

        general = with_images(homes)
        own = [
            home / name
            for home in general
            for name in listings.entries(home)
            if name == file.stem or (split and split_named(name) == split)
        ]
        self.folders = with_images(own) + general

    def find(self, name: Path) -> Path | None:
        parent = name.parent
        for folder in [home / parent for home in self.folders] if parent.parts else ():
            if found := self.listings.image(folder, name.name):
                return found
        for folder in self.folders:
            if found := self.listings.image(folder, name.name):
                return found
        return None
