"""Scores a classifier against labelled images."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.layout import spelling
from orchardeye.annotations.problems import listed
from orchardeye.annotations.splitting import choose_split
from orchardeye.classify.attributes import FRUIT, UNSURE, words
from orchardeye.classify.calibration import calibration_error
from orchardeye.classify.classifier import Classifier, load_classifier
from orchardeye.classify.copies import find_copies, warn_of_leaks
from orchardeye.classify.description import Description
from orchardeye.classify.folders import Source, load_image_set
from orchardeye.classify.image_sets import entries_of, select
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, silent, tracked

log = logging.getLogger(__name__)

WORST = 20


class Outcome(NamedTuple):
    image: Path
    truth: str
    """By the model's name for that class, if it has one."""
    best: str
    score: float
    unsure: bool


@dataclass(frozen=True)
class Evaluation:
    """All figures count the likeliest class as the answer, unless they speak of `unsure`."""

    about: Description
    split: str
    outcomes: list[Outcome]
    unreadable: int = 0
    near_duplicates: int = 0
    """Scored images with a copy among the training images."""

    @cached_property
    def names(self) -> list[str]:
        """The classes that were labelled or predicted."""
        return sorted({name for o in self.outcomes for name in (o.truth, o.best)}, key=spelling)

    @cached_property
    def confusion(self) -> NDArray:
        """Counts, with a row for each label and a column for each prediction."""
        index = {name: number for number, name in enumerate(self.names)}
        counts = np.zeros((len(index), len(index)), int)
        for outcome in self.outcomes:
            counts[index[outcome.truth], index[outcome.best]] += 1
        return counts

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / len(self.outcomes))

    @cached_property
    def classes(self) -> dict[str, dict[str, float]]:
        """The figures of each class that has images."""
        counts = self.confusion
        columns = (counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0))
        return {
            name: {
                "images": labeled,
                "precision": right / max(1, predicted),
                "recall": right / labeled,
                "f1": 2 * right / (labeled + predicted),
            }
            for name, right, labeled, predicted in zip(
                self.names, *(column.tolist() for column in columns), strict=True
            )
            if labeled
        }

    @property
    def f1(self) -> float:
        """The mean over `classes`."""
        return float(np.mean([figures["f1"] for figures in self.classes.values()]))

    @property
    def attributes(self) -> dict[str, float]:
        """The accuracy of each attribute alone."""
        known = self.about.attributes
        return {
            attribute: sum(
                known.get(o.truth, {}).get(attribute) == known[o.best][attribute]
                for o in self.outcomes
            )
            / len(self.outcomes)
            for attribute in self.about.columns
        }

    @property
    def mistakes(self) -> list[Outcome]:
        """The most confident first."""
        return sorted((o for o in self.outcomes if o.truth != o.best), key=lambda o: -o.score)

    def as_dict(self) -> dict[str, Any]:
        right = np.array([o.truth == o.best for o in self.outcomes])
        sure = np.array([not o.unsure for o in self.outcomes])
        scores = np.array([o.score for o in self.outcomes])
        return {
            "split": self.split,
            "images": len(self.outcomes),
            "accuracy": self.accuracy,
            "f1": self.f1,
            "unsure": float(np.mean(~sure)),
            "accuracy_when_sure": float(right[sure].mean()) if sure.any() else None,
            "calibration_error": calibration_error(scores, right),
            "unreadable": self.unreadable,
            "near_duplicates": self.near_duplicates,
            "attributes": self.attributes,
            "classes": self.classes,
            "mistakes": [
                o._asdict() | {"image": str(o.image), "score": round(o.score, 4)}
                for o in self.mistakes[:WORST]
            ],
        }


def evaluate_classifier(
    dataset: Source,
    weights: str | Path | Classifier | None = None,
    split: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score the split named, else the validation split, else the test split, else everything."""
    classifier = weights if isinstance(weights, Classifier) else load_classifier(weights)
    whole, request = load_image_set(dataset), classifier.about.request
    stated = whole.class_attributes.get(whole.names[0], {})
    whole = select(
        whole,
        request.target if request.target in stated else None,
        request.only if FRUIT in stated else None,
    )
    split, chosen = choose_split(whole, split)
    log.info("Scoring %s.", "everything" if split == "all" else f"the {split} split")
    result = score(classifier, chosen, split, progress)
    if split not in ("val", "test") or not (learned := whole.subset("train").samples):
        return result
    samples = [*learned, *chosen.samples]
    leaks = warn_of_leaks(samples, find_copies(samples, progress), split)
    return replace(result, near_duplicates=leaks)


def score(classifier: Classifier, images: Dataset, split: str, progress: Progress) -> Evaluation:
    entries = entries_of(images)
    truths = _matched(sorted({entry.label for entry in entries}), images, classifier.about)
    results = classifier.predict(entry.path for entry in entries)
    outcomes, damaged = [], []
    for entry, found in zip(tracked(entries, "Classifying", progress), results, strict=True):
        if isinstance(found, OrchardeyeError):
            damaged.append(found)
        else:
            unsure = found.label == UNSURE
            outcomes.append(
                Outcome(entry.path, truths[entry.label], found.best, found.score, unsure)
            )
    if not outcomes:
        raise OrchardeyeError(f"no image could be read: {listed(damaged, 3, '; ')}")
    if damaged:
        log.warning("Left out (%d):\n  %s", len(damaged), listed(damaged, 20, "\n  "))
    return Evaluation(classifier.about, split, outcomes, len(damaged))


def _matched(labels: list[str], images: Dataset, about: Description) -> dict[str, str]:
    """The model's class for each label: of that name, of those attributes, or a word in it."""
    by_spelling = about.aliases | {spelling(name): name for name in about.names}
    by_attributes = {frozenset(values.items()): name for name, values in about.attributes.items()}
    matches, inferred = {}, []
    for label in labels:
        if name := by_spelling.get(spelling(label)):
            matches[label] = name
        elif name := by_attributes.get(
            frozenset(images.class_attributes.get(label, {}).items())
        ) or named_in(label, by_spelling):
            matches[label] = name
            inferred.append(f"{label} as {name}")
    if not matches:
        raise OrchardeyeError(
            f"the model's classes ({listed(about.names, 5)}) are not those of the images "
            f"({listed(labels, 5)})"
        )
    if inferred:
        log.info("Counting %s.", listed(inferred, 5))
    if unknown := [label for label in labels if label not in matches]:
        log.warning("The model lacks these classes, so they count as wrong: %s.", listed(unknown))
    return {label: matches.get(label, label) for label in labels}


def named_in(label: str, by_spelling: dict[str, str]) -> str | None:
    """The first and longest run of words that names a class: `apple` in `Red_Apples_1`."""
    parts = words(label)
    runs = (
        " ".join(parts[start:end])
        for start in range(len(parts))
        for end in range(len(parts), start, -1)
    )
    forms = (form for run in runs for form in (run, run.removesuffix("s"), run.removesuffix("es")))
    return next((by_spelling[form] for form in forms if form in by_spelling), None)
