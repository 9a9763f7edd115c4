"""Rigid transforms, held as 4x4 matrices."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from orchardeye.core.errors import OrchardeyeError


def rigid_transform(matrix: ArrayLike, name: str) -> NDArray:
    """A checked, read-only copy of a rotation and translation. `name` names it in errors."""
    try:
        checked = np.array(matrix, float)
    except (TypeError, ValueError) as error:
        raise OrchardeyeError(f"{name} must be a 4x4 matrix of numbers") from error
    if checked.shape != (4, 4) or not np.isfinite(checked).all():
        raise OrchardeyeError(f"{name} must be a 4x4 matrix of finite numbers")
    if np.abs(checked[3] - (0, 0, 0, 1)).max() > 1e-6:
        raise OrchardeyeError(f"{name} must end in the row 0, 0, 0, 1; is it transposed?")
    rotation = checked[:3, :3]
    # The tolerance admits a rotation typed to three decimals.
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 3e-3 or np.linalg.det(rotation) < 0:
        raise OrchardeyeError(f"{name} must be a rotation and a translation: no scale, no mirror")
    checked.flags.writeable = False
    return checked


def from_position_and_quaternion(values: Sequence[float]) -> NDArray:
    """The 4x4 matrix of `x, y, z, qx, qy, qz, qw`."""
    length = math.hypot(*values[3:])
    if not abs(length - 1) < 0.02:
        raise OrchardeyeError(f"qx, qy, qz, qw must have length 1, not {length:.3g}")
    x, y, z, w = (part / length for part in values[3:])
    # Written out because importing scipy's Rotation would delay the first frame.
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), values[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), values[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), values[2]],
            [0, 0, 0, 1],
        ]
    )


def to_position_and_quaternion(matrix: NDArray) -> list[float]:
    from scipy.spatial.transform import Rotation

    return [
        *matrix[:3, 3].tolist(),
        *Rotation.from_matrix(matrix[:3, :3].copy()).as_quat().tolist(),
    ]
