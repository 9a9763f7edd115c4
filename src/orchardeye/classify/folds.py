"""Grouped k-fold cross-validation."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from orchardeye.annotations.splitting import deal
from orchardeye.classify.classifier import load_classifier
from orchardeye.classify.copies import find_copies
from orchardeye.classify.evaluation import Evaluation, score
from orchardeye.classify.folders import Source, load_image_set
from orchardeye.classify.image_sets import groups_by, select
from orchardeye.classify.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from orchardeye.classify.training import train_classifier
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, silent

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CrossValidation:
    folds: list[Evaluation]

    @property
    def pooled(self) -> Evaluation:
        """Every image, as judged by the one model that did not learn from it."""
        outcomes = [outcome for fold in self.folds for outcome in fold.outcomes]
        unreadable = sum(fold.unreadable for fold in self.folds)
        return Evaluation(self.folds[0].about, f"{len(self.folds)} folds", outcomes, unreadable)

    def as_dict(self) -> dict[str, Any]:
        accuracies = [fold.accuracy for fold in self.folds]
        spread = {"folds": accuracies, "deviation": float(np.std(accuracies, ddof=1))}
        return self.pooled.as_dict() | spread


def cross_validate(
    dataset: Source,
    model: str | Path | Recipe = DEFAULT_RECIPE,
    *,
    folds: int = 5,
    minutes: float | None = None,
    epochs: float | None = None,
    target: str | None = None,
    only: str | None = None,
    group: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> CrossValidation:
    """Train and score a model for each fold of the images outside the test split.

    A group, or a set of near-duplicates, stays in one fold. Each training takes `minutes` or
    `epochs`, and draws its validation images from the other folds.
    """
    if folds < 2:
        raise OrchardeyeError(f"cross-validation needs at least 2 folds, not {folds}")
    recipe, whole = load_recipe(model), select(load_image_set(dataset), target, only)
    samples = [sample for sample in whole.samples if sample.split != "test"]
    whole, copies = replace(whole, samples=samples), find_copies(samples, progress)
    homes = deal(whole, [1 / folds] * folds, seed, groups_by(group), copies).tolist()
    results = []
    for fold in range(folds):
        splits = ("test" if home == fold else "train" for home in homes)
        parted = replace(
            whole, samples=[replace(s, split=to) for s, to in zip(samples, splits, strict=True)]
        )
        with TemporaryDirectory() as out:
            train_classifier(
                parted,
                out,
                recipe,
                minutes=minutes,
                epochs=epochs,
                group=group,
                seed=seed,
                progress=progress,
            )
            results.append(score(load_classifier(out), parted.subset("test"), "test", progress))
        log.info("Fold %d of %d: accuracy %.4f.", fold + 1, folds, results[-1].accuracy)
    return CrossValidation(results)
