"""How far AP would move on other images like these, and so whether two models really differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.detect.evaluation.scoring import Evaluation

MIN_IMAGES = 10
"""With fewer, resampling gives intervals that are far too narrow."""
_MANY_DETECTIONS = 50_000


class Interval(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class Spread(NamedTuple):
    """Intervals by figure, such as `ap50`: a model's own, and of its lead over the first model."""

    own: dict[str, Interval]
    lead: dict[str, Interval]


def bootstrap(
    evaluations: Sequence[Evaluation],
    resamples: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Spread]:
    """Draw images with replacement, the same for every model, so that hard images cancel out."""
    images = evaluations[0].overlaps.images
    if any(evaluation.overlaps.images != images for evaluation in evaluations):
        raise ValueError("models can be compared only on the same images")
    if resamples is None:
        many = max(len(one.matcher.order) for one in evaluations) > _MANY_DETECTIONS
        resamples = 200 if many else 1000
    random = np.random.default_rng(seed)
    draws = []
    for _ in tracked(range(resamples), "Resampling", progress):
        weights = np.bincount(random.integers(images, size=images), minlength=images)
        draws.append([list(_figures(one, weights).values()) for one in evaluations])
    resampled = np.array(draws, float)
    resampled = resampled[~np.isnan(resampled).any(axis=(1, 2))]  # Those drew no objects.

    once = np.ones(images, int)
    names = list(_figures(evaluations[0], once))
    values = np.array([list(_figures(one, once).values()) for one in evaluations])

    def intervals(value: NDArray, samples: NDArray) -> dict[str, Interval]:
        if not len(samples):
            return {}
        rows = np.column_stack([value, *np.percentile(samples, [2.5, 97.5], axis=0)]).tolist()
        return {name: Interval(*row) for name, row in zip(names, rows, strict=True)}

    return [
        Spread(
            intervals(values[model], resampled[:, model]),
            intervals(values[model] - values[0], resampled[:, model] - resampled[:, 0])
            if model
            else {},
        )
        for model in range(len(evaluations))
    ]


def _figures(evaluation: Evaluation, weights: NDArray) -> dict[str, float]:
    by_threshold = evaluation.ranked.ap(weights)
    figures = {"ap": by_threshold.mean(), "ap50": by_threshold[0]}
    if evaluation.masks:
        figures["mask_ap"] = evaluation.masks.ranked.ap(weights).mean()
    return figures
