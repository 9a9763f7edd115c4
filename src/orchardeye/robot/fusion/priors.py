"""What to expect of a fruit: at first from its crop, then from the clearest fruit in the frame."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.crops import Crop
from orchardeye.robot.fusion import shape
from orchardeye.robot.fusion.sightlines import Sightlines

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


class Scatter(NamedTuple):
    """Standard deviations about the model."""

    shift: float
    """Of depth against colour, in radians."""
    noise: float
    """Of the readings, as a share of the distance."""
    edges: float
    """In local units."""


class Priors(NamedTuple):
    """A `Population` as it applies to each fruit, in its local coordinates."""

    mean: NDArray
    spread: NDArray
    slant: NDArray
    """The slope of the outline's plane, for a tall or flat fruit seen from above or below."""
    noise: NDArray
    edge_noise: NDArray
    bumps: float
    """How far the skin strays from the model over broad patches."""
    box_slack: float
    box_spread: NDArray
    log_diameter: float
    log_diameter_spread: float


class Population(NamedTuple):
    mean: Traits
    spread: Traits
    scatter: Scatter

    @staticmethod
    def of(crop: Crop) -> Population:
        """Wide enough for any camera and detector."""
        low, high = map(math.log, crop.height)
        oblong = max(abs(low), abs(high))
        return Population(
            Traits(0.0, 0.0, 0.0, (low + high) / 2, math.log(math.prod(crop.diameter_m)) / 2, 0.0),
            Traits(0.4 * oblong + 0.02, 0.5 * oblong + 0.01, 0.2, (high - low) / 2 + 0.02, 2, 0.15),
            Scatter(shift=0.01, noise=0.005, edges=0.025),
        )

    def priors(self, sight: Sightlines, pixel: float) -> Priors:
        """`pixel` is the angle of one pixel. The fruit are taken to hang upright in the image."""
        sine, excess = sight.axes[:, 2, 1], math.exp(2 * self.mean.log_height) - 1
        level = 1 - sine**2
        squat = (1 + excess * level) ** -0.5
        mean = np.zeros((len(sine), shape.UNKNOWNS))
        spread = np.full_like(mean, 0.5)
        mean[:, shape.RADIUS] = np.minimum(squat, 1) - self.mean.box_slack
        mean[:, shape.SQUAT], spread[:, shape.SQUAT] = squat, self.spread.log_height * squat
        mean[:, shape.SHEAR], spread[:, shape.SHEAR] = self.mean.shear, self.spread.shear
        mean[:, shape.TAPER], spread[:, shape.TAPER] = self.mean.taper, self.spread.taper
        mean[:, shape.FLAT], spread[:, shape.FLAT] = self.mean.flat, self.spread.flat
        shift = np.hypot(self.scatter.shift / sight.scale, 0.01)
        spread[:, shape.Z], spread[:, shape.SHIFT_X], spread[:, shape.SHIFT_Y] = 1e6, shift, shift
        blur = _EDGE_BLUR_PX * pixel / sight.scale
        edge_noise = np.hypot(self.scatter.edges, blur)
        return Priors(
            mean,
            spread,
            slant=excess * sine * np.sqrt(level) * squat**2,
            noise=np.hypot(self.scatter.noise / sight.scale, edge_noise),
            edge_noise=edge_noise,
            # Fruit whose outlines lean this way and that are as uneven in depth.
            bumps=min(0.55 * self.spread.shear, _MOST_BUMPS),
            box_slack=self.mean.box_slack,
            box_spread=np.hypot(self.spread.box_slack, blur),
            log_diameter=self.mean.log_diameter,
            log_diameter_spread=float(self.spread.log_diameter),
        )
