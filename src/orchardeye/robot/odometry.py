"""The camera's motion, judged from how the fruit as a whole have moved."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import IDENTITY, transformed
from orchardeye.robot.fusion.algebra import fill
from orchardeye.robot.kernel import kernel
from orchardeye.robot.vectors import squared_distance, vector

GATE = 0.6
"""Fruit are solid, so two places within this many diameters hold the same one."""
_VOTERS = 30
_AGREEMENT_M = 0.01
_NOISE_M = 0.003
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
    move[:3, 3], sums = shift, np.empty((4, 4))
    for _ in range(rounds):
        _find_nearest(move, seen, diameters, known, nearest)
        count = int(np.count_nonzero(nearest >= 0))
        for robust in (False, True) if count else ():
            _add_up(move, seen, known, nearest, robust, sums)
            move = _fitted(sums / sums[3, 3], count)
    agreeing = _add_up(move, seen, known, nearest, False, sums)
    return Alignment(move, (nearest >= 0).nonzero()[0], agreeing)


def _fitted(means: NDArray, count: int) -> NDArray:
    """Kabsch's method on the weighted means of `_add_up`, with a pull towards no rotation."""
    source, target, move = means[3, :3], means[:3, 3], IDENTITY.copy()
    spread = (means[:3, :3] - target[:, None] * source) * count
    _, left, right = cv2.SVDecomp(spread + _STIFFNESS_M2 * move[:3, :3])
    move[:3, :3] = rotation = left @ right
    move[:3, 3] = target - rotation @ source
    return move


def _voted_shift(seen: NDArray, known: NDArray, max_shift_m: float) -> NDArray:
    """The shift that most pairs of fruit suggest; of equals, the least."""
    shifts = (known - seen[:: 1 + len(seen) // _VOTERS, None]).reshape(-1, 3)
    lengths = np.linalg.norm(shifts, axis=1)
    shifts, votes = shifts[lengths < max_shift_m], -lengths[lengths < max_shift_m]
    _add_votes(shifts, votes)
    return shifts[votes.argmax()] if len(shifts) else np.zeros(3)


@kernel
def _find_nearest(
    move: NDArray, seen: NDArray, diameters: NDArray, known: NDArray, nearest: NDArray
) -> None:
    for row in range(len(seen)):
        place = transformed(move, seen[row, 0], seen[row, 1], seen[row, 2])
        nearest[row], least = -1, (GATE * diameters[row]) ** 2
        for column in range(len(known)):
            distance = squared_distance(place, known[column])
            if distance < least:
                nearest[row], least = column, distance


@kernel
def _add_up(
    move: NDArray, seen: NDArray, known: NDArray, nearest: NDArray, robust: bool, sums: NDArray
) -> int:
    """Sum the outer products of the pairs, each point with a 1 added. Returns how many agree.

    If `robust`, a pair counts the less, the further `move` leaves it apart.
    """
    agreeing = 0
    fill(sums, 0.0)
    for row in range(len(seen)):
        if nearest[row] >= 0:
            source, target = vector(seen[row]), vector(known[nearest[row]])
            miss = squared_distance(transformed(move, source[0], source[1], source[2]), target)
            agreeing += miss < _AGREEMENT_M**2
            weight = 1 / (miss * robust + _NOISE_M**2)
            for a, first in enumerate((*target, 1.0)):
                for b, second in enumerate((*source, 1.0)):
                    sums[a, b] += weight * first * second
    return agreeing


@kernel
def _add_votes(shifts: NDArray, votes: NDArray) -> None:
    for row in range(len(shifts)):
        count = 0
        for other in range(len(shifts)):
            count += squared_distance(shifts[row], shifts[other]) < (2 * _AGREEMENT_M) ** 2
        votes[row] += count
