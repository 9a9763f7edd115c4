"""The flange's poses in the robot's base, from CSV files."""

import math
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation, Slerp

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.table import Row, read_table
from orchardeye.robot.sources.frames_csv import POSE_COLUMNS, loose_name, read_pose

MAX_DISTANCE_M = 20
MAX_GAP_S = 0.25
"""Between rows further apart than this, the path is unknown unless the arm stood still."""
_SAME_TIME_S = 1e-3


def read_poses_by_frame(path: Path) -> dict[str, NDArray]:
    """A table with a `frame` column, keyed by each name's `loose_name`."""
    poses: dict[str, NDArray] = {}
    for row in read_table(path, ("frame", *POSE_COLUMNS)):
        if (name := loose_name(row.cells["frame"])) in poses:
            raise OrchardeyeError(f"{row.place}: frame {row.cells['frame']} is listed twice")
        poses[name] = _flange(row)
    return poses


class ArmLog:
    """A table with a `time_s` column, as an `arm_pose` function that interpolates it."""

    def __init__(self, path: str | os.PathLike[str]):
        self._path = Path(path)
        rows = read_table(self._path, ("time_s", *POSE_COLUMNS))
        if not rows:
            raise OrchardeyeError(f"{path}: holds no poses")
        self._times, firsts = np.unique([row.number("time_s") for row in rows], return_index=True)
        self._poses = np.array([_flange(rows[first]) for first in firsts])

    def __call__(self, time_s: float | None) -> NDArray:
        if time_s is None:
            raise OrchardeyeError(f"{self._path}: the frames have no time_s to look it up by")
        after = int(np.searchsorted(self._times, time_s - _SAME_TIME_S))
        if after < len(self._times) and self._times[after] <= time_s + _SAME_TIME_S:
            return self._poses[after]
        if 0 < after < len(self._times):
            times, poses = self._times[after - 1 : after + 1], self._poses[after - 1 : after + 1]
            if times[1] - times[0] <= MAX_GAP_S or np.allclose(poses[0], poses[1], atol=1e-3):
                share = (time_s - times[0]) / (times[1] - times[0])
                pose = poses[0] + share * (poses[1] - poses[0])
                pose[:3, :3] = Slerp(times, Rotation.from_matrix(poses[:, :3, :3]))(
                    time_s
                ).as_matrix()
                return pose
        raise OrchardeyeError(f"{self._path}: has no poses closely around time_s {time_s}")


def _flange(row: Row) -> NDArray:
    pose = read_pose(row)
    if math.hypot(*pose[:3, 3].tolist()) > MAX_DISTANCE_M:
        raise OrchardeyeError(f"{row.place}: x, y and z must be in metres; are they millimetres?")
    return pose
