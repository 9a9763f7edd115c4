"""How far depth lies off colour, from where each fruit appears in the one and in the other."""

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import median

_LIKELY = np.array([0.012, 0.012, 0.005, 0.008, 0.008])
"""Standard deviations, in radians, of the depth camera's turn about x, y and z, and of its image's
slide in x and y, which a wrong principal point causes."""


def align(axes: NDArray, shifts: NDArray) -> tuple[NDArray, NDArray]:
    """The 4x4 correction that undoes `(N, 2)` angular shifts, and the angle that each has left."""
    slopes = np.empty((len(axes), 2, len(_LIKELY)))
    slopes[:, 0, :3], slopes[:, 1, :3] = axes[:, 1], -axes[:, 0]
    slopes[:, :, 3:] = axes[:, :2, :2] * axes[:, 2:, 2:]
    slopes = slopes.reshape(-1, len(_LIKELY)) * _LIKELY
    left, doubt = np.hypot(*(shifts - median(shifts.T)).T), np.eye(len(_LIKELY))
    for _ in range(3):
        typical = max(float(median(left)), 3e-4) + 1e-3 / len(left)
        weighted = slopes.T / ((typical + left**2 / (4 * typical)) ** 2).repeat(2)
        motion = np.linalg.solve(weighted @ slopes + doubt, -weighted @ shifts.ravel())
        left = np.hypot(*(shifts + (slopes @ motion).reshape(-1, 2)).T)
        # A slide looks much like a turn, which is the usual fault, so it must earn its place.
        doubt[3, 3], doubt[4, 4] = 1 / (0.002 + motion[3:] ** 2)
    motion *= _LIKELY
    correction = np.eye(4)
    correction[:3, :3] = cv2.Rodrigues(motion[:3])[0]
    correction[:2, 2] += motion[3:]
    return correction, left
