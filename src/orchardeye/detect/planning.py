"""The choices that follow from a data set, made before torch is even imported."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orchardeye.annotations.dataset import Dataset
from orchardeye.core import boxes
from orchardeye.detect.description import Scaling
from orchardeye.detect.recipe import Recipe

log = logging.getLogger(__name__)

FRUIT_PX = (20, 120)
"""The median fruit should reach the network within these sizes."""
MAX_ENLARGEMENT = 2


def joined(datasets: Sequence[Dataset], label: str | None = None) -> Dataset:
    """Several sets as one. Classes are matched by name, or all become `label`."""
    names = (
        (label,)
        if label
        else tuple(dict.fromkeys(n for dataset in datasets for n in dataset.names))
    )
    samples = []
    for dataset in datasets:
        renumbered = np.array([names.index(label or name) for name in dataset.names], int)
        samples += [
            replace(sample, classes=renumbered[sample.classes], split=sample.split or "train")
            for sample in dataset.samples
        ]
    return Dataset(names, samples)


def choose_scaling(dataset: Dataset, recipe: Recipe) -> Scaling:
    """The usual input size, unless the fruit would then be too small to see or wastefully large."""
    if recipe.input_pixels:
        return Scaling(pixels=recipe.input_pixels)
    usual = Scaling()
    sides = [
        np.sqrt(boxes.areas(s.boxes[~s.crowd])) * usual.factor(s.size) for s in dataset.samples
    ]
    median = float(np.median(np.concatenate(sides)))
    change = min(MAX_ENLARGEMENT, float(np.clip(median, *FRUIT_PX)) / median)
    if median * change < FRUIT_PX[0] / 2:
        log.warning("The fruit is tiny in these photos; --tile will find more of it.")
    return Scaling(
        pixels=max(32 * 32, round(usual.pixels * change**2)), max_zoom=usual.max_zoom * change
    )
