"""Fit the model to edges, box, depth and priors together, by reweighted least squares."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import add_rows, solve
from orchardeye.robot.fusion.cloud import CAPACITY, Clouds
from orchardeye.robot.fusion.equations import (
    EQUATIONS,
    choose_readings,
    edge_equations,
    reading_equations,
    side_equations,
)
from orchardeye.robot.fusion.guess import drop_covered, guess_distance, guess_outline
from orchardeye.robot.fusion.kernel import kernel, step
from orchardeye.robot.fusion.outline import SPOKES
from orchardeye.robot.fusion.priors import Priors
from orchardeye.robot.fusion.shape import FLAT, RADIUS, SHIFT_X, SQUAT, UNKNOWNS, X, Y, Z
from orchardeye.robot.fusion.sightlines import Sightlines

_LEAST_ROUNDS, _MOST_ROUNDS = 3, 8
_SETTLED = 0.008
_BUMPS_AROUND, _BUMPS_ACROSS = 10, 12
"""A fruit's bumps are broad: however many samples there are, only about so many are independent."""


class Fits(NamedTuple):
    fruit: NDArray
    """`(N, UNKNOWNS)`; NaN without a reading on the skin."""
    variance: NDArray
    edge_share: NDArray
    """How much of the outline was seen."""
    edge_scatter: NDArray
    noise: NDArray
    """The readings' scatter about the skin."""


def fit_fruit(sight: Sightlines, edges: NDArray, clouds: Clouds, priors: Priors) -> Fits:
    fits = Fits(priors.mean.copy(), np.zeros_like(priors.mean), *np.zeros((3, len(edges))))
    sides = np.concatenate([sight.sides, np.isfinite(sight.sides[..., 2:])], axis=2)
    _fit_all(sight.scale, sides, edges.copy(), clouds, priors, fits)
    return fits


@kernel
def _fit_all(
    scales: NDArray, sides: NDArray, edges: NDArray, clouds: Clouds, priors: Priors, fits: Fits
) -> None:
    """Each side has a weight as its fourth number. The fruit start at their priors' means."""
    table = np.zeros((UNKNOWNS + 1, EQUATIONS), np.float32)
    chosen, normal = np.empty((5, CAPACITY), np.float32), np.empty((UNKNOWNS + 1, UNKNOWNS + 1))
    for n in range(len(edges)):
        fruit, outline, box = fits.fruit[n], edges[n], sides[n]
        edge_noise, most_noise = priors.edge_noise[n], 1.6 * priors.noise[n]
        noise = min(most_noise + priors.spread[n, SHIFT_X] / 2, 0.25)
        if not _guess(n, scales[n], outline, box, clouds, priors, noise, fruit, chosen):
            fruit[:] = math.nan
            continue
        choose_readings(clouds.points[n], fruit, chosen)
        # A sensor that misreads the bulge of each fruit differently misreads its details too.
        bumps = max(priors.bumps, 0.3 * priors.spread[n, FLAT])
        shared = bumps**2 * clouds.density[n] * math.pi * fruit[RADIUS] ** 2 / _BUMPS_ACROSS
        edge_sigma = math.sqrt(edge_noise**2 + priors.bumps**2 * SPOKES / _BUMPS_AROUND)
        for turn in range(_MOST_ROUNDS):
            # Both limits start wide, as the guess is rough, and close in.
            limit, sigma = 3.5 * edge_noise + 0.08 * 0.5**turn, math.sqrt(noise**2 + shared)
            share, scatter = edge_equations(outline, fruit, limit, edge_sigma, table)
            side_equations(box, fruit, priors.box_slack, priors.box_spread[n], table)
            seen = reading_equations(chosen, fruit, priors.slant[n], 3.5 * noise, sigma, table)
            noise = max(min(1.25 * seen, most_noise), edge_noise, 0.55 * noise)
            _start_from_priors(priors, n, scales[n], fruit, normal)
            add_rows(table, normal)
            solve(normal)
            if _advance(fruit, normal[UNKNOWNS]) < _SETTLED and turn + 1 >= _LEAST_ROUNDS:
                break
        fits.edge_share[n], fits.edge_scatter[n], fits.noise[n] = share, scatter, noise
        for a in range(UNKNOWNS):
            fits.variance[n, a] = -normal[a, a]


@step
def _guess(
    n: int,
    scale: float,
    edges: NDArray,
    sides: NDArray,
    clouds: Clouds,
    priors: Priors,
    noise: float,
    fruit: NDArray,
    scratch: NDArray,
) -> bool:
    """Guess twice if the first distance shows that edges were a leaf's, or the size is odd."""
    points, usual, spread = clouds.points[n], math.nan, priors.log_diameter_spread
    for again in (False, True):
        guess_outline(edges, sides, priors, n, usual, fruit)
        found = guess_distance(points, 2.5 * noise, fruit, scratch)
        if again or not found:
            break
        usual = _usual_radius(priors, scale, fruit)
        dropped = drop_covered(edges, sides, points, clouds.density[n], fruit, scratch[0])
        if dropped < 3 and abs(math.log(usual / fruit[RADIUS])) < spread:
            break
    return found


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
    miss = math.log(_usual_radius(priors, scale, fruit) / fruit[RADIUS])
    weight = 1 / (priors.log_diameter_spread**2 + miss**2 / 4)
    normal[RADIUS, RADIUS] += weight / fruit[RADIUS] ** 2
    normal[UNKNOWNS, RADIUS] += weight * miss / fruit[RADIUS]


@step
def _usual_radius(priors: Priors, scale: float, fruit: NDArray) -> float:
    return math.exp(priors.log_diameter - fruit[Z] * scale) / (2 * scale)


@step
def _advance(fruit: NDArray, change: NDArray) -> float:
    """Returns how far the centre moved."""
    for a in range(UNKNOWNS):
        fruit[a] += change[a]
    fruit[RADIUS], fruit[SQUAT] = max(fruit[RADIUS], 0.3), max(fruit[SQUAT], 0.3)
    return math.sqrt(change[X] ** 2 + change[Y] ** 2 + change[Z] ** 2)
