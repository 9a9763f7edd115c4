"""YOLO: for each image a text file of boxes or polygons, as shares of its width and height."""

import re

import numpy as np

from orchardeye.annotations import outlines
from orchardeye.annotations.dataset import Dataset, Sample, Source
from orchardeye.annotations.fitting import within_image
from orchardeye.annotations.formats.sheets import MAX_SHEET_BYTES
from orchardeye.annotations.formats.yolo_layout import MAX_CLASSES, Config, Entry, find_entries
from orchardeye.annotations.layout import Tree
from orchardeye.annotations.outlines import Outline
from orchardeye.annotations.problems import ERROR, Problems
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import read_header
from orchardeye.core.progress import Progress, tracked
from orchardeye.core.reading import read_text

_MAX_SHARE = 2.0
"""A coordinate beyond this is in pixels or per cent, not a box that passes the edge."""
_MOST_ERRORS = 100
_SEPARATORS = re.compile(r"\s*;\s*|,?\s+")
_TO_CORNERS = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])


def read(
    tree: Tree | None, config: Config | None, problems: Problems, progress: Progress
) -> Dataset:
    entries = find_entries(tree, config, problems)
    has_keypoints = config is not None and "kpt_shape" in config.fields
    lists = dict.fromkeys(tuple(entry.names) for entry in entries if entry.names is not None)
    met: dict[str, int] = {}
    renumbered = {own: np.array([met.setdefault(n, len(met)) for n in own], int) for own in lists}
    names = tuple(met)
    samples = []
    for entry in tracked(entries, "Reading labels", progress):
        with problems.collecting():
            sample = _sample(entry, has_keypoints, problems)
            if entry.names is not None:
                sample.classes = renumbered[tuple(entry.names)][sample.classes]
            samples.append(sample)
    if samples and not lists:
        count = 1 + max(int(sample.classes.max(initial=-1)) for sample in samples)
        names = tuple(map(str, range(count)))
        where = config.file if config else tree and tree.root
        problems.add("numbered classes", where, "no classes.txt or data.yaml names the classes")
    return Dataset(names, samples)


def _sample(entry: Entry, has_keypoints: bool, problems: Problems) -> Sample:
    size, file = read_header(entry.image).size, entry.labels
    if file is None:
        return Sample(entry.image, size, split=entry.split)
    rows: dict[int, list[float]] = {}
    earlier = len(problems)
    for count, line in enumerate(read_text(file, MAX_SHEET_BYTES).splitlines(), 1):
        if len(problems) - earlier >= _MOST_ERRORS:
            raise OrchardeyeError(f"{file}: not read beyond the limit of {_MOST_ERRORS} errors")
        try:
            if values := _numbers(line)[: 5 if has_keypoints else None]:
                rows[count] = _checked(values, entry.names)
        except OrchardeyeError as error:
            problems.add(ERROR, f"{file}, line {count}", str(error))
    if scored := [count for count, row in rows.items() if len(row) == 6]:
        problems.add("column left out", f"{file}, line {scored[0]}", "a sixth number follows a box")

    table = np.array([row[:5] for row in rows.values()]).reshape(-1, 5)
    boxes = table[:, 1:] @ _TO_CORNERS * (size * 2)
    polygons: list[Outline | None] = [None] * len(rows)
    for index, row in enumerate(rows.values()):
        if len(row) > 6:
            polygons[index] = polygon = [np.reshape(row[1:], (-1, 2)) * size]
            boxes[index] = outlines.bounds(polygon)
    sample = Sample(
        entry.image,
        size,
        boxes,
        table[:, 0].astype(int),
        split=entry.split,
        outlines=polygons,
        source=Source(file, size),
    )
    lines = list(rows)
    return within_image(sample, lambda row: f"{file}, line {lines[row]}", problems)


def _numbers(line: str) -> list[float]:
    try:
        return list(map(float, line.split()))
    except ValueError:
        fields = _SEPARATORS.split(line.partition("#")[0].strip(" \t,;"))
    fields = fields[0].split(",") if len(fields) == 1 else fields
    try:
        return [float(field.replace(",", ".")) for field in fields if field]
    except ValueError:
        raise OrchardeyeError(f"expected numbers, found {line.strip()[:60]!r}") from None


def _checked(values: list[float], names: list[str] | None) -> list[float]:
    index, count = values[0], len(values)
    if count < 5 or (count > 6 and count % 2 == 0):
        raise OrchardeyeError(
            f"{count} numbers; expected a class, then a box's 4 or a polygon's pairs"
        )
    if not index.is_integer() or not 0 <= index < MAX_CLASSES:
        raise OrchardeyeError(f"class {index:g} is not a whole number from 0 to {MAX_CLASSES - 1}")
    if names is not None and index >= len(names):
        raise OrchardeyeError(f"class {index:g} has no name: the class list holds {len(names)}")
    for value in values[1 : 5 if count == 6 else None]:
        if not -_MAX_SHARE <= value <= _MAX_SHARE:
            raise OrchardeyeError(f"{value:g} is not a share of the image's size, from 0 to 1")
    return values
