"""Whether to stand by a measurement, and how far off it may be."""

import math
from enum import StrEnum

from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import hypot
from orchardeye.robot.fusion.priors import Population, Priors
from orchardeye.robot.fusion.shape import FLAT, RADIUS, SHIFT_X, SHIFT_Y, TAPER, X, Y
from orchardeye.robot.kernel import Record, at_least, clamp, kernel, step
from orchardeye.robot.lens import project_point
from orchardeye.robot.vectors import squared_distance

LEAST_READINGS = 6
_LEAST_COVERED = 0.1
_LEAST_VISIBLE = 0.22
_SAME_FRUIT = 0.6
"""Centres nearer than this many diameters are one fruit's."""


class Refusal(StrEnum):
    """Why a fruit was not located. The first that applies is given."""

    NO_BOX = "its box is empty or outside the image"
    OUT_OF_VIEW = "it is outside the depth camera's view"
    NO_DEPTH = "there is no depth on the fruit"
    HIDDEN = "too little of the fruit shows"
    NOT_FRUIT = "the depth there is not that of a fruit"
    SIZE = "its size is outside the crop's range"
    REPEATED = "the depth there is that of another detected fruit"


REASONS = (*(refusal.value for refusal in Refusal), None)
_REPEATED, _LOCATED = REASONS.index(Refusal.REPEATED), REASONS.index(None)


@step
def weigh_doubts(sight: Record, priors: Priors, unsound: float, unit_m: float, fit: Record) -> None:
    """Sum the signs that a fit has settled on a leaf or the background; 1 refuses it.

    Most weights are rounded from a logistic regression on simulated fruit and spoilt depth.
    """
    fruit = fit.fruit
    flat = (min(1 - priors.mean[FLAT], 1.0) - fit.bulge) / hypot(fit.bulge_error, 0.15)
    odd_size = abs(math.log(fit.diameter_m) - priors.log_diameter) / priors.log_diameter_spread
    odd_shift = hypot(fruit[SHIFT_X], fruit[SHIFT_Y]) / priors.spread[SHIFT_X]
    fit.misfit = hypot(fruit[X], fruit[Y]) + abs(fruit[RADIUS] - priors.mean[RADIUS])
    fit.doubt = (
        0.2 * at_least(flat - 1, 0.0)
        + 0.35 * clamp(fit.tilt - 0.15, 0.0, 1.0)
        + 0.9 * clamp(fit.noise / priors.noise - 1.1, 0.0, 0.5)
        + 0.6 * at_least(0.5 - fit.covered, 0.0)
        + 1.6 * clamp(fit.pierced, 0.0, 0.3)
        + fit.merged
        + 0.4 * clamp(odd_size - 1.5, 0.0, 2.0)
        + 0.35 * at_least(odd_shift - 1.5, 0.0)
        + 0.8 * at_least(fit.misfit - 0.2, 0.0)
        + 0.5 * sight.leafy
        # Where depth fits few of the boxes, one that it does fit may well be chance.
        + 2 * at_least(unsound - 0.35, 0.0)
        + 4 * at_least(unsound - 0.5, 0.0)
    )
    # The fit cannot know how deep the fruit is for its width, nor where a flattened cap or a
    # pear's middle truly lies. And it assumes that every edge and reading was sorted rightly.
    unknowable = (1.8 * priors.bumps) ** 2 + 0.04 * fruit[FLAT] ** 2 + 0.06 * fruit[TAPER] ** 2
    caution = 1.45 - 0.4 * fit.edge_share + fit.doubt
    fit.sigma_m = math.sqrt(fit.variance + unknowable) * caution * unit_m


@kernel
def judge(sights: NDArray, population: Population, lens: NDArray, fits: NDArray) -> None:
    """Give each fruit its refusal and its pixel, and take the numbers of those refused away."""
    for row in range(len(fits)):
        fits[row].refusal = _refusal(sights[row], population, fits[row])
    for fit in fits:
        if fit.refusal == _LOCATED and _is_repeated(fit, fits):
            fit.refusal = _REPEATED
    for row in range(len(fits)):
        fit, box, center = fits[row], sights[row].box, fits[row].center_m
        if fit.refusal != _LOCATED:
            center[0] = center[1] = center[2] = math.nan
            fit.diameter_m = fit.sigma_m = fit.visible = math.nan
        x, y = project_point(lens, center[0], center[1], center[2])
        fit.center_px[0] = (box[0] + box[2]) / 2 if math.isnan(x) else x + 0.5
        fit.center_px[1] = (box[1] + box[3]) / 2 if math.isnan(x) else y + 0.5


@step
def _refusal(sight: Record, population: Population, fit: Record) -> int:
    passed = (
        sight.scale > 0,
        fit.density > 0,
        fit.readings >= LEAST_READINGS and fit.covered >= _LEAST_COVERED,
        fit.visible >= _LEAST_VISIBLE,
        fit.doubt < 1 and fit.sigma_m + fit.center_m[2] < math.inf,
        population.least_width_m <= fit.diameter_m <= population.most_width_m,
    )  # In the order of `Refusal`.
    for index in range(len(passed)):
        if not passed[index]:
            return index
    return _LOCATED


@step
def _is_repeated(fit: Record, fits: NDArray) -> bool:
    """A fruit behind another may take that one's depth. The fit belongs to the box it fills best.

    Of two that are equal, the first one asked gives way.
    """
    rivals = 0
    for other in fits:
        reach = _SAME_FRUIT * (fit.diameter_m + other.diameter_m) / 2
        if other.refusal == _LOCATED and squared_distance(fit.center_m, other.center_m) < reach**2:
            rivals += other.doubt + other.misfit <= fit.doubt + fit.misfit
    return rivals > 1  # It meets itself too.
