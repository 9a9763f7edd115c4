"""One fruit over time: whether a sighting is of it, and what that sighting adds.

Fusion now and then puts a half-hidden fruit on a leaf or on its neighbour. So a track remembers its
box as well as its centre: the box keeps the id, and the centre exposes the mistake.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.kernel import kernel, step
from orchardeye.robot.odometry import GATE
from orchardeye.robot.vectors import dot, plus, squared_distance, vector

RECENT_FRAMES = 30
"""Over this many, a track's last box loses its weight as evidence."""
SAME_BOX = 0.3
"""Boxes that differ by less, in diameters, outweigh a disagreement in range."""
PLAIN_VIEW = 0.7
"""Two views that each show this share of a fruit are not mistaken about its range."""
WELL_MEASURED = 0.08
"""A sigma, in diameters."""
MOST_SUPPORT = 3
LEAST_GAIN = 1 / 8
SHARED_ERROR = 0.6
"""The share of a sighting's variance that other views repeat, so that averaging keeps it."""

SIGHTING = np.dtype(
    [
        ("center", float, 3),
        ("diameter", float),  # NaN, like the centre, if it was not located.
        ("sigma", float),
        ("visible", float),
        ("ray", float, 3),  # A unit vector through the middle of its box.
        ("span", float),  # The angle across its box.
    ]
)
TRACK = np.dtype(
    [
        ("id", int),
        ("last_seen", int),  # A frame's number.
        ("support", int),  # How many contrary sightings it takes to move it; 0 until located.
        ("marked", int),
        ("center", float, 3),
        ("diameter", float),
        ("visible", float),
        ("variance", float),
        ("sighting_variance", float),
        ("drift", float, 3),
        ("box_center", float, 3),
        ("box_size", float),
    ]
)

type Record = Any


@kernel
def mismatches(
    seen: NDArray, tracks: NDArray, slots: NDArray, eye: NDArray, frame: int, costs: NDArray
) -> None:
    """Fill `costs[sighting, slot]`; they are infinite where the two cannot be one fruit."""
    for column in range(len(slots)):
        track = tracks[slots[column]]
        offset = plus(vector(track.center), vector(eye), -1.0)
        range_m = math.sqrt(dot(offset, offset))
        least_along = range_m - track.diameter**2 / range_m
        for row in range(len(seen)):
            costs[row, column] = math.inf
            if dot(offset, vector(seen[row].ray)) > least_along:
                costs[row, column] = _mismatch(seen[row], track, eye, range_m, frame)


@step
def _mismatch(sighting: Record, track: Record, eye: NDArray, range_m: float, frame: int) -> float:
    unseen = min(1, (frame - track.last_seen - 1) / RECENT_FRAMES)
    size = sighting.span * range_m
    width = track.diameter if track.support else max(track.diameter, 1.5 * size)
    aside = _aside(track.box_center, eye, sighting.ray) / width
    image = aside + 0.3 * abs(math.log(size / track.box_size)) + 0.1 * unseen
    apart = math.sqrt(squared_distance(sighting.center, track.center)) / track.diameter
    if track.support and apart < GATE:
        return apart + min(1.5 * image, 0.7)
    on_disc = _aside(track.center, eye, sighting.ray) < GATE * width
    if not (on_disc or aside < GATE / 2) or (track.support and size > 1.6 * track.diameter):
        return math.inf
    if not (track.support and sighting.diameter > 0):
        return 0.1 + 1.5 * image
    sure = min(sighting.visible, track.visible) > PLAIN_VIEW or track.marked > 0
    # The sighting would move the track. From a place that was well measured, that is another fruit.
    sure |= track.support == 1 and track.sighting_variance < (WELL_MEASURED * track.diameter) ** 2
    return math.inf if sure or image > SAME_BOX / (1 + 4 * unseen) else 0.6 + 1.5 * image


@step
def _aside(point: NDArray, eye: NDArray, ray: NDArray) -> float:
    offset = plus(vector(point), vector(eye), -1.0)
    return math.sqrt(abs(dot(offset, offset) - dot(offset, vector(ray)) ** 2))


@kernel
def settle_claims(seen: NDArray, tracks: NDArray, near: NDArray, slots: NDArray) -> None:
    """Deal with sightings that lie on a track other than their own."""
    for row in range(len(seen)):
        sighting, own = seen[row], slots[row]
        placed, gate = own >= 0 and tracks[own].support > 0, (GATE * sighting.diameter) ** 2
        eldest = -1
        for slot in near:
            older = eldest < 0 or tracks[slot].id < tracks[eldest].id
            if tracks[slot].support and older and _coincide(sighting, tracks[slot], gate / 4):
                eldest = slot
        if eldest < 0 or eldest == own:
            continue
        if placed and not _coincide(sighting, tracks[own], gate):
            tracks[own].support = MOST_SUPPORT  # Fusion took the neighbour: never believe it.
            continue
        # One fruit was boxed twice, and the box that was located gets the older id.
        holder = row
        for other in range(len(seen)):
            holder = other if slots[other] == eldest else holder
        if holder == row or math.isnan(seen[holder].diameter):
            slots[holder], slots[row] = own, eldest


@step
def _coincide(sighting: Record, track: Record, squared_gate: float) -> bool:
    return squared_distance(sighting.center, track.center) < squared_gate


@kernel
def absorb(seen: NDArray, tracks: NDArray, slots: NDArray, eye: NDArray, usual_m: float) -> None:
    """Update each sighting's track, and then the sighting from it; one that it refutes gets NaN.

    A fruit that was never located is taken to hang `usual_m` away.
    """
    for row in range(len(seen)):
        sighting, track = seen[row], tracks[slots[row]]
        if sighting.diameter > 0 and not _accepted(sighting, track):
            sighting.diameter = math.nan
        range_m = math.sqrt(squared_distance(track.center, eye)) if track.support else usual_m
        track.box_size = sighting.span * range_m
        for axis in range(3):
            track.box_center[axis] = eye[axis] + sighting.ray[axis] * range_m
            if not track.support:
                track.center[axis], track.diameter = track.box_center[axis], 1.5 * track.box_size


@step
def _accepted(sighting: Record, track: Record) -> bool:
    apart = not _coincide(sighting, track, (GATE * track.diameter) ** 2)
    if apart and track.support > 1:
        track.support -= 1
        return False
    noise, afresh = sighting.sigma**2, apart or not track.support
    # A Kalman update, which lets go of the past when the misses keep pointing one way.
    for axis in range(3):
        miss = sighting.center[axis] - track.center[axis]
        track.drift[axis] = 0 if afresh else 0.6 * track.drift[axis] + 0.4 * miss
    # Noise alone gives the drift a quarter of the variance of a miss.
    sway = 8 * dot(vector(track.drift), vector(track.drift)) - 2 * (track.variance + noise)
    prior = track.variance + max(0, sway) + noise * LEAST_GAIN**2
    gain = 1 if afresh else prior / (prior + noise)
    size_prior = track.sighting_variance * 2 * LEAST_GAIN
    size_gain = 1 if afresh else size_prior / (size_prior + noise)

    for axis in range(3):
        track.center[axis] += gain * (sighting.center[axis] - track.center[axis])
        sighting.center[axis] = track.center[axis]
    track.diameter += size_gain * (sighting.diameter - track.diameter)
    track.sighting_variance += gain * (noise - track.sighting_variance)
    track.variance, track.visible = gain * noise, sighting.visible
    track.support = 1 if afresh else min(MOST_SUPPORT, track.support + 1)
    variance = SHARED_ERROR * track.sighting_variance + (1 - SHARED_ERROR) * track.variance
    sighting.diameter, sighting.sigma = track.diameter, math.sqrt(variance)
    return True
