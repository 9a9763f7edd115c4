"""Learn from a frame's clearest fruit what the rest are like, and how far depth lies off colour."""

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.fit import Fits
from orchardeye.robot.fusion.priors import Population, Traits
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
from orchardeye.robot.fusion.sightlines import Sightlines

_LIKELY_MISALIGNMENT = np.array([0.012, 0.012, 0.005, 0.003, 0.003, 0.002])
"""Standard deviations of the turn about x, y and z in radians, and of the shift in metres."""
_LEAST_SPREAD = Traits(0.02, 0.015, 0.01, 0.03, 0.1, 0.02, 2e-4, 0.008)
_MOST_FLAT = 0.6


def learn(
    start: Population, sight: Sightlines, fits: Fits, rows: NDArray
) -> tuple[Population, NDArray]:
    """The population that the fruit in `rows` suggest, and a 4x4 correction for the depth."""
    fruit, scale, sides = fits.fruit[rows], sight.scale[rows], sight.sides[rows]
    correction, shifts = _align(
        sight.axes[rows], np.exp(fruit[:, Z] * scale), fruit[:, [SHIFT_X, SHIFT_Y]] * scale[:, None]
    )
    level = 1 - sight.axes[rows, 2, 1] ** 2
    log_height = np.log((1 + (fruit[:, SQUAT] ** -2 - 1) / level).clip(0.1)) / 2
    extents = fruit[:, RADIUS, None] * np.hypot(
        sides[..., 0], sides[..., 1] / fruit[:, SQUAT, None]
    )
    gaps = np.nan_to_num(sides[..., 2] - np.matvec(sides[..., :2], fruit[:, [X, Y]]) - extents)
    log_diameter = np.log(2 * fruit[:, RADIUS] * scale) + fruit[:, Z] * scale
    traits = np.array(
        [
            log_height,
            *fruit.T[[SHEAR, TAPER, FLAT]],
            log_diameter,
            gaps.mean(axis=1),
            shifts,
            fits.edge_scatter[rows],
        ]
    )
    middle = _median(traits)
    spread = 1.48 * _median(np.abs(traits - middle[:, None]))
    middle[5] = _median(gaps.ravel())
    spread[5] = 1.48 * _median(np.abs(gaps.ravel() - middle[5]))
    spread[6:], middle[6:] = middle[6:] * (0.85, 1.3), 0
    middle[3] = min(middle[3], _MOST_FLAT)
    trust = (len(rows) - 1) / (len(rows) + 1)
    mean = trust * middle + (1 - trust) * np.array(start.mean)
    mean[4] = middle[4]
    spread = np.maximum(spread, _LEAST_SPREAD) ** trust * np.array(start.spread) ** (1 - trust)
    return Population(Traits(*mean.tolist()), Traits(*spread.tolist())), correction


def _align(axes: NDArray, distances: NDArray, shifts: NDArray) -> tuple[NDArray, NDArray]:
    """The small rigid motion that undoes the fruit's shifts, and the angle that each has left."""
    turning = np.stack([axes[:, 1], -axes[:, 0]], axis=1)
    slopes = np.concatenate([turning, axes[:, :2] / distances[:, None, None]], axis=2)
    slopes *= _LIKELY_MISALIGNMENT
    left = np.hypot(*(shifts - _median(shifts.T)).T)
    flat = slopes.reshape(-1, 6)
    for _ in range(3):
        typical = max(_median(left), 3e-4) + 1e-3 / len(left)
        weighted = flat.T / (typical**2 * (1 + (left / (2 * typical)) ** 2) ** 2).repeat(2)
        motion = np.linalg.solve(weighted @ flat + np.eye(6), -weighted @ shifts.ravel())
        left = np.hypot(*(shifts + slopes @ motion).T)
    motion *= _LIKELY_MISALIGNMENT
    correction = np.eye(4)
    correction[:3, :3], correction[:3, 3] = cv2.Rodrigues(motion[:3])[0], motion[3:]
    return correction, left


def _median(values: NDArray) -> NDArray:
    """Along the last axis; several times quicker than numpy's on arrays this small."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., count // 2] + ordered[..., (count - 1) // 2]) / 2
