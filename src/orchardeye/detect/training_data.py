"""The images that a detector is trained and validated on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.splitting import with_validation
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, tracked
from orchardeye.detect.recipe import Recipe

type Source = str | Path | Dataset


def gather(sources: Sequence[Source], label: str | None, seed: int, progress: Progress) -> Dataset:
    """Several sets as one, with a `val` split. Classes match by name, or all become `label`."""
    datasets = [s if isinstance(s, Dataset) else load_dataset(s, progress) for s in sources]
    names = (label,) if label else tuple(dict.fromkeys(n for one in datasets for n in one.names))
    samples = []
    for dataset in datasets:
        renumbered = np.array([names.index(label or name) for name in dataset.names], int)
        samples += [
            replace(sample, classes=renumbered[sample.classes], split=sample.split or "train")
            for sample in dataset.samples
            if sample.split != "test"
        ]
    origin = ", ".join("the data set" if isinstance(s, Dataset) else str(s) for s in sources)
    if not any(sample.split == "train" and not sample.crowd.all() for sample in samples):
        raise OrchardeyeError(f"{origin}: no labelled objects to train on")
    dataset = with_validation(Dataset(names, samples), seed=seed)
    if len(dataset.splits) < 2:
        raise OrchardeyeError(f"{origin}: too few different images to keep some for validation")
    return dataset


def check_usable(dataset: Dataset, recipe: Recipe, progress: Progress) -> None:
    """Find now what would otherwise end the run an hour later."""
    learned = dataset.subset("train").samples
    lacking = [s.path for s in learned if not (s.outlined | s.crowd).all()]
    # The outline network learns from those that there are; Mask R-CNN needs them all.
    enough = any(s.outlined.any() for s in learned) if recipe.family == "yolo" else not lacking
    if recipe.masks and not enough:
        raise OrchardeyeError(
            f"{lacking[0]}: its objects have no outlines; `orchardeye label` adds them"
        )
    for sample in tracked(dataset.samples, "Checking images", progress):
        if recipe.infrared and not sample.ir_path:
            raise OrchardeyeError(f"{sample.path}: has no infrared image in ir/ beside images/")
        sample.picture().resized((1, 1))
