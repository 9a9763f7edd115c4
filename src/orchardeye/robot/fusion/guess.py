"""Where a fit starts: the oval that most edges agree on, at the distance most readings give."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.cloud import CAPACITY
from orchardeye.robot.fusion.priors import Priors
from orchardeye.robot.fusion.records import SPOKES
from orchardeye.robot.fusion.shape import RADIUS, SQUAT, X, Y, Z, bulge_at, egg_of, spread_at, tukey
from orchardeye.robot.kernel import at_least, scratch, single, step

_TRIALS, _CANDIDATES = 72, 16
_NEAR_EDGE = 0.22


@step
def guess_outline(
    edges: NDArray, sides: NDArray, priors: Priors, usual: float, fruit: NDArray
) -> None:
    """Try ovals through three edges each. `usual` is the radius to expect, or NaN."""
    slack, best, whole = priors.box_slack + 0.1 + 2 * priors.box_spread, 0.0, 0.0
    for k in range(SPOKES):
        whole += edges[2, k]
    for trial in range(_TRIALS):
        # Spacings, starts and shapes cycle at different rates, so that early trials are varied.
        gap, first, shape = (10, 6, 3, 5)[trial % 4], trial * 11 // 4, (0.0, 1.3, -1.3)[trial % 3]
        squat = priors.mean[SQUAT] + shape * priors.spread[SQUAT]
        x, y, radius = _through(edges, first, gap, squat)
        if not 0.55 * min(squat, 1.0) < radius < 1.8:
            continue
        odd = 2 * (radius - usual) / (radius + usual) / priors.log_diameter_spread
        score = _agreement(edges, x, y, radius, squat) - 6 * max(radius - 1.1, 0.0) - abs(shape)
        score -= min(odd * odd, 6.0) if usual > 0 else 0.0
        for side in range(4):
            nx, ny = sides[side, 0], sides[side, 1]
            short = sides[side, 2] - nx * x - ny * y - radius * (nx * nx + ny * ny / squat) - slack
            score -= 20 * short if short > 0 else 0.0
        if score > best:
            best, fruit[X], fruit[Y], fruit[RADIUS], fruit[SQUAT] = score, x, y, radius, squat
        if best > 0.7 * whole:
            break


@step
def _through(edges: NDArray, first: int, gap: int, squat: float) -> tuple[float, float, float]:
    """The centre and radius of the oval through three edges; NaN if one is missing."""
    a, b, c = first % SPOKES, (first + gap) % SPOKES, (first + 2 * gap) % SPOKES
    if edges[2, a] * edges[2, b] * edges[2, c] == 0:
        return math.nan, math.nan, math.nan
    bx, by = edges[0, b] - edges[0, a], (edges[1, b] - edges[1, a]) * squat
    cx, cy = edges[0, c] - edges[0, a], (edges[1, c] - edges[1, a]) * squat
    b2, c2, cross = bx * bx + by * by, cx * cx + cy * cy, 2 * (bx * cy - by * cx)
    x, y = (cy * b2 - by * c2) / cross, (bx * c2 - cx * b2) / cross
    return edges[0, a] + x, edges[1, a] + y / squat, math.sqrt(x * x + y * y)


@step
def _agreement(edges: NDArray, x: float, y: float, radius: float, squat: float) -> float:
    """An edge inside the oval may be a leaf's; one outside it counts more against it."""
    x, y, radius, squat = single(x), single(y), single(radius), single(squat)
    score, limit = single(0), single(0.12)
    for k in range(SPOKES):
        miss = math.sqrt((edges[0, k] - x) ** 2 + ((edges[1, k] - y) * squat) ** 2) - radius
        against = single(0.6) * single(miss > limit) + single(0.15) * single(miss < -limit)
        score += edges[2, k] * (tukey(miss, limit) - against)
    return score


@step
def guess_distance(points: NDArray, limit: float, fruit: NDArray) -> bool:
    """Each reading on the skin votes for a centre. Returns whether any did."""
    egg, voters, votes = egg_of(fruit, True), 0, scratch(single, 3, CAPACITY)
    for i in range(CAPACITY):
        spread, _ = spread_at(egg, points[0, i], points[1, i])
        bulge, facing = bulge_at(egg, spread, points[1, i])
        counted = (facing > single(0.35)) & (points[3, i] > single(0.3))
        votes[0, i], votes[1, i] = points[2, i] + bulge, points[3, i] * facing * single(counted)
    for i in range(CAPACITY):
        votes[2, np.uint64(voters)] = votes[0, i]
        voters += votes[1, i] > 0
    best, limit = -math.inf, single(limit)
    for candidate in range(0, voters, voters // _CANDIDATES + 1):
        z, score = votes[2, candidate], single(0)
        for i in range(CAPACITY):
            # Things may hang before a fruit, but nothing shows through it.
            miss = votes[0, i] - z
            score += votes[1, i] * (tukey(miss, limit) - single(0.3) * single(miss > limit))
        if score > best:
            best, fruit[Z] = score, z
    return voters > 0


@step
def drop_covered(
    edges: NDArray, sides: NDArray, points: NDArray, density: float, fruit: NDArray
) -> int:
    """Drop the edges that belong to something before the fruit, and the box's sides that touch
    them. Returns how many edges."""
    egg, z, dropped = egg_of(fruit, True), single(fruit[Z]), 0
    front = scratch(single, CAPACITY)
    for i in range(CAPACITY):
        spread, _ = spread_at(egg, points[0, i], points[1, i])
        bulge, _ = bulge_at(egg, spread, points[1, i])
        skin = z - at_least(bulge, single(0.6) * egg[RADIUS])
        front[i] = points[2, i] < skin - single(0.5) * egg[RADIUS]
    for k in range(SPOKES):
        x, y, near = edges[0, k], edges[1, k], single(0)
        for i in range(CAPACITY):
            apart = (points[0, i] - x) ** 2 + (points[1, i] - y) ** 2
            near += front[i] * single(apart < single(_NEAR_EDGE**2))
        if edges[2, k] > 0 and near > 0.2 * density * math.pi * _NEAR_EDGE**2:
            edges[2, k], dropped = 0, dropped + 1
            for side in range(4):
                if sides[side, 2] - sides[side, 0] * x - sides[side, 1] * y < 0.05:
                    sides[side, 3] = 0
    return dropped
