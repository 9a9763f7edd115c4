"""Whether to stand by a measurement, and how far off it may be."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.crops import Crop
from orchardeye.robot.fusion.kernel import kernel
from orchardeye.robot.fusion.measurement import Measurement
from orchardeye.robot.fusion.shape import FLAT, RADIUS, TAPER, X, Y, Z

_LEAST_READINGS = 6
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


_REASONS = (*(refusal.value for refusal in Refusal), None)


def doubts(measured: Measurement) -> NDArray:
    """The signs that a fit has settled on a leaf or the background, summed; 1 refuses it.

    No single sign reaches 1, except a plane that runs on past the outline.
    """
    priors, fits, evidence = measured.priors, measured.fits, measured.evidence
    expected_bulge = np.minimum(1 - priors.mean[:, FLAT], 1)
    flat = (expected_bulge - evidence.bulge) / np.hypot(evidence.bulge_error, 0.15)
    odd_size = abs(np.log(measured.diameter_m) - priors.log_diameter) / priors.log_diameter_spread
    signs = np.array(
        [
            fits.noise / priors.noise - 1.1,
            0.5 - evidence.covered,
            evidence.pierced,
            flat - 1,
            (flat - 1) * evidence.merged,
            odd_size - 1.5,
            evidence.bulge_error,
        ]
    )
    weights, most = np.array([[1, 1, 2, 0.1, 1.2, 0.25, 0.3], [0.5, 0.5, 0.3, 4, 1, 2, 1]])
    return weights @ np.minimum(np.maximum(signs, 0), most[:, None])


def expected_errors_m(measured: Measurement, doubt: NDArray) -> NDArray:
    """The fit's own variance, and what it cannot know: how deep the fruit is for its width, and
    where a flattened cap or a pear's middle truly lies."""
    fits = measured.fits
    unknowable = (1.8 * measured.priors.bumps) ** 2 + fits.fruit[:, [FLAT, TAPER]] ** 2 @ (
        0.04,
        0.06,
    )
    local = np.sqrt(fits.variance[:, [X, Y, Z]].sum(axis=1) + unknowable)
    # The variance assumes that every edge and reading was sorted rightly.
    caution = 1.45 - 0.4 * fits.edge_share + doubt
    return local * caution * measured.sight.scale * measured.distance_m


def reasons(
    measured: Measurement, centers: NDArray, doubt: NDArray, crop: Crop
) -> list[str | None]:
    evidence, diameters, fruit = measured.evidence, measured.diameter_m, measured.fits.fruit.T
    passed = {
        Refusal.NO_BOX: measured.sight.scale > 0,
        Refusal.OUT_OF_VIEW: measured.clouds.density > 0,
        Refusal.NO_DEPTH: (evidence.readings >= _LEAST_READINGS)
        & (evidence.covered >= _LEAST_COVERED),
        Refusal.HIDDEN: evidence.visible >= _LEAST_VISIBLE,
        Refusal.NOT_FRUIT: doubt < 1,
        Refusal.SIZE: (crop.diameter_m[0] <= diameters) & (diameters <= crop.diameter_m[1]),
    }
    # A fruit behind another may take that one's depth. The fit belongs to the box it fills best.
    misfit = np.hypot(fruit[X], fruit[Y]) + abs(fruit[RADIUS] - measured.priors.mean[:, RADIUS])
    passed[Refusal.REPEATED] = alone = np.all(list(passed.values()), axis=0)
    _strike_repeats(centers, diameters, np.argsort(doubt + misfit), alone)
    tests = np.array([*(passed[refusal] for refusal in Refusal), np.zeros_like(alone)])
    return [_REASONS[first] for first in tests.argmin(axis=0).tolist()]


@kernel
def _strike_repeats(centers: NDArray, diameters: NDArray, order: NDArray, kept: NDArray) -> None:
    for rank in range(len(order)):
        a = order[rank]
        for later in range(rank + 1, len(order) if kept[a] else 0):
            b, apart = order[later], 0.0
            for axis in range(3):
                apart += (centers[a, axis] - centers[b, axis]) ** 2
            if apart < (_SAME_FRUIT * (diameters[a] + diameters[b]) / 2) ** 2:
                kept[b] = False
