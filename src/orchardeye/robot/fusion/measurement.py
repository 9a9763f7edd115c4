"""One pass over some fruit: gather depth, fit, and turn the fit into metres."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import DepthView
from orchardeye.robot.fusion.appearance import Appearance
from orchardeye.robot.fusion.cloud import Clouds, gather
from orchardeye.robot.fusion.evidence import Evidence, weigh_evidence
from orchardeye.robot.fusion.fit import Fits, fit_fruit
from orchardeye.robot.fusion.priors import Population, Priors
from orchardeye.robot.fusion.shape import RADIUS, SHEAR, SQUAT, TAPER, Z
from orchardeye.robot.fusion.sightlines import Sightlines


class Measurement(NamedTuple):
    sight: Sightlines
    clouds: Clouds
    priors: Priors
    fits: Fits
    evidence: Evidence
    distance_m: NDArray
    diameter_m: NDArray


def measure(
    seen: Appearance, view: DepthView, population: Population, least_width_m: float
) -> Measurement:
    sight = seen.sight
    clouds = gather(view, sight, seen.skin, least_width_m)
    priors = population.priors(sight, seen.pixel)
    fits = fit_fruit(sight, seen.edges, clouds, priors)
    evidence = weigh_evidence(sight, seen.skin, clouds, fits, priors.slant)
    fruit = fits.fruit.T
    angle = fruit[RADIUS] * sight.scale
    distance = np.exp(fruit[Z] * sight.scale + angle**2 / 2)
    diameter = 2 * angle * distance * _equator_over_chord(fruit)
    return Measurement(sight, clouds, priors, fits, evidence, distance, diameter)


def _equator_over_chord(fruit: NDArray) -> NDArray:
    """The model's width is the level chord through the centre. An egg is widest beside that, and a
    long fruit that leans is narrower across its axis. A round one has no axis to speak of."""
    oblong = 1 - fruit[SQUAT] ** 2
    leaning = fruit[SHEAR] ** 2 * oblong / (oblong**2 + fruit[SHEAR] ** 2 + 0.02)
    return (1 + fruit[TAPER] ** 2 / 2) / np.sqrt(1 + leaning)
