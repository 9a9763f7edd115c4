"""Fit the model to edges, box, depth and priors together, by reweighted least squares."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import fill, hypot, multiply_out, solve, variance
from orchardeye.robot.fusion.equations import (
    EQUATIONS,
    READINGS,
    choose_readings,
    edge_equations,
    reading_equations,
    side_equations,
)
from orchardeye.robot.fusion.guess import drop_covered, guess_distance, guess_outline
from orchardeye.robot.fusion.priors import Priors, size_variance
from orchardeye.robot.fusion.records import SPOKES
from orchardeye.robot.fusion.shape import FLAT, RADIUS, SHIFT_X, SQUAT, UNKNOWNS, X, Y, Z
from orchardeye.robot.kernel import Record, scratch, single, step

_ROWS = UNKNOWNS + 1
_LEAST_ROUNDS, _MOST_ROUNDS = 3, 8
_SETTLED = 0.008
_BUMPS_AROUND, _BUMPS_ACROSS = 10, 12
"""A fruit's bumps are broad: however many samples there are, only about so many are independent."""


@step
def fit_fruit(sight: Record, points: NDArray, priors: Priors, fit: Record) -> bool:
    """Returns whether any reading lay on the skin."""
    fruit, edges, sides = fit.fruit, scratch(single, 3, SPOKES), scratch(np.float64, 4, 4)
    _start(sight, priors, fruit, edges, sides)
    edge_noise, most_noise = priors.edge_noise, 1.6 * priors.noise
    noise = min(most_noise + priors.spread[SHIFT_X] / 2, 0.25)
    if not _guess(sight.scale, edges, sides, points, priors, noise, fit):
        return False
    chosen, table = scratch(single, 4, READINGS), scratch(single, _ROWS, EQUATIONS)
    normal = scratch(np.float64, _ROWS, _ROWS)
    choose_readings(points, fruit, chosen)
    fill(table, 0.0)
    # A sensor that misreads the bulge of each fruit differently misreads its details too.
    bumps = max(priors.bumps, 0.3 * priors.spread[FLAT])
    shared = bumps**2 * fit.density * math.pi * fruit[RADIUS] ** 2 / _BUMPS_ACROSS
    edge_sigma = math.sqrt(edge_noise**2 + priors.bumps**2 * SPOKES / _BUMPS_AROUND)
    for turn in range(_MOST_ROUNDS):
        # Both limits start wide, as the guess is rough, and close in.
        limit, sigma = 3.5 * edge_noise + 0.08 / (1 << turn), math.sqrt(noise**2 + shared)
        fit.edge_share, fit.edge_scatter = edge_equations(edges, fruit, limit, edge_sigma, table)
        side_equations(sides, fruit, priors.box_slack, priors.box_spread, table)
        seen = reading_equations(chosen, fruit, priors.slant, 3.5 * noise, sigma, table)
        noise = max(min(1.25 * seen, most_noise), max(edge_noise, 0.55 * noise))
        multiply_out(table, normal)
        _add_priors(priors, sight.scale, fruit, normal)
        solve(normal)
        if _advance(fruit, normal[UNKNOWNS]) < _SETTLED and turn + 1 >= _LEAST_ROUNDS:
            break
    fit.noise, fit.variance = noise, 0
    for axis in (X, Y, Z):
        fit.variance += variance(normal, axis)
    return True


@step
def _start(sight: Record, priors: Priors, fruit: NDArray, edges: NDArray, sides: NDArray) -> None:
    """Copies that the guess may change. Each side gets a weight as its fourth number."""
    for a in range(UNKNOWNS):
        fruit[a] = priors.mean[a]
    for row in range(3):
        for k in range(SPOKES):
            edges[row, k] = sight.edges[row, k]
        for side in range(4):
            sides[side, row], sides[side, 3] = sight.sides[side, row], sight.sides[side, 2] > -9


@step
def _guess(
    scale: float,
    edges: NDArray,
    sides: NDArray,
    points: NDArray,
    priors: Priors,
    noise: float,
    fit: Record,
) -> bool:
    """Guess twice if the first distance shows that edges were a leaf's, or the size is odd."""
    fruit, usual = fit.fruit, math.nan
    for again in range(2):
        guess_outline(edges, sides, priors, usual, fruit)
        found = guess_distance(points, 2.5 * noise, fruit)
        if again or not found:
            break
        usual = _usual_radius(priors, scale, fruit)
        dropped = drop_covered(edges, sides, points, fit.density, fruit)
        if dropped < 3 and abs(math.log(usual / fruit[RADIUS])) < priors.log_diameter_spread:
            break
    return found


@step
def _add_priors(priors: Priors, scale: float, fruit: NDArray, normal: NDArray) -> None:
    for a in range(UNKNOWNS):
        weight = 1 / priors.spread[a] ** 2
        normal[a, a] += weight
        normal[UNKNOWNS, a] += (priors.mean[a] - fruit[a]) * weight
    miss = priors.log_diameter - fruit[Z] * scale - math.log(2 * scale * fruit[RADIUS])
    weight = 1 / size_variance(priors, miss)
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
    return hypot(hypot(change[X], change[Y]), change[Z])
