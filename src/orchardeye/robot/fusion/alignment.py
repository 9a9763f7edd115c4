"""How far depth lies off colour, from where each fruit appears in the one and in the other."""

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import IDENTITY
from orchardeye.robot.fusion.algebra import fill, hypot, median, multiply_out, solve
from orchardeye.robot.fusion.shape import SHIFT_X
from orchardeye.robot.kernel import scratch, single, step

EXAMPLES = 24
"""So many of the clearest fruit are measured first, to learn from."""
MOTIONS = 5
"""The depth camera's turn about x, y and z, and its image's slide in x and y, which a wrong
principal point causes."""
_LIKELY = (0.012, 0.012, 0.005, 0.008, 0.008)
"""Their standard deviations, in radians."""
_ROWS, _EQUATIONS = MOTIONS + 1, 2 * EXAMPLES
_TURNS = 5


def correction_of(motion: NDArray) -> NDArray:
    """As a 4x4 transform."""
    correction = IDENTITY.copy()
    correction[:3, :3] = cv2.Rodrigues(motion[:3])[0]
    correction[:2, 2] += motion[3:]
    return correction


@step
def align(sights: NDArray, fits: NDArray, rows: NDArray, motion: NDArray, left: NDArray) -> None:
    """The motion that undoes the shifts of these rows, and the angle that each has left."""
    count, plain = len(rows), scratch(single, _ROWS, _EQUATIONS)
    table, normal = scratch(single, _ROWS, _EQUATIONS), scratch(np.float64, _ROWS, _ROWS)
    fill(table, 0.0)
    for i in range(2 * count):
        axes, axis, row = sights[rows[i // 2]].axes, i % 2, rows[i // 2]
        for a in range(MOTIONS):
            turn = (1 - 2 * axis) * axes[1 - axis, a % 3]
            plain[a, i] = turn if a < 3 else axes[axis, a - 3] * axes[2, 2]
        plain[MOTIONS, i] = -fits[row].fruit[SHIFT_X + axis] * sights[row].scale
    for turn in range(_TURNS):
        for n in range(count):
            x, y = plain[MOTIONS, 2 * n] * 1.0, plain[MOTIONS, 2 * n + 1] * 1.0
            for a in range(MOTIONS):
                x, y = x - plain[a, 2 * n] * motion[a], y - plain[a, 2 * n + 1] * motion[a]
            left[n] = hypot(x, y)
        typical = max(median(left, count), 3e-4) + 1e-3 / count
        for i in range(2 * count):
            for a in range(_ROWS):
                table[a, i] = plain[a, i] / (typical + left[i // 2] ** 2 / (4 * typical))
        multiply_out(table, normal)
        for a in range(MOTIONS):
            # A slide looks much like a turn, which is the usual fault, so it must earn its place.
            earned = a >= 3 and turn > 1
            normal[a, a] += 1 / (
                0.002 * _LIKELY[a] ** 2 + motion[a] ** 2 if earned else _LIKELY[a] ** 2
            )
        solve(normal)
        for a in range(MOTIONS if turn + 1 < _TURNS else 0):
            motion[a] = normal[MOTIONS, a]
