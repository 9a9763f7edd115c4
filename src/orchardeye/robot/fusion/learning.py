"""Learn from a frame's clearest fruit what the rest are like."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import hypot, median
from orchardeye.robot.fusion.alignment import EXAMPLES, MOTIONS, align
from orchardeye.robot.fusion.priors import Population, Traits
from orchardeye.robot.fusion.shape import FLAT, RADIUS, SHEAR, SQUAT, TAPER, X, Y, Z
from orchardeye.robot.kernel import Record, kernel, scratch, single, step

_TRAITS, _SAMPLES = len(Traits._fields), 4 * EXAMPLES
_DIAMETER, _SLACK, _SHIFT = map(Traits._fields.index, ("log_diameter", "box_slack", "shift"))
_LEAST_SPREAD = (0.008, 0.008, 0.03, 0.01, 0.1, 0.02, 2e-4, 8e-4, 0.005)
_MEDIAN_TO_SIGMA = (*[1.48] * _SHIFT, 0.85, 1.0, 1.3)
"""The shift is a length in the plane, and the fit has absorbed part of the edges' scatter."""
_MOST_FLAT = 0.6


def learn(start: Population, sights: NDArray, fits: NDArray) -> tuple[Population, NDArray, float]:
    """What the sound fits suggest: a population, and a motion for `correction_of`; and their size.

    The fewer they are, the nearer it stays to `start`.
    """
    traits, motion = np.array(start[:2]), np.zeros(MOTIONS)
    scale, unsound = _learn(sights, fits, traits, motion)
    mean, spread = map(Traits._make, traits.tolist())
    mean = mean._replace(flat=min(mean.flat, _MOST_FLAT))
    return start._replace(mean=mean, spread=spread, unsound=unsound), motion, scale


@kernel
def _learn(sights: NDArray, fits: NDArray, traits: NDArray, motion: NDArray) -> tuple[float, float]:
    rows, samples = scratch(np.int64, EXAMPLES), scratch(single, _TRAITS, _SAMPLES)
    count, unsound, scale = 0, 0, 0.0
    for row in range(len(fits)):
        if count < EXAMPLES and _is_sound(fits[row]):
            _describe(sights[row], fits[row], count, samples)
            rows[count], count, scale = row, count + 1, scale + sights[row].scale
        else:
            unsound += fits[row].variance > 0
    share = unsound / (count + unsound + 3)
    if not count:
        return math.inf, share
    align(sights, fits, rows[:count], motion, samples[_SHIFT])
    trust = (count - 1) / (count + 1)
    for trait in range(_TRAITS):
        values, number = samples[trait], 4 * count if trait == _SLACK else count
        middle = median(values, number) if trait < _SHIFT else 0.0
        for i in range(number):
            values[i] = abs(values[i] - middle)
        spread = max(median(values, number) * _MEDIAN_TO_SIGMA[trait], _LEAST_SPREAD[trait])
        traits[0, trait] += (middle - traits[0, trait]) * (1 if trait == _DIAMETER else trust)
        traits[1, trait] *= (spread / traits[1, trait]) ** trust
    return scale / count, share


@step
def _is_sound(fit: Record) -> bool:
    round_ = fit.bulge - 2 * fit.bulge_error > 0.3 and fit.bulge_error < 0.35 and fit.tilt < 0.4
    return round_ and fit.covered > 0.4 and fit.pierced < 0.1


@step
def _describe(sight: Record, fit: Record, column: int, samples: NDArray) -> None:
    """One fruit's `Traits`, with a slack for each side of its box."""
    fruit = fit.fruit
    # Seen from above or below, a tall or flat fruit looks rounder than it is.
    squared_height = 1 + (1 / fruit[SQUAT] ** 2 - 1) / (1 - sight.axes[2, 1] ** 2)
    log_height = math.log(max(squared_height, 0.1)) / 2
    log_diameter = math.log(2 * fruit[RADIUS] * sight.scale) + fruit[Z] * sight.scale
    shape = fruit[SHEAR], fruit[TAPER], fruit[FLAT], log_height, log_diameter
    for trait in range(_SLACK):
        samples[trait, column] = shape[trait]
    for side in range(4):
        right, down, offset = sight.sides[side, 0], sight.sides[side, 1], sight.sides[side, 2]
        reach = fruit[RADIUS] * hypot(right, down / fruit[SQUAT])
        gap = offset - right * fruit[X] - down * fruit[Y] - reach
        samples[_SLACK, 4 * column + side] = 0 if math.isnan(gap) else gap
    samples[_SHIFT + 1, column] = fit.noise * sight.scale
    samples[_SHIFT + 2, column] = fit.edge_scatter
