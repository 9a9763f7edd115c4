"""Learn from a frame's clearest fruit what the rest are like."""

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion import shape
from orchardeye.robot.fusion.algebra import median
from orchardeye.robot.fusion.alignment import align
from orchardeye.robot.fusion.fit import Fits
from orchardeye.robot.fusion.priors import Population, Scatter, Traits
from orchardeye.robot.fusion.sightlines import Sightlines

_LEAST_SPREAD = np.array(Traits(0.008, 0.008, 0.03, 0.01, 0.1, 0.02))
_LEAST_SCATTER = np.array(Scatter(2e-4, 8e-4, 0.005))
_MOST_FLAT = 0.6
_MEDIAN_TO_SIGMA = 1.48


def learn(
    start: Population, sight: Sightlines, fits: Fits, rows: NDArray
) -> tuple[Population, NDArray]:
    """The population that the fruit in `rows` suggest, and a 4x4 correction for the depth.

    The fewer they are, the nearer it stays to `start`.
    """
    fruit, sight = fits.fruit[rows].T, sight.subset(rows)
    correction, shifts = align(sight.axes, (fruit[[shape.SHIFT_X, shape.SHIFT_Y]] * sight.scale).T)
    traits, gaps = _traits(sight, fruit), _box_gaps(sight, fruit)
    middle = np.append(median(traits), median(gaps))
    spread = np.append(median(abs(traits - middle[:-1, None])), median(abs(gaps - middle[-1])))
    scatter = median(np.array([shifts, fits.noise[rows] * sight.scale, fits.edge_scatter[rows]]))
    # The median of a length in the plane, and a scatter that the fit has partly absorbed.
    scatter *= (0.85, 1, 1.3)

    trust = (len(rows) - 1) / (len(rows) + 1)
    mean = Traits(*(trust * middle + (1 - trust) * np.array(start.mean)).tolist())
    mean = mean._replace(flat=min(mean.flat, _MOST_FLAT), log_diameter=float(middle[-2]))
    spread = _between(start.spread, np.maximum(spread * _MEDIAN_TO_SIGMA, _LEAST_SPREAD), trust)
    scatter = _between(start.scatter, np.maximum(scatter, _LEAST_SCATTER), trust)
    return Population(mean, Traits(*spread.tolist()), Scatter(*scatter.tolist())), correction


def _traits(sight: Sightlines, fruit: NDArray) -> NDArray:
    """A row for each of the `Traits` but the last."""
    # Seen from above or below, a tall or flat fruit looks rounder than it is.
    squared_height = 1 + (fruit[shape.SQUAT] ** -2 - 1) / (1 - sight.axes[:, 2, 1] ** 2)
    log_height = np.log(np.maximum(squared_height, 0.1)) / 2
    log_diameter = np.log(2 * fruit[shape.RADIUS] * sight.scale) + fruit[shape.Z] * sight.scale
    return np.array([*fruit[[shape.SHEAR, shape.TAPER, shape.FLAT]], log_height, log_diameter])


def _box_gaps(sight: Sightlines, fruit: NDArray) -> NDArray:
    """How far each side of each box lies outside the outline."""
    right, down, offsets = sight.sides.T
    reach = fruit[shape.RADIUS] * np.hypot(right, down / fruit[shape.SQUAT])
    gaps = offsets - right * fruit[shape.X] - down * fruit[shape.Y] - reach
    return np.where(np.isnan(gaps), 0, gaps).ravel()


def _between(before: tuple[float, ...], after: NDArray, trust: float) -> NDArray:
    return before * (after / before) ** trust
