"""Model-made labels, for a person to correct."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.loading import NoAnnotations, load_dataset
from orchardeye.core.detections import Detections
from orchardeye.core.images import Picture, is_image
from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.detect.detector import Detector
from orchardeye.detect.photos import detect_files

type Outline = Callable[[Picture, NDArray], NDArray]
"""Gives a mask for each box; an empty one where it cannot tell."""


def existing_labels(path: Path, progress: Progress = silent) -> Dataset | None:
    """The data set at `path`, or None if there are only photos."""
    try:
        return None if is_image(path) else load_dataset(path, progress)
    except NoAnnotations:
        return None


def prelabel(
    files: Sequence[Path],
    detector: Detector,
    min_score: float | None = None,
    progress: Progress = silent,
) -> Dataset:
    found = detect_files(detector, files, min_score, progress)
    samples = [Sample.from_detections(file, picture.size, fruit) for file, picture, fruit in found]
    return Dataset(detector.names, samples)


def add_outlines(dataset: Dataset, outline: Outline, progress: Progress = silent) -> Dataset:
    """The same set, with outlines for the objects that have only a box. Nothing else changes."""
    samples = [
        _outlined(s, dataset.names, outline)
        for s in tracked(dataset.samples, "Outlining", progress)
    ]
    return replace(dataset, samples=samples)


def _outlined(sample: Sample, names: tuple[str, ...], outline: Outline) -> Sample:
    rows = np.flatnonzero(~sample.outlined & ~sample.crowd)
    if not len(rows):
        return sample
    boxes = sample.boxes[rows]
    found = Detections(
        boxes, np.ones(len(rows)), sample.classes[rows], names, outline(sample.picture(), boxes)
    )
    added = dict(
        zip(rows, Sample.from_detections(sample.path, sample.size, found).outlines, strict=True)
    )
    return replace(
        sample,
        outlines=[added.get(row, own) for row, own in enumerate(sample.outlines)],
        stated_areas=None,
    )
