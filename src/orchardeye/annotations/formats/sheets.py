"""What the formats with one annotation file, or sheet, for each image have in common."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from orchardeye.annotations.dataset import Dataset, Sample, Source
from orchardeye.annotations.fitting import header_of, in_image_frame, within_image
from orchardeye.annotations.layout import Tree, folded
from orchardeye.annotations.outlines import Outline
from orchardeye.annotations.problems import ERROR, MISSING_IMAGE, Problems
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import MAX_PIXELS, Size, read_header
from orchardeye.core.progress import Progress, tracked
from orchardeye.core.reading import read_text

MAX_SHEET_BYTES = 32 << 20
CLASS_LISTS = ("classes.txt", "predefined_classes.txt", "obj.names", "classes.names")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")


class Label(NamedTuple):
    name: str
    box: Sequence[float]
    place: str
    outline: Outline | None = None
    attributes: Mapping[str, Any] = {}


class Sheet(NamedTuple):
    image_name: str
    size: Size
    labels: list[Label]
    embeds_image: bool = False


def clean_name(name: object) -> str:
    """One line of printable text, with accents encoded one way."""
    text = str(name)
    if not text.isprintable():
        text = _CONTROLS.sub(" ", text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def number(text: object, where: str, what: str) -> float:
    """A finite number, which may have been written with a decimal comma."""
    try:
        if math.isfinite(value := float(str(text).replace(",", "."))):
            return value
    except ValueError:
        pass
    found = "missing" if text is None else f"{str(text)[:40]!r}, not a number"
    raise OrchardeyeError(f"{where}: {what} is {found}")


def stated_size(width: object, height: object, where: str) -> Size:
    """An image's size as a file gives it; 0 where it gives none."""
    size = (round(number(width or 0, where, "width")), round(number(height or 0, where, "height")))
    if max(*size, size[0] * size[1]) > MAX_PIXELS:
        raise OrchardeyeError(f"{where}: {size[0]:g}x{size[1]:g} is not a size that can be read")
    return size if min(size) > 0 else (0, 0)


def read_class_list(file: Path) -> list[str]:
    return [clean_name(line) for line in read_text(file).splitlines() if line.strip()]


def read_sheets(
    tree: Tree,
    files: Sequence[Path],
    parse: Callable[[Path, Problems], Sheet | None],
    problems: Problems,
    progress: Progress,
) -> Dataset:
    """Parse each file, pair it with its image, and add the images that have no file."""
    met: dict[str, int] = {}
    samples: dict[Path, Sample] = {}
    faulty: set[Path] = set()
    for file in tracked(files, "Reading labels", progress):
        with problems.collecting():
            try:
                if sheet := parse(file, problems):
                    _keep(_paired(tree, file, sheet, met, problems), samples, problems)
            except OrchardeyeError:
                faulty.add(tree.image_for(file) or file)
                raise
    for image in tracked(tree.backgrounds({*samples, *faulty}), "Reading images", progress):
        with problems.collecting():
            samples[image] = Sample(image, read_header(image).size, split=tree.split_of(image))

    # The order of the classes must not depend on which file happened to come first.
    declared = [name for file in tree.named(*CLASS_LISTS)[:1] for name in read_class_list(file)]
    order = {name: index for index, name in enumerate(dict.fromkeys(declared + sorted(met)))}
    renumbered = np.array([order[name] for name in met], int)
    listed = tree.listed_splits()
    for sample in samples.values():
        sample.split = sample.split or listed.get(folded(sample.path.stem))
        sample.classes = renumbered[sample.classes]
    return Dataset(tuple(order), sorted(samples.values(), key=lambda sample: sample.path.parts))


def _keep(sample: Sample, samples: dict[Path, Sample], problems: Problems) -> None:
    first = samples.setdefault(sample.path, sample)
    if first is not sample and first.source and sample.source:
        cause = f"describes {sample.path.name}, as {first.source.file} does"
        problems.add(ERROR, sample.source.file, cause)


def _paired(
    tree: Tree, file: Path, sheet: Sheet, met: dict[str, int], problems: Problems
) -> Sample:
    image = tree.image_for(file, sheet.image_name)
    source = Source(file, sheet.size, embeds_image=sheet.embeds_image and image is None)
    sample = Sample(
        image or file.with_suffix(Path(sheet.image_name).suffix or ".jpg"),
        sheet.size,
        np.array([label.box for label in sheet.labels], float).reshape(-1, 4),
        np.array([met.setdefault(label.name, len(met)) for label in sheet.labels], int),
        split=tree.split_of(file) or tree.split_of(image or file),
        outlines=[label.outline for label in sheet.labels],
        attributes=[label.attributes for label in sheet.labels],
        source=source,
    )
    if image or source.embeds_image:
        sample = in_image_frame(sample, header_of(sample), problems)
    elif all(sheet.size):
        problems.add(MISSING_IMAGE, file, f"found no image named {file.stem}")
    else:
        raise OrchardeyeError(f"{file}: states no size, and there is no image named {file.stem}")
    return within_image(sample, lambda row: sheet.labels[row].place, problems)
