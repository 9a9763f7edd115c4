"""Recognising one fruit under two entries."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from orchardeye.robot.odometry import GATE

MIN_AGREEMENT = 0.2
"""Two recordings saw the same trees if this share of the fruit where they overlap coincide."""


class MappedFruit(BaseModel):
    recording: str
    label: str
    center_m: tuple[float, float, float]
    diameter_m: float
    sigma_m: float
    sightings: int
    pickable: bool
    """From any of the places that it was seen from."""


def without_doubles(fruits: Sequence[MappedFruit]) -> list[MappedFruit]:
    """Of one recording, in which a fruit may have lost its id."""
    return _joined(fruits, _coinciding(fruits))


def combined(recordings: Sequence[Sequence[MappedFruit]]) -> list[MappedFruit]:
    """Of recordings with poses.

    Rows that were each recorded from their own origin overlap too, but coincide only by chance.
    """
    recordings = [fruits for fruits in recordings if fruits]
    fruits = [fruit for recording in recordings for fruit in recording]
    owners = np.repeat(np.arange(len(recordings)), [len(recording) for recording in recordings])
    centers = [centers_of(recording) for recording in recordings]
    pairs, same = _coinciding(fruits), []
    for first, second in np.unique(owners[pairs], axis=0):
        shared = pairs[(owners[pairs] == (first, second)).all(axis=1)]
        overlap = min(_within(*both) for both in permutations((centers[first], centers[second])))
        if len(shared) >= MIN_AGREEMENT * overlap:
            same += shared.tolist()
    return _joined(fruits, same)


def centers_of(fruits: Sequence[MappedFruit]) -> NDArray:
    return np.array([fruit.center_m for fruit in fruits]).reshape(-1, 3)


def _within(points: NDArray, others: NDArray) -> int:
    return int(((points >= others.min(axis=0)) & (points <= others.max(axis=0))).all(axis=1).sum())


def _coinciding(fruits: Sequence[MappedFruit]) -> NDArray:
    centers, gates = centers_of(fruits), GATE * np.array([fruit.diameter_m for fruit in fruits])
    pairs = KDTree(centers).query_pairs(gates.max(initial=0), output_type="ndarray")
    distances = np.linalg.norm(centers[pairs[:, 0]] - centers[pairs[:, 1]], axis=1)
    return pairs[distances < gates[pairs].mean(axis=1)]


def _joined(fruits: Sequence[MappedFruit], pairs: NDArray | list[list[int]]) -> list[MappedFruit]:
    """One entry for each linked group: the best measured, with the sightings of all."""
    groups = DisjointSet(range(len(fruits)))
    for first, second in pairs:
        groups.merge(int(first), int(second))
    joined = []
    for rows in groups.subsets():
        group = [fruits[row] for row in sorted(rows)]
        best = min(group, key=lambda fruit: fruit.sigma_m**2 / fruit.sightings)
        totals = {
            "sightings": sum(fruit.sightings for fruit in group),
            "pickable": any(fruit.pickable for fruit in group),
        }
        joined.append(best.model_copy(update=totals))
    return joined
