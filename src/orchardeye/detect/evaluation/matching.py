"""COCO's greedy matching, for all images and all ten IoU thresholds at once."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from orchardeye.detect.evaluation.overlaps import Overlaps

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_ALL = (1 << len(IOU_THRESHOLDS)) - 1


@dataclass(frozen=True)
class Matches:
    """What became of each detection. Bit `t` stands for `IOU_THRESHOLDS[t]`."""

    hits: NDArray
    ignored: NDArray
    """Neither right nor wrong: in a crowd, or outside the range of sizes."""
    wanted: NDArray
    """For each true object, whether it is to be found."""
    pairs: NDArray
    """The rows of `Overlaps.pairs` that are hits at IoU 0.5."""


def ranks(groups: NDArray) -> NDArray:
    """Each item's position within its run of equal values."""
    positions = np.arange(len(groups))
    return positions - np.maximum.accumulate(positions * (np.diff(groups, prepend=-1) != 0))


class Matcher:
    """Gives each detection, best first, the free object that it overlaps most."""

    def __init__(self, overlaps: Overlaps, agnostic: bool, max_dets: int | None):
        self.overlaps = overlaps
        truths, found, pairs = overlaps.truths, overlaps.found, overlaps.pairs
        self.truth_classes = np.zeros_like(truths.classes) if agnostic else truths.classes
        self.found_classes = np.zeros_like(found.classes) if agnostic else found.classes

        # Equal scores keep pycocotools' order: by image, then by class, then as given.
        count = int(found.classes.max(initial=0)) + 2
        order = np.argsort(found.image * count + found.classes, kind="stable")
        order = order[np.argsort(-found.scores[order], kind="stable")]
        order = order[self.found_classes[order] >= 0]
        group = found.image * count + self.found_classes
        if max_dets is not None:
            grouped = np.argsort(group[order], kind="stable")
            order = order[np.sort(grouped[ranks(group[order][grouped]) < max_dets])]
        self.order = order
        """The detections that count, best first."""

        position = np.full(len(group), -1)
        position[order] = np.arange(len(order))
        alike = self.found_classes[pairs.found] == self.truth_classes[pairs.truth]
        rows = np.flatnonzero(alike & (position[pairs.found] >= 0))
        # One number for each detection, rising by image and class, then as the score falls.
        turn = group[pairs.found[rows]] * len(group) + position[pairs.found[rows]]
        by_turn = np.argsort(turn, kind="stable")
        rows, turn = rows[by_turn], turn[by_turn]
        shared = np.flatnonzero((np.diff(turn, prepend=-1) == 0) | (np.diff(turn, append=-1) == 0))
        choice = rows[shared]
        truth = pairs.truth[choice]
        keys = (-truth, -truths.classes[truth], -pairs.iou[choice], turn[shared])
        rows[shared] = choice[np.lexsort(keys)]
        self._rows, self._turn = rows, np.cumsum(np.diff(turn, prepend=-1) != 0)

        # Images and classes do not affect each other, so a round takes one pair from each.
        rounds = ranks(group[pairs.found[rows]])
        self._by_round = np.argsort(rounds, kind="stable")
        self._round_starts = np.concatenate([[0], np.bincount(rounds).cumsum()]).tolist()

    def match(self, areas: tuple[float, float] = (0, np.inf)) -> Matches:
        truths, found, pairs = self.overlaps.truths, self.overlaps.found, self.overlaps.pairs
        wanted = ~truths.crowd & (truths.area >= areas[0]) & (truths.area <= areas[1])
        # A detection falls back on an unwanted object only if no wanted one is free.
        preferred = np.argsort(self._turn * 2 + ~wanted[pairs.truth[self._rows]], kind="stable")
        rows = self._rows[preferred][self._by_round]
        detection, truth = pairs.found[rows], pairs.truth[rows]
        reached = np.searchsorted(IOU_THRESHOLDS, pairs.iou[rows], side="right")
        won = ((1 << reached) - 1).astype(np.uint16)
        exclusive = np.where(truths.crowd[truth], 0, _ALL).astype(np.uint16)

        matched, taken = np.zeros(len(found.image), np.uint16), np.zeros(len(wanted), np.uint16)
        for start, stop in pairwise(self._round_starts):
            now = slice(start, stop)
            won[now] &= ~(matched[detection[now]] | taken[truth[now]])
            matched[detection[now]] |= won[now]
            taken[truth[now]] |= won[now] & exclusive[now]

        won[~wanted[truth]] = 0
        hits = np.bincount(detection, won, len(matched)).astype(np.uint16)
        outside = (found.area < areas[0]) | (found.area > areas[1])
        ignored = np.where(outside, _ALL, matched).astype(np.uint16) & ~hits
        return Matches(hits, ignored, wanted, rows[won & 1 > 0])
