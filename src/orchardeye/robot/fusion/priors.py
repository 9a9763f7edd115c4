"""What to expect of a fruit: at first from its crop, then from the clearest fruit in the frame."""

import math
from typing import NamedTuple

from numpy.typing import NDArray

from orchardeye.robot.crops import Crop
from orchardeye.robot.fusion.algebra import hypot
from orchardeye.robot.fusion.shape import (
    FLAT,
    RADIUS,
    SHEAR,
    SHIFT_X,
    SHIFT_Y,
    SQUAT,
    TAPER,
    X,
    Y,
    Z,
)
from orchardeye.robot.kernel import Record, step

_EDGE_BLUR_PX = 0.1
_MOST_BUMPS = 0.022


class Traits(NamedTuple):
    """One number for each thing that the fruit of a frame have in common."""

    shear: float
    taper: float
    flat: float
    log_height: float
    """Of height over width."""
    log_diameter: float
    box_slack: float
    """How far a box's side lies outside the outline, in local units."""
    shift: float = 0.0
    """Of depth against colour, in radians. From here on, they are misses about a mean of 0."""
    noise: float = 0.0
    """Of the readings, as a share of the distance."""
    edges: float = 0.0
    """In local units."""


class Population(NamedTuple):
    mean: Traits
    spread: Traits
    least_width_m: float
    most_width_m: float
    unsound: float = 0.0
    """The share of the clearest boxes whose depth is not plainly a fruit's."""

    @staticmethod
    def of(crop: Crop) -> Population:
        """Wide enough for any camera and detector."""
        low, high = map(math.log, crop.height)
        oblong = max(abs(low), abs(high))
        shape = 0.4 * oblong + 0.02, 0.5 * oblong + 0.01, 0.2, (high - low) / 2 + 0.02
        return Population(
            Traits(0.0, 0.0, 0.0, (low + high) / 2, math.log(math.prod(crop.diameter_m)) / 2, 0.0),
            Traits(*shape, 2.0, 0.15, shift=0.01, noise=0.005, edges=0.025),
            *map(float, crop.diameter_m),
        )


class Priors(NamedTuple):
    """A `Population` as it applies to one fruit, in its local coordinates."""

    mean: NDArray
    spread: NDArray
    slant: float
    """The slope of the outline's plane, for a tall or flat fruit seen from above or below."""
    noise: float
    edge_noise: float
    bumps: float
    """How far the skin strays from the model over broad patches."""
    box_slack: float
    box_spread: float
    log_diameter: float
    log_diameter_spread: float


@step
def expect(population: Population, sight: Record, mean: NDArray, spread: NDArray) -> Priors:
    """The fruit are taken to hang upright in the image."""
    usual, varied = population.mean, population.spread
    sine, excess = sight.axes[2, 1], math.exp(2 * usual.log_height) - 1
    level = 1 - sine**2
    squat = 1 / math.sqrt(1 + excess * level)
    mean[X] = mean[Y] = mean[Z] = mean[SHIFT_X] = mean[SHIFT_Y] = 0
    spread[X] = spread[Y] = spread[RADIUS] = 0.5
    mean[RADIUS], spread[Z] = min(squat, 1.0) - usual.box_slack, 1e6
    mean[SQUAT], spread[SQUAT] = squat, varied.log_height * squat
    mean[SHEAR], spread[SHEAR] = usual.shear, varied.shear
    mean[TAPER], spread[TAPER] = usual.taper, varied.taper
    mean[FLAT], spread[FLAT] = usual.flat, varied.flat
    spread[SHIFT_X] = spread[SHIFT_Y] = hypot(varied.shift / sight.scale, 0.01)
    edge_noise = hypot(varied.edges, _EDGE_BLUR_PX * sight.pixel)
    return Priors(
        mean,
        spread,
        slant=excess * sine * math.sqrt(level) * squat**2,
        noise=hypot(varied.noise / sight.scale, edge_noise),
        edge_noise=edge_noise,
        # Fruit whose outlines lean this way and that are as uneven in depth.
        bumps=min(0.55 * varied.shear, _MOST_BUMPS),
        box_slack=usual.box_slack,
        box_spread=hypot(varied.box_slack, _EDGE_BLUR_PX * sight.pixel),
        log_diameter=usual.log_diameter,
        log_diameter_spread=varied.log_diameter,
    )


@step
def size_variance(priors: Priors, miss: float) -> float:
    """Of the log of the diameter. The other fruit's sizes are a hint that an odd one may ignore."""
    return priors.log_diameter_spread**2 + miss**2 / 4
