"""Seeded splits that share out each class and keep related images together."""

import logging
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import SPLITS, Dataset, Sample
from orchardeye.annotations.duplicates import identical_files
from orchardeye.annotations.layout import split_named
from orchardeye.annotations.problems import listed
from orchardeye.core.errors import OrchardeyeError

log = logging.getLogger(__name__)

_SWAP_ROUNDS = 600
_SWAPS_TRIED = 128

type Grouping = Callable[[Sample], Hashable]


def choose_split(dataset: Dataset, name: str | None = None) -> tuple[str, Dataset]:
    """The split named, or `all`; without a name the validation split, else test, else all."""
    name = name or next((split for split in ("val", "test") if split in dataset.splits), "all")
    if name.lower() == "all":
        return "all", dataset
    if (split := split_named(name)) is None or split not in dataset.splits:
        raise OrchardeyeError(
            f"there is no split {name!r}; choose from {listed([*dataset.splits, 'all'])}"
        )
    return split, dataset.subset(split)


def grouping(rule: str) -> Grouping:
    """Group by `folder`, or by what a regular expression, or its first group, finds in the stem."""
    if rule == "folder":
        return lambda sample: sample.path.parent
    try:
        pattern = re.compile(rule)
    except re.error as error:
        raise OrchardeyeError(f"{rule!r} is not a regular expression: {error}") from error

    def group_of(sample: Sample) -> str:
        if not (match := pattern.search(sample.path.stem)):
            raise OrchardeyeError(f"{sample.path}: its stem does not match the group rule {rule}")
        return match[1] if pattern.groups else match[0]

    return group_of


def split_dataset(
    dataset: Dataset,
    val: float = 0.2,
    test: float = 0.0,
    seed: int = 0,
    group: Grouping | None = None,
) -> Dataset:
    """Share all images out anew. A group, or a set of identical files, stays in one split."""
    if not (val >= 0 and test >= 0 and 0 < val + test < 1):
        raise OrchardeyeError("the val and test shares must add up to more than 0 and less than 1")
    shares = {s: n for s, n in zip(SPLITS, (1 - val - test, val, test), strict=True) if n}
    chosen = deal(dataset, list(shares.values()), seed, group, identical_files(dataset.samples))
    pairs = zip(dataset.samples, np.array(list(shares))[chosen].tolist(), strict=True)
    return replace(dataset, samples=[replace(sample, split=split) for sample, split in pairs])


def deal(
    dataset: Dataset,
    shares: Sequence[float],
    seed: int,
    group: Grouping | None,
    copies: Sequence[list[int]],
) -> NDArray:
    """For each image, the index of its share. Groups and lists of `copies` stay whole."""
    samples = dataset.samples
    groups = _groups(samples, group, copies, largest=max(2, min(shares) * len(samples)))
    count = int(groups.max(initial=-1)) + 1
    if count < len(shares):
        raise OrchardeyeError(f"{count} images or groups are too few for {len(shares)} splits")
    objects = np.zeros((count, len(dataset.names)), np.float32)
    owners = groups.repeat([len(sample.classes) for sample in samples])
    np.add.at(objects, (owners, np.concatenate([sample.classes for sample in samples])), 1)
    return _share_out(objects, np.bincount(groups), np.array(shares), seed)[groups]


def with_validation(dataset: Dataset, share: float = 0.15, seed: int = 0) -> Dataset:
    """A set ready for training: every image has a split, and some are in `val`.

    Existing `val` and `test` images stay as they are.
    """
    held = [sample for sample in dataset.samples if sample.split in ("val", "test")]
    free = [replace(s, split="train") for s in dataset.samples if s.split not in ("val", "test")]
    if "val" not in dataset.splits:
        free = list(split_dataset(replace(dataset, samples=free), share, seed=seed).samples)
    return replace(dataset, samples=free + held)


def _groups(
    samples: Sequence[Sample], group: Grouping | None, alike: Sequence[list[int]], largest: float
) -> NDArray:
    """A number from 0 for each sample's group, with groups that share a picture merged."""
    numbers: dict[Hashable, int] = {}
    keys = map(group, samples) if group else range(len(samples))
    groups = [numbers.setdefault(key, len(numbers)) for key in keys]
    parent = list(range(len(numbers)))

    def root(number: int) -> int:
        while parent[number] != number:
            parent[number] = parent[parent[number]]
            number = parent[number]
        return number

    for copies in alike:
        if len(copies) > largest:
            first = samples[copies[0]].path
            log.warning("%s: its %d copies are too many to keep in one split.", first, len(copies))
            continue
        for index in copies[1:]:
            parent[root(groups[index])] = root(groups[copies[0]])
    return np.unique(np.array([root(number) for number in groups], int), return_inverse=True)[1]


def _share_out(objects: NDArray, images: NDArray, shares: NDArray, seed: int) -> NDArray:
    """A split for each group: first by the numbers of images, then evened out by class."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(images))
    order = order[np.argsort(-images[order], kind="stable")]
    held = [0] * len(shares)
    weights = shares.tolist()
    chosen = np.zeros(len(images), int)
    for done, (index, count) in enumerate(zip(order.tolist(), images[order].tolist(), strict=True)):
        empty = [split for split, amount in enumerate(held) if not amount]
        allowed = empty if len(order) - done <= len(empty) else range(len(held))
        split = chosen[index] = min(allowed, key=lambda one: (held[one] + count / 2) / weights[one])
        held[split] += count
    # Background images are shared out as if they were a class.
    content = np.column_stack([objects, images * ~objects.any(axis=1), images])
    _swap_towards_balance(chosen, content / np.maximum(content.sum(axis=0), 1), shares, random)
    return chosen


def _swap_towards_balance(
    chosen: NDArray, content: NDArray, shares: NDArray, random: np.random.Generator
) -> None:
    """Swap groups while that brings each split nearer to its share of every column of `content`."""
    excess = np.stack([content[chosen == n].sum(axis=0) - share for n, share in enumerate(shares)])
    # Groups that hold much of some class, as any group of a rare one does, are tried more often.
    reach = np.cumsum(content.max(axis=1))
    for _ in range(_SWAP_ROUNDS):
        first = np.searchsorted(reach, random.uniform(0, reach[-1], _SWAPS_TRIED))
        second = random.integers(len(chosen), size=_SWAPS_TRIED)
        giver, taker, moved = chosen[first], chosen[second], content[first] - content[second]
        change = (moved * (moved - 2 * excess[giver])).sum(axis=1) / shares[giver]
        change += (moved * (moved + 2 * excess[taker])).sum(axis=1) / shares[taker]
        if change[best := change.argmin()] < -1e-9:
            excess[giver[best]] -= moved[best]
            excess[taker[best]] += moved[best]
            chosen[first[best]], chosen[second[best]] = taker[best], giver[best]
