"""Precision against recall, from matches."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from orchardeye.detect.evaluation.matching import IOU_THRESHOLDS, Matcher, Matches

RECALLS = np.linspace(0, 1, 101)


class Curves:
    """Each class's ranked detections, from which curves follow for any weighting of the images."""

    def __init__(self, matcher: Matcher, matches: Matches, class_count: int):
        overlaps, order = matcher.overlaps, matcher.order
        # numpy sorts small integers in linear time.
        classes = matcher.found_classes[order].astype(np.min_scalar_type(class_count))
        order = order[np.argsort(classes, kind="stable")]
        self._image = overlaps.found.image[order]
        self._starts = np.searchsorted(matcher.found_classes[order], np.arange(class_count + 1))
        self._truth_image = overlaps.truths.image[matches.wanted]
        self._truth_class = matcher.truth_classes[matches.wanted]
        self._images = overlaps.images
        hits, ignored = matches.hits[order], matches.ignored[order]
        bits = [np.uint16(1 << level) for level in range(len(IOU_THRESHOLDS))]
        self._hits = [np.flatnonzero(hits & bit > 0) for bit in bits]
        self._counted = [ignored & bit == 0 for bit in bits] if ignored.any() else None
        self._bounds = [np.searchsorted(hits, self._starts) for hits in self._hits]

    def precision(self) -> NDArray:
        """`(classes, thresholds, recalls)`; NaN for a class without objects."""
        weights = np.ones(self._images, int)
        totals = self._totals(weights)
        curves = np.zeros((len(totals), len(IOU_THRESHOLDS), len(RECALLS)))
        for level, (heights, widths) in enumerate(self._steps(weights, totals)):
            reached = np.diff(_running(widths)[self._bounds[level]])
            curves[:, level][np.arange(len(RECALLS)) < reached[:, None]] = heights.repeat(widths)
        curves[totals == 0] = np.nan
        return curves

    def ap(self, weights: NDArray) -> NDArray:
        """AP at each threshold if each image counts `weights` times; NaN without objects."""
        totals = self._totals(weights)
        areas = [(heights * widths).sum() for heights, widths in self._steps(weights, totals)]
        return np.divide(areas, len(RECALLS) * np.count_nonzero(totals) or np.nan)

    def _totals(self, weights: NDArray) -> NDArray:
        return np.bincount(self._truth_class, weights[self._truth_image], len(self._starts) - 1)

    def _steps(self, weights: NDArray, totals: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
        """For each threshold, the curves' height at each hit, and how many `RECALLS` it spans.

        Precision peaks at hits, so the other detections only need counting.
        """
        weight = weights[self._image]
        for level, (hits, bounds) in enumerate(zip(self._hits, self._bounds, strict=True)):
            if self._counted or level == 0:
                seen = _running(weight * self._counted[level] if self._counted else weight)
            firsts, lengths = bounds[:-1], np.diff(bounds)
            right = _running(weight[hits])
            right = right[1:] - right[firsts].repeat(lengths)
            found = seen[1:][hits] - seen[self._starts[:-1]].repeat(lengths)
            # With each class lowered beneath the one before, one running maximum serves all.
            lift = (2.0 * np.arange(len(totals))).repeat(lengths)
            sunk = right / np.maximum(found, 1) - lift
            heights = np.maximum.accumulate(sunk[::-1])[::-1] + lift
            reached = RECALLS.searchsorted(right / np.maximum(totals, 1).repeat(lengths), "right")
            widths, opening = np.diff(reached, prepend=0), firsts[lengths > 0]
            widths[opening] = reached[opening]
            yield heights, widths


def _running(counts: NDArray) -> NDArray:
    return np.cumulative_sum(counts, include_initial=True)


def mean_precision(curves: NDArray) -> float | None:
    """AP: the mean over what is not NaN, or `None` if there were no objects."""
    known = curves[~np.isnan(curves)]
    return float(known.mean()) if known.size else None
