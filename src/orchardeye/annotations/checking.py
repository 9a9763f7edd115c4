"""Everything that is wrong with a data set, and a summary of the rest."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched, chain
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from orchardeye.annotations import summary
from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.duplicates import THUMBNAIL, identical_files, similar_thumbnails
from orchardeye.annotations.loading import read_dataset
from orchardeye.annotations.problems import ERROR, MISSING_IMAGE, Problem, Problems, listed
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, silent


@dataclass(frozen=True)
class Check:
    dataset: Dataset
    """All that could be read."""
    errors: list[str]
    warnings: list[Problem]
    duplicates: list[list[Sample]]
    """Groups of images that show the same picture."""

    @property
    def leaks(self) -> list[list[Sample]]:
        """The duplicates that lie in more than one split."""
        return [group for group in self.duplicates if len({one.split for one in group}) > 1]

    def as_dict(self) -> dict[str, Any]:
        return {
            "format": self.dataset.format,
            "errors": self.errors,
            "warnings": [warning._asdict() for warning in self.warnings],
            "splits": summary.counts_by_split(self.dataset),
            "spreads": summary.spreads(self.dataset),
            "duplicates": [[str(one.path) for one in group] for group in self.duplicates],
            "duplicates_across_splits": len(self.leaks),
        }


def check_dataset(
    path: str | Path, progress: Progress = silent, format: str | None = None, decode: bool = True
) -> Check:
    """Without `decode`, images' pixels are not read: damage and altered copies go unnoticed."""
    dataset, problems = read_dataset(Path(path), progress, format)
    samples = dataset.samples
    for sample in samples:
        _note_repeated_boxes(sample, problems)
    _note_absent_classes(dataset, path, problems)
    if decode:
        groups = similar_thumbnails(_thumbnails(dataset, problems, progress))
    else:
        groups = identical_files(samples)
    duplicates = [[samples[index] for index in group] for group in groups]
    for first, *copies in duplicates:
        for copy in copies:
            if copy.split == first.split:
                problems.add("duplicate image", copy.path, f"the same picture as {first.path}")
            else:
                cause = f"in {copy.split}, the same picture as {first.path} in {first.split}"
                problems.add("duplicate across splits", copy.path, cause)
    errors = [message for kind, message in problems if kind in (ERROR, MISSING_IMAGE)]
    warnings = [problem for problem in problems if problem.kind not in (ERROR, MISSING_IMAGE)]
    return Check(dataset, errors, warnings, duplicates)


def _note_repeated_boxes(sample: Sample, problems: Problems) -> None:
    boxes = list(map(tuple, sample.boxes.tolist()))
    if len(set(boxes)) < len(boxes) and sample.source:
        for box, count in Counter(boxes).items():
            if count > 1:
                corners = ", ".join(f"{value:.1f}" for value in box)
                cause = f"{sample.path.name} has the box {corners} {count} times"
                problems.add("repeated box", sample.source.file, cause)


def _note_absent_classes(dataset: Dataset, path: str | Path, problems: Problems) -> None:
    for split, counts in summary.counts_by_split(dataset).items():
        if absent := [name for name, count in counts["classes"].items() if not count]:
            problems.add("class without objects", path, f"{split}: no {listed(absent)}")


def _thumbnails(dataset: Dataset, problems: Problems, progress: Progress) -> list[NDArray | None]:
    """Decode every image, which finds the damaged ones."""

    def decoded(sample: Sample) -> NDArray | OrchardeyeError | None:
        try:
            present = sample.is_embedded or sample.path.is_file()
            return sample.picture().resized(THUMBNAIL) if present else None
        except OrchardeyeError as error:
            return error

    thumbnails: list[NDArray | None] = []
    workers = os.process_cpu_count() or 1
    batches = batched(dataset.samples, 16, strict=False)
    with ThreadPoolExecutor(workers) as pool:
        done = pool.map(lambda batch: list(map(decoded, batch)), batches, buffersize=2 * workers)
        for result in chain.from_iterable(done):
            if isinstance(result, OrchardeyeError):
                problems.append(Problem(ERROR, str(result)))
                result = None
            thumbnails.append(result)
            progress("Decoding images", len(thumbnails), len(dataset))
    return thumbnails
