"""The steps of fusion, in order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes
from orchardeye.core.detections import Detections
from orchardeye.robot.crops import Crop
from orchardeye.robot.depth import DepthView
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion import verdict
from orchardeye.robot.fusion.appearance import Appearance
from orchardeye.robot.fusion.learning import learn
from orchardeye.robot.fusion.measurement import measure
from orchardeye.robot.fusion.priors import Population

_EXAMPLES = 24
"""So many of the clearest fruit are measured first, to learn from."""
_ALIGNMENT_ROUNDS = 3
_WITHIN_REACH = 0.35
"""A misalignment of up to this many radii is measured well in one round."""


@dataclass(frozen=True, eq=False)
class Located:
    """Parallel arrays, one row for each detection, in the colour camera's frame.

    Where there is a `reason`, the first four are NaN and `center_px` is the middle of the box.
    """

    center_m: NDArray
    diameter_m: NDArray
    """The width at the equator."""
    sigma_m: NDArray
    """The expected distance of `center_m` from the truth."""
    visible: NDArray
    center_px: NDArray
    reason: list[str | None]
    alignment: NDArray
    """The 4x4 correction that lined depth up with colour; `DepthView.of` takes it."""

    @property
    def found(self) -> NDArray:
        return ~np.isnan(self.diameter_m)


@np.errstate(all="ignore")  # NaN stands for a fruit that cannot be measured, until the verdict.
def locate_fruit(frame: Frame, detections: Detections, crop: Crop) -> Located:
    """Keeps no state, so threads may call it at once."""
    if not len(detections):
        none = np.zeros(0)
        return Located(np.zeros((0, 3)), none, none, none, np.zeros((0, 2)), [], np.eye(4))
    seen = Appearance.of(frame, detections)
    population, alignment = _study(frame, seen.subset(seen.ranked()[:_EXAMPLES]), crop)
    measured = measure(seen, DepthView.of(frame, alignment), population, _least_width_m(crop))

    centers = seen.sight.directions(measured.fits.fruit[:, :2]) * measured.distance_m[:, None]
    doubt = verdict.doubts(measured)
    reasons = verdict.reasons(measured, centers, doubt, crop)
    kept = np.array([np.nan if reason else 1 for reason in reasons])
    centers *= kept[:, None]
    pixels = frame.camera.color.project(centers) + 0.5
    return Located(
        centers,
        measured.diameter_m * kept,
        verdict.expected_errors_m(measured, doubt) * kept,
        measured.evidence.visible * kept,
        np.where(np.isnan(pixels), boxes.centers(detections.boxes), pixels),
        reasons,
        alignment,
    )


def _study(frame: Frame, examples: Appearance, crop: Crop) -> tuple[Population, NDArray]:
    """What this frame's fruit are like, and the correction that lines depth up with colour."""
    start = population = Population.of(crop)
    alignment = np.eye(4)
    for _ in range(_ALIGNMENT_ROUNDS):
        measured = measure(examples, DepthView.of(frame, alignment), start, _least_width_m(crop))
        evidence = measured.evidence
        sound = (evidence.covered > 0.35) & (evidence.bulge > 0.25) & (evidence.pierced < 0.2)
        if not sound.any():
            break
        population, correction = learn(start, examples.sight, measured.fits, np.flatnonzero(sound))
        alignment = correction @ alignment
        if np.hypot(*correction[:2, 2]) < _WITHIN_REACH * examples.sight.scale[sound].mean():
            break
    return population, alignment


def _least_width_m(crop: Crop) -> float:
    """Small enough to see the leaves before a fruit, and a fruit that is too small for its crop."""
    return min(0.8 * crop.diameter_m[0], 0.02)
