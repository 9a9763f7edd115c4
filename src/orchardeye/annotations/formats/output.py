"""What every writer shares: where images go, how numbers are rounded, and a tally of losses."""

import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.layout import as_text, folded
from orchardeye.core.images import SUFFIXES

DECIMALS = 3
"""Of a pixel. Rounding to the same grid in every format is what keeps round trips from drifting."""
UNSPLIT = "unsplit"

type Losses = Counter[str]
"""How many times each kind of thing could not be written as it was."""


class Placed(NamedTuple):
    sample: Sample
    folder: str
    """Below `images`, `labels` and their like: the split's name, or nothing."""
    stem: str
    suffix: str

    @property
    def name(self) -> str:
        return self.stem + self.suffix

    def path(self, root: Path, role: str, suffix: str) -> Path:
        return root.joinpath(role, self.folder, self.stem + suffix)


def place_images(dataset: Dataset, losses: Losses) -> list[Placed]:
    """A folder for each image and a stem that no other in it has, whatever the letter case."""
    default = UNSPLIT if dataset.splits else ""
    uses = Counter((sample.split, folded(sample.path.stem)) for sample in dataset.samples)
    taken = set(uses)
    tries: Counter[str] = Counter()
    placed = []
    for sample in dataset.samples:
        stem, suffix = sample.path.stem, sample.path.suffix
        if suffix.lower() not in SUFFIXES:
            stem, suffix = sample.path.name, ".jpg"
        if uses[sample.split, folded(stem)] > 1 or stem.startswith("."):
            stem = base = f"{sample.path.parent.name}_{stem}".lstrip("._")
            while (sample.split, folded(stem)) in taken:
                tries[base] += 1
                stem = f"{base}_{tries[base]}"
            taken.add((sample.split, folded(stem)))
            losses["images renamed, because their names clash"] += 1
        placed.append(Placed(sample, sample.split or default, as_text(stem), suffix))
    return placed


def make_folders(placed: list[Placed], root: Path, role: str) -> None:
    for folder in {item.folder for item in placed}:
        (root / role / folder).mkdir(parents=True, exist_ok=True)


def copy_image(item: Placed, root: Path, losses: Losses) -> None:
    sample, target = item.sample, item.path(root, "images", item.suffix)
    if sample.is_embedded:
        target.write_bytes(sample.image_bytes())
    elif sample.path.is_file():
        shutil.copyfile(sample.path, target)
    else:
        losses["images not copied, because their files are missing"] += 1
    if sample.ir_path:
        shutil.copyfile(sample.ir_path, item.path(root, "ir", sample.ir_path.suffix))


def note_unwritten(sample: Sample, written: frozenset[str], losses: Losses) -> None:
    """Count the fields that only COCO can hold, but for those in `written`."""
    for attributes in filter(None, sample.attributes):
        losses.update(f"`{key}` fields left out" for key in attributes if key not in written)
    if sample.source and sample.source.attributes:
        losses.update(f"images' `{key}` fields left out" for key in sample.source.attributes)
    if sample.scores is not None:
        losses["scores left out"] += len(sample.scores)
