"""What to expect of a fruit: at first from its crop, then from the clearest fruit in the frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.crops import Crop
from orchardeye.robot.fusion.shape import (
    FLAT,
    RADIUS,
    SHEAR,
    SHIFT_X,
    SHIFT_Y,
    SQUAT,
    TAPER,
    UNKNOWNS,
    Z,
)
from orchardeye.robot.fusion.sightlines import Sightlines


class Priors(NamedTuple):
    """Means and standard deviations, for each fruit in its local coordinates."""

    mean: NDArray
    spread: NDArray
    slant: NDArray
    """The slope of the outline's plane, for a tall or flat fruit seen from above or below."""
    bumps: NDArray
    """How far the skin and its edges stray from the model."""
    box_slack: float
    box_spread: NDArray
    log_diameter: float
    log_diameter_spread: float


class Traits(NamedTuple):
    """One number for each thing that the fruit of a frame have in common."""

    log_height: float
    shear: float
    taper: float
    flat: float
    log_diameter: float
    box_slack: float
    shift: float
    """In radians."""
    bumps: float


class Population(NamedTuple):
    mean: Traits
    spread: Traits

    @staticmethod
    def of(crop: Crop) -> Population:
        low, high = np.log(crop.height).tolist()
        height = (low + high) / 2
        oblong = max(abs(low), abs(high))
        return Population(
            Traits(height, 0.0, 0.0, 0.0, float(np.log(crop.diameter_m).mean()), 0.0, 0.0, 0.0),
            Traits(
                (high - low) / 2 + 0.02,
                0.4 * oblong + 0.02,
                0.5 * oblong,
                0.2,
                2.0,
                0.07,
                0.01,
                0.025,
            ),
        )

    def priors(self, sight: Sightlines, pixel: float) -> Priors:
        """`pixel` is the angle of one of the picture's pixels."""
        mean, spread = np.zeros((2, len(sight.scale), UNKNOWNS))
        sine = sight.axes[:, 2, 1]
        excess = np.exp(2 * self.mean.log_height) - 1
        squat = (1 + excess * (1 - sine**2)) ** -0.5
        mean[:, RADIUS], mean[:, SQUAT] = np.minimum(squat, 1) - self.mean.box_slack, squat
        mean[:, SHEAR], mean[:, TAPER], mean[:, FLAT] = self.mean[1:4]
        spread[:] = 0.5
        spread[:, Z], spread[:, SQUAT] = 1e6, self.spread.log_height * squat
        spread[:, SHEAR], spread[:, TAPER], spread[:, FLAT] = self.spread[1:4]
        spread[:, SHIFT_X] = spread[:, SHIFT_Y] = np.hypot(self.spread.shift / sight.scale, 0.01)
        blur = 0.15 * pixel / sight.scale
        return Priors(
            mean,
            spread,
            excess * sine * np.sqrt(1 - sine**2) * squat**2,
            np.hypot(self.spread.bumps, blur),
            self.mean.box_slack,
            np.hypot(self.spread.box_slack, blur),
            self.mean.log_diameter,
            self.spread.log_diameter,
        )
