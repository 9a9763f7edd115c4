"""All images' objects and detections as flat columns, with the pairs that overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from hotcoco import mask as rle_tools
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Sample
from orchardeye.annotations.outlines import rectangle, to_rle
from orchardeye.annotations.traced import rles_of
from orchardeye.core import boxes
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, tracked

MIN_IOU = 0.5
MAX_PAIRS = 250_000
"""In one image. A tree of 5,000 fruit, each detected ten times, has a fifth of this."""
_BLOCK = 1 << 20
"""The most overlaps held at once, however crowded an image is."""


class Truths(NamedTuple):
    image: NDArray
    classes: NDArray
    area: NDArray
    crowd: NDArray


class Found(NamedTuple):
    image: NDArray
    classes: NDArray
    area: NDArray
    scores: NDArray


class Pairs(NamedTuple):
    """Rows of `Found` and `Truths` that overlap by `MIN_IOU` or more, whatever their classes."""

    found: NDArray
    truth: NDArray
    iou: NDArray


@dataclass(frozen=True)
class Overlaps:
    images: int
    truths: Truths
    found: Found
    pairs: Pairs


def find_overlaps(
    samples: Sequence[Sample],
    predictions: Sequence[Detections],
    classes: Sequence[NDArray],
    masks: bool,
    progress: Progress,
) -> Overlaps:
    """`classes` holds each image's predicted classes as the labels number them."""
    truth_counts = [len(sample.boxes) for sample in samples]
    found_counts = [len(detections) for detections in predictions]
    truth_boxes = np.concatenate([s.boxes if s.unclipped is None else s.unclipped for s in samples])
    truth_xywh = boxes.to_xywh(truth_boxes.astype(float))
    found_xywh = boxes.to_xywh(np.concatenate([one.boxes for one in predictions], dtype=float))
    found_area = found_xywh[:, 2] * found_xywh[:, 3]

    pairs = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
    first_truth = first_found = 0
    for index in tracked(range(len(samples)), "Scoring masks" if masks else "Scoring", progress):
        truth_rows = slice(first_truth, first_truth + truth_counts[index])
        found_rows = slice(first_found, first_found + found_counts[index])
        truths: Any = truth_xywh[truth_rows]
        found: Any = found_xywh[found_rows]
        if masks and len(found):
            truths, found = _rles(samples[index], predictions[index])
            found_area[found_rows] = rle_tools.area(found)
        for row, column, iou in _close_pairs(found, truths, samples[index]):
            pairs.append((row + first_found, column + first_truth, iou))
        first_truth, first_found = truth_rows.stop, found_rows.stop

    images = np.arange(len(samples))
    return Overlaps(
        len(samples),
        Truths(
            images.repeat(truth_counts),
            np.concatenate([sample.classes for sample in samples]).astype(int),
            np.concatenate([sample.areas for sample in samples]),
            np.concatenate([sample.crowd for sample in samples]),
        ),
        Found(
            images.repeat(found_counts),
            np.concatenate(classes),
            found_area,
            np.concatenate([detections.scores for detections in predictions], dtype=float),
        ),
        Pairs(*map(np.concatenate, zip(*pairs, strict=True))),
    )


def _close_pairs(found: Any, truths: Any, sample: Sample) -> Iterator[tuple[NDArray, ...]]:
    """Rows, columns and overlaps, a block at a time, of two lists of boxes or of masks."""
    step, total = max(1, _BLOCK // max(1, len(truths))), 0
    for start in range(0, len(found) if len(truths) else 0, step):
        iou = rle_tools.iou(found[start : start + step], truths, sample.crowd).ravel()
        close = np.flatnonzero(iou >= MIN_IOU)
        if (total := total + len(close)) > MAX_PAIRS:
            raise OrchardeyeError(
                f"{sample.path}: more than the limit of {MAX_PAIRS:,} overlapping pairs of "
                "detections and labels; remove repeated boxes"
            )
        row, column = np.divmod(close, len(truths))
        yield row + start, column, iou[close]


def _rles(sample: Sample, detections: Detections) -> tuple[list, list]:
    if not all(sample.size):
        raise OrchardeyeError(f"{sample.path}: masks cannot be scored without the image's size")
    truths = [
        to_rle(outline or [rectangle(box)], sample.size)
        for outline, box in zip(sample.outlines, sample.boxes, strict=True)
    ]
    return truths, rles_of(detections, sample.size)
