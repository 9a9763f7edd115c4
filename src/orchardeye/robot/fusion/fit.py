"""Fit the model to edges, box, depth and priors together, by reweighted least squares."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import add_rows, solve
from orchardeye.robot.fusion.cloud import CAPACITY, Clouds
from orchardeye.robot.fusion.guess import guess_circle, guess_distance
from orchardeye.robot.fusion.kernel import kernel, step
from orchardeye.robot.fusion.outline import SPOKES
from orchardeye.robot.fusion.priors import Priors
from orchardeye.robot.fusion.shape import (
    FLAT,
    MEAN_BULGE,
    OUTLINE_UNKNOWNS,
    RADIUS,
    SHIFT_X,
    SHIFT_Y,
    SQUAT,
    UNKNOWNS,
    X,
    Y,
    Z,
    bulge_at,
    egg_of,
    spread_at,
    tukey,
)
from orchardeye.robot.fusion.sightlines import Sightlines

_ROUNDS = 6
_BUMPS_AROUND, _BUMPS_ACROSS = 8, 12
"""A fruit's bumps are broad: however many samples there are, only about so many are independent."""


class Fits(NamedTuple):
    fruit: NDArray
    """`(N, UNKNOWNS)`; NaN without depth on the skin."""
    covariance: NDArray
    edge_share: NDArray
    """How much of the outline was seen."""
    edge_scatter: NDArray
    noise: NDArray
    """The readings' scatter about the skin."""


def fit_fruit(sight: Sightlines, edges: NDArray, clouds: Clouds, priors: Priors) -> Fits:
    count = len(edges)
    unknowns, covariance = np.full((count, UNKNOWNS), np.nan), np.zeros((count, UNKNOWNS, UNKNOWNS))
    fits = Fits(unknowns, covariance, *np.zeros((3, count)))
    _fit_all(sight, edges, clouds, priors, fits)
    return fits


@kernel
def _fit_all(sight: Sightlines, edges: NDArray, clouds: Clouds, priors: Priors, fits: Fits) -> None:
    columns = np.empty((UNKNOWNS + 1, CAPACITY), np.float32)
    normal = np.empty((UNKNOWNS + 1, UNKNOWNS + 1))
    for n in range(len(edges)):
        count, points, fruit, sides = (
            clouds.counts[n],
            clouds.points[n],
            fits.fruit[n],
            sight.sides[n],
        )
        if count == 0:
            continue
        for a in range(UNKNOWNS):
            fruit[a] = priors.mean[n, a]
        guess_circle(edges[n], sides, fruit)
        noise = min(0.12 + priors.spread[n, SHIFT_X] / 2, 0.25)
        if not guess_distance(points, count, 2.5 * noise, fruit, columns):
            fruit[X] = math.nan
            continue
        bumps = priors.bumps[n]
        for turn in range(_ROUNDS):
            _start_from_priors(priors, n, sight.scale[n], fruit, normal)
            limit = 3 * bumps + 0.06 * 0.5**turn
            share, scatter = _edge_rows(edges[n], fruit, limit, bumps, columns)
            _side_rows(sides, fruit, priors.box_slack, priors.box_spread[n], columns)
            add_rows(columns, OUTLINE_UNKNOWNS, SPOKES + 4, normal)
            alike = clouds.density[n] * math.pi * fruit[RADIUS] ** 2 / _BUMPS_ACROSS
            sigma = math.sqrt(noise**2 + alike * bumps**2)
            found = _depth_rows(points, count, fruit, priors.slant[n], 3.5 * noise, sigma, columns)
            noise = min(max(1.25 * found, bumps, 0.55 * noise), 0.25)
            add_rows(columns, UNKNOWNS, count, normal)
            solve(normal)
            for a in range(UNKNOWNS):
                fruit[a] += normal[UNKNOWNS, a]
            fruit[RADIUS], fruit[SQUAT] = max(fruit[RADIUS], 0.3), max(fruit[SQUAT], 0.3)
        fits.edge_share[n], fits.edge_scatter[n], fits.noise[n] = share, scatter, noise
        for a in range(UNKNOWNS):
            for b in range(UNKNOWNS):
                fits.covariance[n, a, b] = -normal[a, b]


@step
def _start_from_priors(
    priors: Priors, n: int, scale: float, fruit: NDArray, normal: NDArray
) -> None:
    for a in range(UNKNOWNS + 1):
        for b in range(UNKNOWNS + 1):
            normal[a, b] = 0
    for a in range(UNKNOWNS):
        normal[a, a] = 1 / priors.spread[n, a] ** 2
        normal[UNKNOWNS, a] = (priors.mean[n, a] - fruit[a]) * normal[a, a]
    # The other fruit's sizes are a hint that an odd one may ignore.
    miss = priors.log_diameter - math.log(2 * fruit[RADIUS] * scale) - fruit[Z] * scale
    weight = 1 / (priors.log_diameter_spread**2 + miss**2 / 2)
    normal[RADIUS, RADIUS] += weight / fruit[RADIUS] ** 2
    normal[UNKNOWNS, RADIUS] += weight * miss / fruit[RADIUS]


@step
def _outline_row(
    egg, x: float, y: float, limit: float, gain: float, columns: NDArray, k: int
) -> tuple[float, float]:
    spread, slopes = spread_at(egg, x, y)
    distance = math.sqrt(spread + np.float32(1e-6))
    miss = distance - egg[RADIUS]
    # What hides a fruit moves its edge inwards, so a miss on that side is trusted less.
    agreement = tukey(miss, limit if miss < 0 else limit * np.float32(1.6))
    root = math.sqrt(agreement) * gain
    for a in range(OUTLINE_UNKNOWNS):
        columns[a, k] = slopes[a] * root / distance
    columns[UNKNOWNS, k] = miss * root
    return miss, agreement


@step
def _edge_rows(
    edges: NDArray, fruit: NDArray, limit: float, bumps: float, columns: NDArray
) -> tuple[float, float]:
    """Returns the share of the edges that lie on the outline, and their scatter about it."""
    egg, gain = egg_of(fruit, False), np.float32(math.sqrt(_BUMPS_AROUND / SPOKES) / bumps)
    total, squares = np.float32(1e-6), np.float32(0)
    for k in range(SPOKES):
        x, y, weight = edges[0, k], edges[1, k], edges[2, k]
        miss, agreement = _outline_row(
            egg, x, y, np.float32(limit), gain * math.sqrt(weight), columns, k
        )
        total += agreement * weight
        squares += agreement * weight * miss * miss
    return total / SPOKES, math.sqrt(squares / total)


@step
def _side_rows(
    sides: NDArray, fruit: NDArray, slack: float, spread: float, columns: NDArray
) -> None:
    """A box's side touches the outline, unless something hides the fruit there."""
    egg = egg_of(fruit, False)
    for side in range(4):
        nx, ny, offset = sides[side, 0], sides[side, 1], sides[side, 2]
        known = not math.isnan(offset)
        reach = offset - slack - nx * fruit[X] - ny * fruit[Y] if known else 1.0
        x, y = np.float32(fruit[X] + reach * nx), np.float32(fruit[Y] + reach * ny)
        _outline_row(
            egg, x, y, np.float32(3 * spread), np.float32(known / spread), columns, SPOKES + side
        )


@step
def _depth_rows(
    points: NDArray,
    count: int,
    fruit: NDArray,
    slant: float,
    limit: float,
    sigma: float,
    columns: NDArray,
) -> float:
    """Returns the readings' scatter about the skin."""
    single = np.float32
    egg, round_share = egg_of(fruit, True), single(1 - fruit[FLAT])
    mean_bulge = single(MEAN_BULGE * fruit[RADIUS])
    plane, slant = single(fruit[Z] - fruit[FLAT] * mean_bulge), single(slant)
    by_radius = single(fruit[FLAT] * MEAN_BULGE)
    total, squares, limit, gain = single(1e-6), single(0), single(limit), single(1 / sigma)
    for i in range(count):
        x, y = points[0, i], points[1, i]
        spread, slopes = spread_at(egg, x, y)
        bulge, facing = bulge_at(egg, spread, y)
        miss = (points[2, i] - plane - slant * (y - egg[Y]) + round_share * bulge) * facing
        # The rim is where the sensor mixes the fruit with what lies behind it.
        clear_of_rim = min(max((facing - single(0.3)) * single(4), single(0)), single(1))
        weight = tukey(miss, limit) * clear_of_rim * (single(0.05) + points[3, i])
        total += weight
        squares += weight * miss * miss
        root = math.sqrt(weight) * gain
        steep = -root * round_share / egg[RADIUS]
        columns[0, i] = columns[SHIFT_X, i] = steep * slopes[0]
        columns[1, i] = columns[SHIFT_Y, i] = steep * slopes[1] - root * facing * slant
        columns[2, i] = steep * slopes[2] - root * facing * by_radius
        columns[3, i], columns[4, i] = steep * slopes[3], steep * slopes[4]
        columns[5, i] = steep * (slopes[5] + bulge * facing * egg[SQUAT] * (y - egg[Y]))
        columns[Z, i] = root * facing
        columns[FLAT, i] = root * facing * (bulge - mean_bulge)
        columns[UNKNOWNS, i] = root * miss
    return math.sqrt(squares / total)
