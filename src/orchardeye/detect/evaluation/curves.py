"""Precision against recall, from matches."""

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

    def precision(self, weights: NDArray | None = None) -> NDArray:
        """`(classes, thresholds, recalls)`; NaN for a class without objects.

        `weights` says how many times each image counts.
        """
        weights = np.ones(self._images, int) if weights is None else weights
        classes = len(self._starts) - 1
        totals = np.bincount(self._truth_class, weights[self._truth_image], classes)
        weight = weights[self._image]
        curves = np.zeros((classes, len(IOU_THRESHOLDS), len(RECALLS)))
        curves[totals == 0] = np.nan
        seen = np.zeros(len(weight) + 1, int)
        for level, hits in enumerate(self._hits):
            if self._counted or level == 0:
                np.cumsum(weight * self._counted[level] if self._counted else weight, out=seen[1:])
            bounds = np.searchsorted(hits, self._starts)
            for index in np.flatnonzero((totals > 0) & (np.diff(bounds) > 0)):
                # Precision peaks at hits, so the other detections only need counting.
                own = hits[bounds[index] : bounds[index + 1]]
                right = weight[own].cumsum()
                precision = right / np.maximum(seen[1:][own] - seen[self._starts[index]], 1)
                envelope = np.maximum.accumulate(precision[::-1])[::-1]
                reached = np.searchsorted(right / totals[index], RECALLS)
                reached = reached[reached < len(own)]
                curves[index, level, : len(reached)] = envelope[reached]
        return curves


def mean_precision(curves: NDArray) -> float | None:
    """AP: the mean over what is not NaN, or `None` if there were no objects."""
    known = curves[~np.isnan(curves)]
    return float(known.mean()) if known.size else None
