"""Where a model goes wrong, at its best-F1 threshold and IoU 0.5."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.detect.evaluation.scoring import Evaluation


class ImageMistakes(NamedTuple):
    """Rows of one image's detections that are `right` and `wrong`, and of its `missed` labels."""

    image: int
    right: NDArray
    wrong: NDArray
    missed: NDArray


def _wrong_and_missed(evaluation: Evaluation) -> tuple[NDArray, NDArray]:
    pairs = evaluation.overlaps.pairs
    wrong = np.zeros(len(evaluation.overlaps.found.image), bool)
    wrong[evaluation.kept] = True
    wrong[evaluation.right] = False
    missed = evaluation.matches.wanted.copy()
    missed[pairs.truth[evaluation.right_pairs]] = False
    return wrong, missed


def confusions(evaluation: Evaluation) -> NDArray:
    """Counts by true class (rows) and predicted class; the last of each stands for "nothing"."""
    pairs, matcher = evaluation.overlaps.pairs, evaluation.matcher
    counts = np.zeros((len(evaluation.names) + 1,) * 2, int)
    right = matcher.found_classes[evaluation.right]
    np.add.at(counts, (right, right), 1)
    wrong, missed = _wrong_and_missed(evaluation)
    rows = np.flatnonzero(wrong[pairs.found] & missed[pairs.truth])
    rows = rows[np.argsort(-pairs.iou[rows], kind="stable")]
    for found, truth in zip(pairs.found[rows].tolist(), pairs.truth[rows].tolist(), strict=True):
        if wrong[found] and missed[truth]:
            wrong[found] = missed[truth] = False
            counts[matcher.truth_classes[truth], matcher.found_classes[found]] += 1
    np.add.at(counts[-1], matcher.found_classes[wrong], 1)
    np.add.at(counts[:, -1], matcher.truth_classes[missed], 1)
    return counts


def worst_images(evaluation: Evaluation, count: int) -> list[ImageMistakes]:
    """The images with the most wrong detections and missed objects together."""
    overlaps = evaluation.overlaps
    wrong, missed = _wrong_and_missed(evaluation)
    right = np.zeros_like(wrong)
    right[evaluation.right] = True
    mistakes = evaluation.image_counts @ (-2, 1, 1)
    worst = np.argsort(-mistakes, kind="stable")[: min(count, np.count_nonzero(mistakes))]
    return [
        ImageMistakes(
            image,
            np.flatnonzero(right[overlaps.found.image == image]),
            np.flatnonzero(wrong[overlaps.found.image == image]),
            np.flatnonzero(missed[overlaps.truths.image == image]),
        )
        for image in worst.tolist()
    ]
