"""The choices that follow from a data set, made before torch is even imported."""

import logging

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset
from orchardeye.core import boxes
from orchardeye.detect.description import STRIDE, Description, Priors, Request, Scaling
from orchardeye.detect.recipe import Recipe

log = logging.getLogger(__name__)

FULL_SIZE = Scaling(pixels=4096**2, max_zoom=1)
FRUIT_PX = (28, 80)
"""The median fruit should reach the network within these sizes."""
MAX_ENLARGEMENT = 2


def describe(learned: Dataset, recipe: Recipe, tile: bool, request: Request) -> Description:
    """A model that suits these training images."""
    scaling = FULL_SIZE if tile else _scaling(learned, recipe)
    sizes = _sizes(learned, scaling)
    small, large = np.percentile(np.sqrt(sizes.prod(axis=1)), (5, 95)).tolist()
    aspects = np.percentile(sizes[:, 1] / sizes[:, 0], (15, 50, 85))
    most = max(len(sample.boxes) for sample in learned.samples)
    priors = Priors(
        sides=(
            round(max(4, small * recipe.scale_jitter[0])),
            round(max(8, large * recipe.scale_jitter[1])),
        ),
        aspects=aspects.round(2).clip(0.1, 10).tolist(),
        max_detections=min(20_000, max(Priors().max_detections, 3 * most)),
    )
    return Description(
        names=learned.names,
        recipe=recipe,
        scaling=scaling,
        tiled=tile,
        priors=priors,
        request=request,
    )


def _scaling(learned: Dataset, recipe: Recipe) -> Scaling:
    """The usual input size, unless the fruit would then be too small to see or wastefully large."""
    if recipe.input_pixels:
        return Scaling(pixels=recipe.input_pixels)
    usual = Scaling()
    median = float(np.median(np.sqrt(_sizes(learned, usual).prod(axis=1))))
    change = min(MAX_ENLARGEMENT, float(np.clip(median, *FRUIT_PX)) / median)
    if median * change < FRUIT_PX[0] / 2:
        log.warning("The fruit is tiny in these photos; --tile will find more of it.")
    return Scaling(
        pixels=max(STRIDE**2, round(usual.pixels * change**2)), max_zoom=usual.max_zoom * change
    )


def _sizes(dataset: Dataset, scaling: Scaling) -> NDArray:
    """Each object's width and height as the network sees it."""
    return np.concatenate(
        [boxes.sizes(s.boxes[~s.crowd]) * scaling.factor(s.size) for s in dataset.samples]
    )
