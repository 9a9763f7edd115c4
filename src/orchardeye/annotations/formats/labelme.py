"""LabelMe: a JSON file of shapes for each image, which may hold the image too."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat

from orchardeye.annotations import outlines
from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.formats.sheets import Label, Sheet, clean_name, read_sheets, stated_size
from orchardeye.annotations.layout import Tree, base_name
from orchardeye.annotations.problems import ERROR, Problems
from orchardeye.core.progress import Progress
from orchardeye.core.reading import read_json, validated

# A multiple of four, so that the polygon touches all four sides of the circle's box.
_TURNS = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_UNIT_CIRCLE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_FEWEST_POINTS = {"circle": 2, "rectangle": 2, "polygon": 3, "oriented_rectangle": 4, "mask": 2}


class _Shape(BaseModel):
    label: str | int
    points: list[tuple[FiniteFloat, FiniteFloat]]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    difficult: bool | None = None


class _File(BaseModel):
    shapes: list[_Shape]
    imagePath: str | None = None
    imageData: str | None = None
    imageWidth: float | None = None
    imageHeight: float | None = None


def read(tree: Tree, problems: Problems, progress: Progress) -> Dataset:
    return read_sheets(tree, tree.files[".json"], _parse, problems, progress)


def _parse(file: Path, problems: Problems) -> Sheet | None:
    content = read_json(file)
    if not isinstance(content, dict) or not content.keys() & {"shapes", "imagePath"}:
        problems.add("file left out", file, "it is not LabelMe's: it has no shapes")
        return None
    parsed = validated(_File, content, file)
    objects = defaultdict(list)
    for count, shape in enumerate(parsed.shapes, 1):
        place, kind = f"{file}, shape {count}", _kind(shape)
        if kind in _WITHOUT_AREA:
            problems.add("shape left out", place, f"a {kind} has no area")
        elif kind not in _FEWEST_POINTS:
            problems.add(ERROR, place, f"unknown shape_type {kind!r}")
        elif len(shape.points) < _FEWEST_POINTS[kind]:
            problems.add("shape left out", place, f"too few points for a {kind}")
        elif not clean_name(shape.label):
            problems.add(ERROR, place, "has no label")
        else:
            if kind == "mask":
                problems.add("outline left out", place, "of a mask shape, only the box is read")
            # Shapes of one label and group are parts of one object, as of a fruit behind a twig.
            key = count if shape.group_id is None else (shape.label, shape.group_id)
            objects[key].append((place, shape))
    return Sheet(
        base_name(parsed.imagePath or ""),
        stated_size(parsed.imageWidth, parsed.imageHeight, str(file)),
        [_label(parts[0][0], [shape for _, shape in parts]) for parts in objects.values()],
        embeds_image=bool(parsed.imageData),
    )


def _kind(shape: _Shape) -> str:
    return (shape.shape_type or "polygon").strip().lower()


def _polygon(shape: _Shape) -> NDArray:
    points = np.array(shape.points)
    if _kind(shape) == "circle":
        return points[0] + np.linalg.norm(points[1] - points[0]) * _UNIT_CIRCLE
    return points


def _label(place: str, shapes: Sequence[_Shape]) -> Label:
    polygons = [_polygon(shape) for shape in shapes]
    outlined = all(_kind(shape) not in ("rectangle", "mask") for shape in shapes)
    first = shapes[0]
    flags = (first.flags or {}) | ({"difficult": True} if first.difficult else {})
    return Label(
        clean_name(first.label),
        outlines.bounds(polygons).tolist(),
        place,
        polygons if outlined else None,
        {flag: 1 for flag, raised in flags.items() if raised},
    )
