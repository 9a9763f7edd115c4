"""Lasting ids, and centres refined over many views.

Tracks stand still in a *map*: the world if frames carry poses, and otherwise a frame that is held
to the fruit themselves (see `odometry`).
"""

import math
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot import odometry
from orchardeye.robot.odometry import moved

MAX_TRACKS = 4096
"""When all are in use, those longest unseen are forgotten."""
COAST_S = 0.5
"""The camera is taken to keep its velocity across gaps up to this long."""
RECENT_FRAMES = 10
"""For this long after a sighting, direction alone can identify a fruit."""
_LEAST_GAIN = 1 / 8
_SHARED_ERROR = 0.6
"""The share of a sighting's variance that other views repeat, so that averaging keeps it."""

_TRACK = np.dtype(
    [
        ("id", int),
        ("last_seen", int),
        ("located", bool),
        ("center", float, 3),
        ("diameter", float),
        ("variance", float),
        ("sighting_variance", float),
        ("drift", float, 3),
    ],
    align=True,
)


class Sightings(NamedTuple):
    """Parallel arrays in the camera's frame. The first three are NaN for fruit not located."""

    center_m: NDArray
    diameter_m: NDArray
    sigma_m: NDArray
    rays: NDArray
    """Unit vectors towards the fruit."""
    spans: NDArray
    """The angles that their boxes span."""


class Tracker:
    def __init__(self) -> None:
        self._next_id = 1
        self._tracks = np.zeros(MAX_TRACKS, _TRACK)
        self._frame = 0
        self._restart()

    def new_ids(self, count: int) -> NDArray:
        self._next_id += count
        return np.arange(self._next_id - count, self._next_id)

    def has_issued(self, fruit_id: int) -> bool:
        return isinstance(fruit_id, Integral) and 1 <= fruit_id < self._next_id

    def update(
        self, seen: Sightings, time_s: float, pose: NDArray, in_world: bool
    ) -> tuple[NDArray, Sightings, NDArray]:
        """Each fruit's id, the refined sightings, and the camera's pose in the map.

        `pose` is the camera's in the world if `in_world`, else on a vehicle that may be moving.
        """
        if time_s < self._time_s or in_world != self._in_world:
            self._restart()
        elapsed, self._time_s, self._in_world = time_s - self._time_s, time_s, in_world
        self._frame += 1
        found = np.flatnonzero(seen.diameter_m > 0)
        pose = self._vehicle @ pose
        centers, diameters = moved(pose, seen.center_m[found]), seen.diameter_m[found]
        near = self._slots_near(centers)
        known = self._tracks["center"][near]
        expected = self._velocity * (elapsed if elapsed <= COAST_S else 0)
        move = odometry.align(centers, diameters, known, expected)
        rows, columns = odometry.match(moved(move, centers), diameters, known)
        slots = np.full(len(seen.rays), -1)
        slots[found[rows]] = near[columns]
        self._match_by_direction(seen, move @ pose, slots)

        if not in_world:
            if len(rows) < (min(len(centers), len(known)) - 6) / 4:
                self._tracks["last_seen"], slots[:] = 0, -1  # Lost: any match is by chance.
            pose = self._drive(move, elapsed, centers[rows], seen.sigma_m[found[rows]]) @ pose
        self._start_tracks(slots)
        tracks = self._tracks.take(slots)
        _absorb(tracks, seen, pose)
        tracks["last_seen"] = self._frame
        self._tracks.put(slots, tracks)
        return tracks["id"], _refined(tracks, seen, pose), pose

    def _restart(self) -> None:
        self._tracks["last_seen"] = 0
        self._time_s, self._in_world = -math.inf, False
        self._vehicle, self._velocity = np.eye(4), np.zeros(3)

    def _slots_near(self, centers: NDArray) -> NDArray:
        if not len(centers):
            return np.zeros(0, int)
        slots = np.flatnonzero(self._tracks["located"] & (self._tracks["last_seen"] > 0))
        known, margin = self._tracks["center"][slots], odometry.MAX_JUMP_M
        inside = (known > centers.min(axis=0) - margin) & (known < centers.max(axis=0) + margin)
        return slots[inside.all(axis=1)]

    def _match_by_direction(self, seen: Sightings, pose: NDArray, slots: NDArray) -> None:
        """Match what is left, where the sighting or the track has no range, or a wrong one."""
        left = np.flatnonzero(slots < 0)
        free = self._tracks["last_seen"] > 0
        free[slots[slots >= 0]] = False
        free = np.flatnonzero(free)
        offsets = (self._tracks["center"][free] - pose[:3, 3]) @ pose[:3, :3]
        ranges = np.linalg.norm(offsets, axis=1)
        along = seen.rays[left] @ offsets.T
        rows, columns = np.nonzero(along > ranges - self._tracks["diameter"][free] / 8)
        tracks, rows_left = self._tracks.take(free[columns]), left[rows]
        ranges, diameters = ranges[columns], tracks["diameter"]
        aside = np.sqrt((ranges**2 - along[rows, columns] ** 2).clip(0)) / (diameters * 0.6)
        unseen = np.minimum(self._frame - tracks["last_seen"], RECENT_FRAMES) / RECENT_FRAMES
        apart = np.abs(np.linalg.norm(seen.center_m[rows_left], axis=1) - ranges) / diameters
        both_located = tracks["located"] & (apart >= 0)
        too_large = tracks["located"] & (seen.spans[rows_left] * ranges > 1.6 * diameters)
        other = too_large | (both_located & ((apart > 0.9) | (unseen == 1)))
        costs = np.ones((len(left), len(free)))
        costs[rows, columns] = np.where(other, 1, aside + 0.25 * unseen)
        rows, columns = odometry.mutual_nearest(costs)
        slots[left[rows]] = free[columns]

    def _drive(self, move: NDArray, elapsed: float, centers: NDArray, sigmas: NDArray) -> NDArray:
        """Move the vehicle, unless noise explains the move."""
        if len(centers):
            shifts = moved(move, centers) - centers
            if (shifts**2).sum() < 4 * (sigmas**2).mean():
                move = np.eye(4)
            if elapsed > 0:
                self._velocity += (shifts.mean(axis=0) / elapsed - self._velocity) * 0.7
        self._vehicle = move @ self._vehicle
        return move

    def _start_tracks(self, slots: NDArray) -> None:
        new = slots < 0
        if count := int(new.sum()):
            self._tracks["last_seen"][slots[~new]] = self._frame
            slots[new] = np.argpartition(self._tracks["last_seen"], count - 1)[:count]
            self._tracks["id"][slots[new]] = self.new_ids(count)
            self._tracks["located"][slots[new]] = False


def _absorb(tracks: NDArray, seen: Sightings, pose: NDArray) -> None:
    """A Kalman update, which lets go of the past when the misses keep pointing one way."""
    found = seen.diameter_m > 0
    again = found & tracks["located"]
    centers, noise = moved(pose, seen.center_m), seen.sigma_m**2
    miss = np.where(again[:, None], centers - tracks["center"], 0)
    drift = np.where(again[:, None], 0.6 * tracks["drift"] + 0.4 * miss, 0)
    # Noise alone gives the drift a quarter of the variance of a miss.
    sway = (8 * np.vecdot(drift, drift) - 2 * (tracks["variance"] + noise)).clip(0)
    prior = tracks["variance"] + sway + noise * _LEAST_GAIN**2
    gain = np.where(again, prior / (prior + noise), 1)
    steady = tracks["sighting_variance"] * _LEAST_GAIN * 2
    size_gain = np.where(again, steady / (steady + noise), 1)
    for name, weight, value in (
        ("center", gain[:, None], centers),
        ("diameter", size_gain, seen.diameter_m),
        ("sighting_variance", gain, noise),
    ):
        tracks[name][found] += (weight * (value - tracks[name]))[found]
    tracks["variance"][found], tracks["drift"] = (gain * noise)[found], drift
    tracks["located"] |= found

    # Until it is located, a fruit is taken to hang as far away as the others.
    vague = ~tracks["located"]
    range_m = np.linalg.norm(seen.center_m[found], axis=1).mean() if found.any() else 1.0
    tracks["center"][vague] = moved(pose, seen.rays[vague] * range_m)
    tracks["diameter"][vague] = seen.spans[vague] * range_m * 1.3


def _refined(tracks: NDArray, seen: Sightings, pose: NDArray) -> Sightings:
    # A fruit that this frame does not locate gets no position from memory: it may have moved.
    blank = seen.diameter_m * 0
    variance = (
        _SHARED_ERROR * tracks["sighting_variance"] + (1 - _SHARED_ERROR) * tracks["variance"]
    )
    return seen._replace(
        center_m=moved(np.linalg.inv(pose), tracks["center"]) + blank[:, None],
        diameter_m=tracks["diameter"] + blank,
        sigma_m=np.sqrt(variance) + blank,
    )
