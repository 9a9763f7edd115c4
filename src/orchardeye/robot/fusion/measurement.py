"""One pass over some fruit: gather depth, fit, turn the fit into metres and judge it."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import DepthView
from orchardeye.robot.fusion.cloud import CAPACITY, gather
from orchardeye.robot.fusion.evidence import weigh_evidence
from orchardeye.robot.fusion.fit import fit_fruit
from orchardeye.robot.fusion.priors import Population, Priors, expect, size_variance
from orchardeye.robot.fusion.records import FIT
from orchardeye.robot.fusion.shape import RADIUS, SHEAR, SQUAT, TAPER, UNKNOWNS, X, Y, Z
from orchardeye.robot.fusion.sightlines import direction
from orchardeye.robot.fusion.verdict import LEAST_READINGS, weigh_doubts
from orchardeye.robot.kernel import Record, kernel, scratch, single, step, widen_vectors
from orchardeye.robot.vectors import dot, vector


def measure(
    sights: NDArray, rows: NDArray, enough: int, view: DepthView, population: Population
) -> NDArray:
    """A `FIT` for each sight. `rows` take turns until `enough` have depth; the rest stay 0."""
    fits = np.zeros(len(sights), FIT)
    _measure(sights, rows, enough, view, population, fits)
    return fits


@kernel
def _measure(
    sights: NDArray,
    rows: NDArray,
    enough: int,
    view: DepthView,
    population: Population,
    fits: NDArray,
) -> None:
    widen_vectors()
    points = scratch(single, 4, CAPACITY)
    mean, spread = scratch(np.float64, UNKNOWNS), scratch(np.float64, UNKNOWNS)
    # Small enough to see the leaves before a fruit, and a fruit that is too small for its crop.
    least_width_m = min(0.8 * population.least_width_m, 0.02)
    for row in rows:
        sight, fit = sights[row], fits[row]
        if not (enough and sight.scale > 0):
            continue
        count, fit.density = gather(view, sight, least_width_m, points)
        priors = expect(population, sight, mean, spread)
        if count >= LEAST_READINGS and fit_fruit(sight, points, priors, fit):
            weigh_evidence(sight, points, priors.slant, fit)
            distance = _in_metres(sight, fit)
            weigh_doubts(sight, priors, population.unsound, distance * sight.scale, fit)
            _temper_size(priors, fit)
            enough -= 1


@step
def _in_metres(sight: Record, fit: Record) -> float:
    """Returns the distance."""
    fruit = fit.fruit
    angle = fruit[RADIUS] * sight.scale
    distance = math.exp(fruit[Z] * sight.scale + angle**2 / 2)
    x, y, z = direction(sight, fruit[X], fruit[Y])
    fit.center_m[0], fit.center_m[1], fit.center_m[2] = x * distance, y * distance, z * distance
    fit.diameter_m = 2 * angle * distance * _equator_over_chord(fruit)
    return distance


@step
def _temper_size(priors: Priors, fit: Record) -> None:
    """The fit took its edges on trust. As far as they are in doubt, lean towards the usual size.

    The skin that depth saw stays where it is.
    """
    miss, doubt = priors.log_diameter - math.log(fit.diameter_m), fit.sigma_m / fit.diameter_m
    share = doubt**2 / (doubt**2 + size_variance(priors, miss))
    growth, center = fit.diameter_m * (math.exp(miss * share) - 1), vector(fit.center_m)
    fit.diameter_m += growth
    for axis in range(3):
        fit.center_m[axis] *= 1 + growth / (2 * math.sqrt(dot(center, center)))


@step
def _equator_over_chord(fruit: NDArray) -> float:
    """The model's width is the level chord through the centre. An egg is widest beside that, and a
    long fruit that leans is narrower across its axis. A round one has no axis to speak of."""
    oblong = 1 - fruit[SQUAT] ** 2
    leaning = fruit[SHEAR] ** 2 * oblong / (oblong**2 + fruit[SHEAR] ** 2 + 0.02)
    return (1 + fruit[TAPER] ** 2 / 2) / math.sqrt(1 + leaning)
