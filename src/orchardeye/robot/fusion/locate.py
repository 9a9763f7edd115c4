"""The steps of fusion, in order."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from orchardeye.core.detections import Detections
from orchardeye.robot.crops import Crop
from orchardeye.robot.depth import IDENTITY, DepthView
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion.alignment import EXAMPLES, correction_of
from orchardeye.robot.fusion.appearance import look
from orchardeye.robot.fusion.learning import learn
from orchardeye.robot.fusion.measurement import measure
from orchardeye.robot.fusion.priors import Population
from orchardeye.robot.fusion.verdict import REASONS, judge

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


def locate_fruit(frame: Frame, detections: Detections, crop: Crop) -> Located:
    """Keeps no state, so threads may call it at once."""
    if not len(detections):
        none = np.zeros(0)
        return Located(np.zeros((0, 3)), none, none, none, np.zeros((0, 2)), [], np.eye(4))
    sights = look(frame, detections)
    clearest = sights["clarity"].argsort()[::-1].copy()
    population, alignment = _study(frame, sights, clearest, Population.of(crop))
    fits = measure(sights, clearest, len(sights), DepthView.of(frame, alignment), population)
    judge(sights, population, frame.camera.color.parameters, fits)
    return Located(
        fits["center_m"].copy(),
        fits["diameter_m"].copy(),
        fits["sigma_m"].copy(),
        fits["visible"].copy(),
        fits["center_px"].copy(),
        [REASONS[index] for index in fits["refusal"].tolist()],
        alignment,
    )


def _study(
    frame: Frame, sights: NDArray, clearest: NDArray, start: Population
) -> tuple[Population, NDArray]:
    """What this frame's fruit are like, and the correction that lines depth up with colour."""
    alignment = IDENTITY
    for _ in range(_ALIGNMENT_ROUNDS):
        fits = measure(sights, clearest, EXAMPLES, DepthView.of(frame, alignment), start)
        population, motion, scale = learn(start, sights, fits)
        correction = correction_of(motion)
        alignment = correction @ alignment
        if math.hypot(correction[0, 2], correction[1, 2]) < _WITHIN_REACH * scale:
            break
    return population, alignment
