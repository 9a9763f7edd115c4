"""Images with one class each, held as a `Dataset` whose images have one object each."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.layout import spelling
from orchardeye.annotations.problems import listed
from orchardeye.annotations.splitting import Grouping, grouping
from orchardeye.classify.attributes import FRUIT, attributes_of
from orchardeye.core.errors import OrchardeyeError

log = logging.getLogger(__name__)

MAX_CLASSES = 2000
_NO_BOX = np.zeros((1, 4))


class Entry(NamedTuple):
    path: Path
    label: str
    split: str | None = None
    group: str | None = None
    """Images of one group, such as one fruit or one tree, are never parted."""


def image_set(
    entries: Sequence[Entry], attributes: Mapping[str, Mapping[str, str]] | None = None
) -> Dataset:
    """Labels that differ only in case or separators are one class.

    Without `attributes` for each label, they are read from the labels' words.
    """
    labels = dict.fromkeys(entry.label for entry in entries)
    firsts = {spelling(label): label for label in reversed(labels)}
    if len(firsts) > MAX_CLASSES:
        raise OrchardeyeError(f"{len(firsts)} classes are more than the limit of {MAX_CLASSES}")
    numbers = {key: number for number, key in enumerate(sorted(firsts))}
    classes = {label: np.array([numbers[spelling(label)]]) for label in labels}
    samples = [
        Sample(path, (0, 0), _NO_BOX, classes[label], split=split, attributes=[{"group": group}])
        for path, label, split, group in entries
    ]
    names = tuple(firsts[key] for key in numbers)
    known = attributes_of(names) if attributes is None else attributes
    return Dataset(names, samples, class_attributes={n: known[n] for n in names if known.get(n)})


def classes_of(samples: Iterable[Sample]) -> NDArray:
    return np.array([sample.classes[0] for sample in samples], int)


def entries_of(dataset: Dataset) -> list[Entry]:
    return [
        Entry(s.path, dataset.names[s.classes[0]], s.split, s.attributes[0]["group"])
        for s in dataset.samples
    ]


def select(dataset: Dataset, target: str | None = None, only: str | None = None) -> Dataset:
    """The images of the fruit `only`, with the values of the attribute `target` as classes."""
    if not target and not only:
        return dataset
    entries, attributes = entries_of(dataset), dataset.class_attributes
    if only:
        fruits = _values(dataset, FRUIT)
        if spelling(only) not in fruits.values():
            found = listed(sorted(set(fruits.values())))
            raise OrchardeyeError(f"there is no fruit {only!r}; choose from {found}")
        entries = [entry for entry in entries if fruits[entry.label] == spelling(only)]
    if target:
        values = _values(dataset, target)
        entries = [entry._replace(label=values[entry.label]) for entry in entries]
        attributes = {value: {target: value} for value in values.values()}
    return image_set(entries, attributes)


def _values(dataset: Dataset, attribute: str) -> dict[str, str]:
    if attribute not in dataset.class_attributes.get(dataset.names[0], {}):
        raise OrchardeyeError(f"the classes {listed(dataset.names, 4)} do not tell the {attribute}")
    return {name: values[attribute] for name, values in dataset.class_attributes.items()}


def groups_by(rule: str | None) -> Grouping:
    """By `rule`, as `orchardeye split` takes it; without one, by a table's `group` column."""
    if rule:
        return grouping(rule)
    return lambda sample: sample.attributes[0]["group"] or sample.path


def only_rows(dataset: Dataset, rows: Iterable[int]) -> Dataset:
    return replace(dataset, samples=[dataset.samples[row] for row in rows])
