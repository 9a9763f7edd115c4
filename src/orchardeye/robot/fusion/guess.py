"""Where a fit starts: the circle that most edges agree on, at the distance that most readings do."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.kernel import step
from orchardeye.robot.fusion.outline import SPOKES
from orchardeye.robot.fusion.shape import RADIUS, SQUAT, X, Y, Z, bulge_at, egg_of, spread_at, tukey

_VOTERS = 24


@step
def guess_circle(edges: NDArray, sides: NDArray, fruit: NDArray) -> None:
    """Try circles through three edges each. A leaf's edge can only lie inside the true outline."""
    squat, best = fruit[SQUAT], 0.0
    for gap in (3, 6, 10):
        for a in range(0, SPOKES, 1 if gap == 6 else 2):
            b, c = (a + gap) % SPOKES, (a + 2 * gap) % SPOKES
            if min(edges[2, a], edges[2, b], edges[2, c]) == 0:
                continue
            bx, by = edges[0, b] - edges[0, a], (edges[1, b] - edges[1, a]) * squat
            cx, cy = edges[0, c] - edges[0, a], (edges[1, c] - edges[1, a]) * squat
            b2, c2, cross = bx * bx + by * by, cx * cx + cy * cy, 2 * (bx * cy - by * cx)
            x, y = (cy * b2 - by * c2) / cross, (bx * c2 - cx * b2) / cross
            radius = math.sqrt(x * x + y * y)
            if not 0.7 * min(squat, 1.0) < radius < 1.8:
                continue
            x, y = x + edges[0, a], y / squat + edges[1, a]
            score = _agreement(edges, x, y, radius, squat) - 6 * max(radius - 1.1, 0.0)
            for side in range(4):
                nx, ny = sides[side, 0], sides[side, 1]
                short = sides[side, 2] - nx * x - ny * y - radius * (nx * nx + ny * ny / squat)
                if short > 0.2:
                    score -= 20 * (short - 0.2)
            if score > best:
                best, fruit[X], fruit[Y], fruit[RADIUS] = score, x, y, radius


@step
def _agreement(edges: NDArray, x: float, y: float, radius: float, squat: float) -> float:
    x, y, radius, squat = np.float32(x), np.float32(y), np.float32(radius), np.float32(squat)
    score, limit = np.float32(0), np.float32(0.1)
    for k in range(SPOKES):
        miss = math.sqrt((edges[0, k] - x) ** 2 + ((edges[1, k] - y) * squat) ** 2) - radius
        score += edges[2, k] * (tukey(miss, limit) - np.float32(0.6) * np.float32(miss > limit))
    return score


@step
def guess_distance(
    points: NDArray, count: int, limit: float, fruit: NDArray, votes: NDArray
) -> bool:
    """Each reading inside the outline votes for a centre. Returns whether any did."""
    egg, voters = egg_of(fruit, True), 0
    for i in range(count):
        spread, _ = spread_at(egg, points[0, i], points[1, i])
        bulge, facing = bulge_at(egg, spread, points[1, i])
        votes[0, voters], votes[1, voters] = points[2, i] + bulge, points[3, i] * facing
        voters += (facing > 0.35) & (points[3, i] > 0.3)
    best, limit = -1e9, np.float32(limit)
    for candidate in range(0, voters, voters // _VOTERS + 1):
        z, score = votes[0, candidate], np.float32(0)
        for i in range(voters):
            # Things may hang before a fruit, but nothing shows through it.
            miss = votes[0, i] - z
            through = np.float32(0.3) * np.float32(miss > limit)
            score += votes[1, i] * (tukey(miss, limit) - through)
        if score > best:
            best, fruit[Z] = score, z
    return voters > 0
