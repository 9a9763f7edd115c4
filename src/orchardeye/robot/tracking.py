"""Lasting ids, and centres refined over many views.

Tracks stand still in a *map* that is held to the fruit themselves (see `odometry`). A pose, where
there is one, is the first guess of the camera's place in it.
"""

import math
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.odometry import Alignment, align
from orchardeye.robot.pairing import cheapest_pairs
from orchardeye.robot.tracks import TRACK, absorb, mismatches, settle_claims
from orchardeye.robot.vectors import moved

MAX_TRACKS = 4096
"""When all are in use, those longest unseen are forgotten."""
MAX_JUMP_M = 0.6
MAX_POSE_ERROR_M = 0.1
OVERRULING = 6
"""This many fruit that move together show an error in the given pose, or a swaying tree."""
COAST_S = 0.5
"""The camera is taken to keep its velocity across gaps up to this long."""


class Tracker:
    def __init__(self) -> None:
        self._next_id, self._frame = 1, 0
        self._restart()

    def _restart(self) -> None:
        self._tracks = np.zeros(0, TRACK)
        self._time_s, self._in_world = -math.inf, False
        self._vehicle, self._velocity = np.eye(4), np.zeros(3)

    def new_ids(self, count: int) -> NDArray:
        self._next_id += count
        return np.arange(self._next_id - count, self._next_id)

    def has_issued(self, fruit_id: int) -> bool:
        return isinstance(fruit_id, Integral) and 1 <= fruit_id < self._next_id

    def mark(self, fruit_id: int) -> None:
        """Keep this id from passing to a fruit that comes into view behind it."""
        self._tracks["marked"][self._tracks["id"] == fruit_id] = True

    def update(
        self, seen: NDArray, time_s: float, pose: NDArray, in_world: bool
    ) -> tuple[NDArray, NDArray, NDArray]:
        """The ids of `SIGHTING`s in the camera's frame, them refined, and the camera in the map.

        `pose` is the camera's in the world if `in_world`, else on a vehicle that may be moving.
        """
        if time_s < self._time_s or in_world != self._in_world:
            self._restart()
        elapsed, self._time_s, self._in_world = time_s - self._time_s, time_s, in_world
        self._frame += 1
        pose, located = self._vehicle @ pose, seen[seen["diameter"] > 0]
        ranges = np.linalg.norm(located["center"], axis=1) if len(located) else np.ones(1)
        centers, near = moved(pose, located["center"]), self._slots_near(pose, ranges.max())
        known = self._tracks["center"][near[self._tracks["support"][near] > 0]]
        expected = self._velocity * (elapsed if elapsed <= COAST_S else 0)
        max_shift_m = MAX_POSE_ERROR_M if in_world else MAX_JUMP_M
        alignment = align(centers, located["diameter"], known, expected, max_shift_m)
        if alignment is None and not in_world:
            self._tracks, near = self._tracks[:0], near[:0]  # Lost: a match would be by chance.
        elif alignment and (not in_world or alignment.agreeing >= OVERRULING):
            pose = self._drive(alignment, elapsed, centers, located["sigma"]) @ pose

        seen, eye = _carried(pose, seen), pose[:3, 3].copy()
        costs, slots = np.empty((len(seen), len(near))), np.full(len(seen), -1)
        mismatches(seen, self._tracks, near, eye, self._frame, costs)
        rows, columns = cheapest_pairs(costs)
        slots[rows] = near[columns]
        settle_claims(seen, self._tracks, near, slots)
        self._start_tracks(slots)
        absorb(seen, self._tracks, slots, eye, ranges.mean())
        return self._tracks["id"][slots], _carried(np.linalg.inv(pose), seen), pose

    def _slots_near(self, pose: NDArray, range_m: float) -> NDArray:
        offsets = self._tracks["center"] - pose[:3, 3]
        near = np.vecdot(offsets, offsets) < (range_m + MAX_JUMP_M) ** 2
        return (near | (self._tracks["last_seen"] == self._frame - 1)).nonzero()[0]

    def _drive(
        self, found: Alignment, elapsed: float, centers: NDArray, sigmas: NDArray
    ) -> NDArray:
        """Move the vehicle, unless noise explains the move."""
        move, centers, sigmas = found.move, centers[found.rows], sigmas[found.rows]
        if len(centers):
            shifts = moved(move, centers) - centers
            if np.vdot(shifts, shifts) < 4 * np.vdot(sigmas, sigmas) / len(sigmas):
                move = np.eye(4)
            if elapsed > 0 and not self._in_world:
                self._velocity += (shifts.mean(axis=0) / elapsed - self._velocity) * 0.7
        self._vehicle = move @ self._vehicle
        return move

    def _start_tracks(self, slots: NDArray) -> None:
        new = slots < 0
        self._tracks["last_seen"][slots[~new]] = self._frame
        if not (count := int(np.count_nonzero(new))):
            return
        if (size := len(self._tracks)) < MAX_TRACKS:
            grown = np.zeros(min(size + count, MAX_TRACKS), TRACK)
            grown[:size], self._tracks = self._tracks, grown
        tracks = self._tracks
        slots[new] = free = np.argpartition(tracks["last_seen"], count - 1)[:count]
        tracks[free] = 0
        tracks["id"][free], tracks["last_seen"][free] = self.new_ids(count), self._frame


def _carried(pose: NDArray, seen: NDArray) -> NDArray:
    carried = seen.copy()
    carried["center"], carried["ray"] = moved(pose, seen["center"]), seen["ray"] @ pose[:3, :3].T
    return carried
