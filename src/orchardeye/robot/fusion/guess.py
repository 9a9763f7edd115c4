"""Where a fit starts: the oval that most edges agree on, at the distance most readings give."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.cloud import CAPACITY
from orchardeye.robot.fusion.priors import Priors
from orchardeye.robot.fusion.records import SPOKES
from orchardeye.robot.fusion.shape import RADIUS, SQUAT, X, Y, Z, bulge_at, egg_of, spread_at, tukey
from orchardeye.robot.kernel import at_least, clamp, scratch, single, step

_BATCH, _TRIALS, _CANDIDATES = 16, 80, 16
_NEAR_EDGE = 0.22
# Spacings, starts and shapes cycle at different rates, so that early trials are varied.
_GAPS, _SHAPES = np.resize((10, 6, 3, 5), _TRIALS), np.resize(single([0, 1.3, -1.3]), _TRIALS)
_TRIPLES = ((np.arange(_TRIALS) * 11 // 4 + np.outer(range(3), _GAPS)) % SPOKES).astype(np.uint32)


@step
def guess_outline(
    edges: NDArray, sides: NDArray, priors: Priors, usual: float, fruit: NDArray
) -> None:
    """Try ovals through three edges each. `usual` is the radius to expect, or NaN."""
    ovals, scores = scratch(single, 4, _BATCH), scratch(single, _BATCH)
    best = whole = single(0)
    for k in range(SPOKES):
        whole += edges[2, k]
    for first in range(0, _TRIALS, _BATCH):
        _draw_ovals(edges, first, priors, ovals)
        _rate_alone(ovals, first, sides, priors, single(usual), scores)
        _add_agreement(edges, ovals, scores)
        for n in range(_BATCH):
            if scores[n] > best:
                best, fruit[X], fruit[Y] = scores[n], ovals[X, n], ovals[Y, n]
                fruit[RADIUS], fruit[SQUAT] = ovals[RADIUS, n], ovals[SQUAT, n]
        if best > 0.7 * whole:
            break


@step
def _draw_ovals(edges: NDArray, first: int, priors: Priors, ovals: NDArray) -> None:
    """The oval of each trial in a batch. Its radius is 0 if an edge is missing."""
    usual, spread = single(priors.mean[SQUAT]), single(priors.spread[SQUAT])
    for n in range(_BATCH):
        trial = np.uint64(first + n)
        a, b, c = _TRIPLES[0, trial], _TRIPLES[1, trial], _TRIPLES[2, trial]
        squat = usual + _SHAPES[trial] * spread
        bx, by = edges[0, b] - edges[0, a], (edges[1, b] - edges[1, a]) * squat
        cx, cy = edges[0, c] - edges[0, a], (edges[1, c] - edges[1, a]) * squat
        b2, c2, cross = bx * bx + by * by, cx * cx + cy * cy, single(2) * (bx * cy - by * cx)
        x, y = (cy * b2 - by * c2) / cross, (bx * c2 - cx * b2) / cross
        ovals[X, n], ovals[Y, n], ovals[SQUAT, n] = edges[0, a] + x, edges[1, a] + y / squat, squat
        whole = edges[2, a] * edges[2, b] * edges[2, c] > 0
        ovals[RADIUS, n] = math.sqrt(x * x + y * y) * single(whole)


@step
def _rate_alone(
    ovals: NDArray, first: int, sides: NDArray, priors: Priors, usual: float, scores: NDArray
) -> None:
    """Minus how odd each oval is, in size and shape and for its box."""
    zero, spread = single(0), single(priors.log_diameter_spread)
    for n in range(_BATCH):
        radius = ovals[RADIUS, n]
        odd = single(2) * (radius - usual) / ((radius + usual) * spread)
        cost = single(6) * at_least(radius - single(1.1), zero) + clamp(odd * odd, zero, single(6))
        least = single(0.55) * clamp(ovals[SQUAT, n], zero, single(1))
        possible = (least < radius) & (radius < single(1.8))
        scores[n] = -cost - abs(_SHAPES[np.uint64(first + n)]) - single(SPOKES * (not possible))
    for side in range(4):
        nx, ny = single(sides[side, 0]), single(sides[side, 1])
        offset = single(sides[side, 2] - priors.box_slack - 0.1 - 2 * priors.box_spread)
        for n in range(_BATCH):
            reach = ovals[RADIUS, n] * (nx * nx + ny * ny / ovals[SQUAT, n])
            short = offset - nx * ovals[X, n] - ny * ovals[Y, n] - reach
            scores[n] -= single(20) * at_least(short, zero)


@step
def _add_agreement(edges: NDArray, ovals: NDArray, scores: NDArray) -> None:
    """An edge inside an oval may be a leaf's; one outside it counts more against it."""
    limit = single(0.12)
    for k in range(SPOKES):
        for n in range(_BATCH):
            right, down = edges[0, k] - ovals[X, n], (edges[1, k] - ovals[Y, n]) * ovals[SQUAT, n]
            miss = math.sqrt(right * right + down * down) - ovals[RADIUS, n]
            against = single(0.6) * single(miss > limit) + single(0.15) * single(miss < -limit)
            scores[n] += edges[2, k] * (tukey(miss, limit) - against)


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
    front, count, least = (
        scratch(single, CAPACITY),
        single(0),
        0.2 * density * math.pi * _NEAR_EDGE**2,
    )
    for i in range(CAPACITY):
        spread, _ = spread_at(egg, points[0, i], points[1, i])
        bulge, _ = bulge_at(egg, spread, points[1, i])
        skin = z - at_least(bulge, single(0.6) * egg[RADIUS])
        front[i] = points[2, i] < skin - single(0.5) * egg[RADIUS]
        count += front[i]
    for k in range(SPOKES if count > least else 0):
        x, y, near = edges[0, k], edges[1, k], single(0)
        if not edges[2, k]:
            continue
        for i in range(CAPACITY):
            apart = (points[0, i] - x) ** 2 + (points[1, i] - y) ** 2
            near += front[i] * single(apart < single(_NEAR_EDGE**2))
        if near > least:
            edges[2, k], dropped = 0, dropped + 1
            for side in range(4):
                if sides[side, 2] - sides[side, 0] * x - sides[side, 1] * y < 0.05:
                    sides[side, 3] = 0
    return dropped
