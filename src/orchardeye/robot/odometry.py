"""The camera's motion, judged from how the fruit as a whole have moved."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.kernel import kernel
from orchardeye.robot.vectors import moved, squared_distance

GATE = 0.6
"""Fruit are solid, so two places within this many diameters hold the same one."""
_VOTERS = 30
_AGREEMENT_M = 0.01
_STIFFNESS_M2 = 0.01
"""Holds the rotation still about any axis that the fruit do not spread around."""


class Alignment(NamedTuple):
    move: NDArray
    """4x4."""
    rows: NDArray
    """The fruit that had a known one nearby."""
    agreeing: int
    """How many of them the move lays closely on it."""


def align(
    seen: NDArray, diameters: NDArray, known: NDArray, expected: NDArray, max_shift_m: float
) -> Alignment | None:
    """The move that best lays `seen` on `known`, or None if they are plainly different fruit.

    `expected` is the likeliest shift.
    """
    overlap = min(len(seen), len(known))
    usual = _settled(seen, diameters, known, expected, rounds=1)
    if usual.agreeing >= overlap / 2:
        return usual
    other = _settled(seen, diameters, known, _voted_shift(seen, known, max_shift_m), rounds=3)
    # Any two fruit can be laid on each other, and a few more by chance.
    if other.agreeing >= max(3, 2 * usual.agreeing, overlap / 4):
        return other
    return usual if len(usual.rows) >= (overlap - 6) / 3 else None


def _settled(
    seen: NDArray, diameters: NDArray, known: NDArray, shift: NDArray, rounds: int
) -> Alignment:
    """Match and fit by turns, starting from `shift`."""
    move, nearest = np.eye(4), np.empty(len(seen), int)
    move[:3, 3] = shift
    for _ in range(rounds):
        _find_nearest(moved(move, seen), GATE * diameters, known, nearest)
        rows = np.flatnonzero(nearest >= 0)
        sources, targets, misses = seen[rows], known[nearest[rows]], np.zeros(len(rows))
        for _ in range(2 if len(rows) else 0):
            move = _fitted(sources, targets, 1 / (misses + 0.003**2))
            misses = np.square(moved(move, sources) - targets).sum(axis=1)
    return Alignment(move, rows, int((misses < _AGREEMENT_M**2).sum()))


def _fitted(sources: NDArray, targets: NDArray, weights: NDArray) -> NDArray:
    """Kabsch's method, with a pull towards no rotation."""
    shares = weights / weights.sum()
    source, target, move = shares @ sources, shares @ targets, np.eye(4)
    spread = (shares * (targets - target).T) @ (sources - source) * len(shares)
    left, _, right = np.linalg.svd(spread + _STIFFNESS_M2 * move[:3, :3])
    move[:3, :3] = left @ right
    move[:3, 3] = target - move[:3, :3] @ source
    return move


def _voted_shift(seen: NDArray, known: NDArray, max_shift_m: float) -> NDArray:
    """The shift that most pairs of fruit suggest; of equals, the least."""
    shifts = (known - seen[:: 1 + len(seen) // _VOTERS, None]).reshape(-1, 3)
    lengths = np.linalg.norm(shifts, axis=1)
    shifts, votes = shifts[lengths < max_shift_m], -lengths[lengths < max_shift_m]
    _add_votes(shifts, votes)
    return shifts[votes.argmax()] if len(shifts) else np.zeros(3)


@kernel
def _find_nearest(seen: NDArray, gates: NDArray, known: NDArray, nearest: NDArray) -> None:
    for row in range(len(seen)):
        nearest[row], least = -1, gates[row] ** 2
        for column in range(len(known)):
            distance = squared_distance(seen[row], known[column])
            if distance < least:
                nearest[row], least = column, distance


@kernel
def _add_votes(shifts: NDArray, votes: NDArray) -> None:
    for row in range(len(shifts)):
        count = 0
        for other in range(len(shifts)):
            count += squared_distance(shifts[row], shifts[other]) < (2 * _AGREEMENT_M) ** 2
        votes[row] += count
