"""The figures of one model on one data set."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.traced import has_masks
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, silent
from orchardeye.detect.evaluation.classes import match_names
from orchardeye.detect.evaluation.curves import Curves, mean_precision
from orchardeye.detect.evaluation.matching import Matcher
from orchardeye.detect.evaluation.overlaps import Overlaps, find_overlaps

log = logging.getLogger(__name__)

COCO_MAX_DETS = 100
SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}


class Evaluation:
    """Figures for boxes, or for masks. Those that take more work are found when first asked for.

    `precision`, `recall`, `f1` and the counts pool all classes at IoU 0.5, and take the detections
    that score `threshold` or more, which is where F1 is best.
    """

    def __init__(
        self, overlaps: Overlaps, names: tuple[str, ...], agnostic: bool, max_dets: int | None
    ):
        self.overlaps, self.agnostic, self.max_dets = overlaps, agnostic, max_dets
        self.names = ("all",) if agnostic else names
        self.masks: Evaluation | None = None
        """The same figures for masks, if they were asked for."""
        self.matcher = Matcher(overlaps, agnostic, max_dets)
        self.matches = self.matcher.match()
        self.ranked = Curves(self.matcher, self.matches, len(self.names))
        self.curves = self.ranked.precision()
        """Precision by class, IoU threshold and recall."""
        self.ap = mean_precision(self.curves) or 0.0
        self.ap50 = mean_precision(self.curves[:, 0]) or 0.0
        self.ap75 = mean_precision(self.curves[:, 5]) or 0.0

        self.objects = int(self.matches.wanted.sum())
        self.kept, self.threshold = self._best_f1()
        """The rows of the detections that pass the threshold, less those in crowds."""
        self.right = self.kept[self.matches.hits[self.kept] & 1 > 0]
        self.precision, self.recall, self.f1 = _rates(len(self.right), len(self.kept), self.objects)

    def _best_f1(self) -> tuple[NDArray, float | None]:
        order = self.matcher.order[self.matches.ignored[self.matcher.order] & 1 == 0]
        if not len(order):
            return order, None
        scores = self.overlaps.found.scores[order]
        right = np.cumsum(self.matches.hits[order] & 1)
        # A threshold cannot part equal scores.
        cuts = np.flatnonzero(np.diff(scores, append=-np.inf))
        best = cuts[np.argmax(right[cuts] / (cuts + 1 + self.objects))]
        return order[: best + 1], float(scores[best])

    def _counts(self, of_truths: NDArray, of_found: NDArray, length: int) -> NDArray:
        groups = (of_found[self.right], of_found[self.kept], of_truths[self.matches.wanted])
        return np.stack([np.bincount(group, minlength=length) for group in groups], axis=1)

    @cached_property
    def image_counts(self) -> NDArray:
        """For each image: right detections, all detections, objects."""
        overlaps = self.overlaps
        return self._counts(overlaps.truths.image, overlaps.found.image, overlaps.images)

    @property
    def count_error(self) -> dict[str, float]:
        """Detections less objects in an image: the mean size, root mean square and mean."""
        errors = self.image_counts[:, 1] - self.image_counts[:, 2]
        return {
            "mae": float(np.abs(errors).mean()),
            "rmse": float(np.sqrt((errors**2).mean())),
            "bias": float(errors.mean()),
        }

    @property
    def right_pairs(self) -> NDArray:
        """The rows of `Overlaps.pairs` that join the right detections to their objects."""
        rows = self.matches.pairs
        return rows[np.isin(self.overlaps.pairs.found[rows], self.right, kind="table")]

    @property
    def mean_iou(self) -> float | None:
        """The mean overlap of the right detections with their objects."""
        overlaps = self.overlaps.pairs.iou[self.right_pairs]
        return float(overlaps.mean()) if len(overlaps) else None

    @cached_property
    def classes(self) -> dict[str, dict[str, Any]]:
        """Figures by class name; AP is `None` for a class without objects."""
        matcher = self.matcher
        counts = self._counts(matcher.truth_classes, matcher.found_classes, len(self.names))
        return {
            name: {
                "objects": row[2],
                "ap": mean_precision(curves),
                "ap50": mean_precision(curves[0]),
                **dict(zip(("precision", "recall", "f1"), _rates(*row), strict=True)),
            }
            for name, curves, row in zip(self.names, self.curves, counts.tolist(), strict=True)
        }

    @cached_property
    def sizes(self) -> dict[str, dict[str, Any]]:
        """Figures for COCO's small, medium and large objects; AP is `None` if there are none."""
        figures = {}
        for name, areas in SIZES.items():
            matches = self.matcher.match(areas)
            curves = Curves(self.matcher, matches, len(self.names)).precision()
            figures[name] = {
                "objects": int(matches.wanted.sum()),
                "ap": mean_precision(curves),
                "ap50": mean_precision(curves[:, 0]),
            }
        return figures

    @cached_property
    def capped(self) -> Evaluation | None:
        """The figures with COCO's limit of 100 detections, if that would drop any."""
        if self.max_dets is not None:
            return None
        order = self.matcher.order
        groups = self.overlaps.found.image * len(self.names) + self.matcher.found_classes
        if np.unique_counts(groups[order]).counts.max(initial=0) <= COCO_MAX_DETS:
            return None
        return Evaluation(self.overlaps, self.names, self.agnostic, COCO_MAX_DETS)

    def as_dict(self) -> dict[str, Any]:
        plain = ("ap", "ap50", "ap75", "precision", "recall", "f1", "threshold", "mean_iou")
        figures = {key: getattr(self, key) for key in (*plain, "count_error", "sizes", "classes")}
        figures |= {
            "images": self.overlaps.images,
            "objects": self.objects,
            "detections": len(self.matcher.order),
            "max_dets": self.max_dets,
        }
        if self.capped:
            figures["max_dets_100"] = {"ap": self.capped.ap, "ap50": self.capped.ap50}
        if self.masks:
            figures |= {"mask_ap": self.masks.ap, "mask_ap50": self.masks.ap50}
            figures["masks"] = self.masks.as_dict()
        return figures


def _rates(right: int, found: int, objects: int) -> tuple[float, float, float]:
    return right / max(found, 1), right / max(objects, 1), 2 * right / max(found + objects, 1)


def evaluate(
    dataset: Dataset,
    predictions: Sequence[Detections],
    agnostic: bool = False,
    masks: bool = False,
    max_dets: int | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score one `Detections` for each of the data set's samples.

    `max_dets` keeps only that many for each image and class; 100 gives pycocotools' figures.
    """
    if len(predictions) != len(dataset):
        raise ValueError(f"{len(dataset)} images, but predictions for {len(predictions)}")
    if not predictions:
        raise OrchardeyeError("there are no images to score")
    if masks:
        require_outlines(dataset)
        if plain := sum(outline is None for one in dataset.samples for outline in one.outlines):
            log.warning("%d labels have no outline; their boxes stand in.", plain)
        if {has_masks(found) for found in predictions if len(found)} == {False}:
            raise OrchardeyeError("the predictions have no masks to score; leave out --masks")
    classes = _numbered_as_labels(dataset, predictions, agnostic)

    def scored(by_mask: bool) -> Evaluation:
        overlaps = find_overlaps(dataset.samples, predictions, classes, by_mask, progress)
        return Evaluation(overlaps, dataset.names, agnostic, max_dets)

    evaluation = scored(False)
    evaluation.masks = scored(True) if masks else None
    if not evaluation.objects:
        log.warning("These images have no labelled objects, so AP and recall mean nothing.")
    return evaluation


def require_outlines(dataset: Dataset) -> None:
    if not any(any(sample.outlines) for sample in dataset.samples):
        raise OrchardeyeError("the labels have no outlines to score masks by; leave out --masks")


def _numbered_as_labels(
    dataset: Dataset, predictions: Sequence[Detections], agnostic: bool
) -> list[NDArray]:
    if agnostic:
        return [found.classes.astype(int) for found in predictions]
    lists = dict.fromkeys(found.names for found in predictions if len(found))
    predicted = list(dict.fromkeys(name for names in lists for name in names))
    index_of, notice = match_names(predicted, dataset)
    if notice:
        log.warning(notice)
    tables = {names: np.array([index_of[name] for name in names], int) for names in lists}
    nothing = np.zeros(0, int)
    return [tables[found.names][found.classes] if len(found) else nothing for found in predictions]
