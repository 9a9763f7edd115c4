"""The camera's motion, judged from how the fruit as a whole have moved."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

GATE = 0.6
"""Fruit are solid, so two places within this many diameters hold the same one."""
MAX_JUMP_M = 0.6
_VOTERS = 40
_AGREEMENT_M = 0.02
_STIFFNESS_M2 = 0.01
"""Holds the rotation still about any axis that the fruit do not spread around."""


def moved(move: NDArray, points: NDArray) -> NDArray:
    """`(..., 3)` points carried by a 4x4 transform."""
    return points @ move[:3, :3].T + move[:3, 3]


def mutual_nearest(costs: NDArray) -> tuple[NDArray, NDArray]:
    """The rows and columns that are each other's cheapest, at a cost under 1."""
    if not costs.size:
        return np.zeros(0, int), np.zeros(0, int)
    rows, columns = np.arange(len(costs)), costs.argmin(axis=1)
    agreed = (costs.argmin(axis=0)[columns] == rows) & (costs[rows, columns] < 1)
    return rows[agreed], columns[agreed]


def match(seen: NDArray, diameters: NDArray, known: NDArray) -> tuple[NDArray, NDArray]:
    """The rows of `seen` and of `known` that are the same fruit."""
    return mutual_nearest(cdist(seen, known) / (GATE * diameters[:, None]))


def align(seen: NDArray, diameters: NDArray, known: NDArray, expected: NDArray) -> NDArray:
    """The 4x4 move that best lays `seen` on `known`. `expected` is the likeliest shift."""
    move, agreeing = _settled(seen, diameters, known, expected, rounds=1)
    overlap = min(len(seen), len(known))
    if agreeing < overlap / 2:
        shift = _voted_shift(seen, known)
        other, others = _settled(seen, diameters, known, shift, rounds=3)
        # Any two fruit can be laid on each other, and a few by chance.
        if others >= max(3, 2 * agreeing, overlap / 4):
            return other
        if agreeing < 3:
            return _shifted(expected) if overlap > 6 else move
    return move


def _settled(
    seen: NDArray, diameters: NDArray, known: NDArray, shift: NDArray, rounds: int
) -> tuple[NDArray, int]:
    """Match and fit by turns, starting from `shift`. Also counts the fruit that fit closely."""
    move, agreeing = _shifted(shift), 0
    for _ in range(rounds):
        rows, columns = match(moved(move, seen), diameters, known)
        if not len(rows):
            break
        sources, targets = seen[rows], known[columns]
        misses = np.zeros(len(rows))
        for _ in range(2):
            move = _fitted(sources, targets, 1 / (1 + (misses / 0.003) ** 2))
            misses = np.linalg.norm(moved(move, sources) - targets, axis=1)
        agreeing = int((misses < _AGREEMENT_M / 2).sum())
    return move, agreeing


def _fitted(sources: NDArray, targets: NDArray, weights: NDArray) -> NDArray:
    """Kabsch's method, with a pull towards no rotation."""
    source, target = weights @ sources / weights.sum(), weights @ targets / weights.sum()
    spread = (weights * (targets - target).T) @ (sources - source) + _STIFFNESS_M2 * np.eye(3)
    left, _, right = np.linalg.svd(spread)
    move = np.eye(4)
    move[:3, :3] = left @ right
    move[:3, 3] = target - move[:3, :3] @ source
    return move


def _voted_shift(seen: NDArray, known: NDArray) -> NDArray:
    """The shift that most pairs of fruit suggest; of equals, the least."""
    voters = seen[:: 1 + len(seen) // _VOTERS]
    shifts = (known[None] - voters[:, None]).reshape(-1, 3)
    lengths = np.linalg.norm(shifts, axis=1)
    shifts, lengths = shifts[lengths < MAX_JUMP_M], lengths[lengths < MAX_JUMP_M]
    if not len(shifts):
        return np.zeros(3)
    votes = KDTree(shifts).query_ball_point(shifts, _AGREEMENT_M, return_length=True)
    return shifts[np.argmax(votes - lengths)]


def _shifted(shift: NDArray) -> NDArray:
    move = np.eye(4)
    move[:3, 3] = shift
    return move
