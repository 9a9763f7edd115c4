"""How much room a depth image leaves around one corridor.

A reading shows its ray to be empty up to the surface, and says nothing of what lies behind. So it
casts a *shadow*, from the surface away from the camera; a ray without a reading is shadow
throughout. A corridor is clear as far out as no shadow enters it.
"""

import math
from typing import NamedTuple

import numpy as np

from orchardeye.robot.cells import LANES, Cells, bridged, cell_ray, smoothed
from orchardeye.robot.kernel import at_least, clamp, scratch, single, step
from orchardeye.robot.lens import project_point
from orchardeye.robot.vectors import Vector, dot, plus

UNKNOWN_M = 0.05
"""A shadow that begins nearer than this is of a ray without a range."""
_CLOSE_M = 0.01
_RELIEF_RATE, _FRINGE_RATE = 0.3, 0.05
"""Both are whole within a few centimetres: of the skin, and behind the surface."""


class Target(NamedTuple):
    """One fruit, and the stretch of every corridor to it, measured from its centre."""

    center: Vector
    skin: float
    """A surface within this distance is the fruit's own."""
    noisy: float
    """One within this distance may be, so its neighbours are asked."""
    start: float
    end: float
    needed: float
    """The least free radius, with the margin for things close to the skin."""
    relief: float
    """Added to the squared gap of all other things, it leaves them the usual margin."""
    fringe: float
    """Added for a shadow, it takes that off too, and the half cell by which the grid widens one."""


@step
def free_radius(
    cells: Cells, target: Target, way: Vector, room: float
) -> tuple[float, Vector, float]:
    """A corridor's free radius, up to `room`, and the ray and range of the shadow that limits it.

    The range is about 0 where it is unknown, and negative if no shadow is the limit.
    """
    worst_ray, worst_range, gaps = way, single(-1), scratch(single, LANES)
    room, left, top, right, bottom = _footprint(cells, target, way, room)
    if room < target.needed:
        return room, worst_ray, worst_range
    least, skin = single(room * room), target.skin * target.skin
    # From the fruit outwards: a shadow close to it rules out most other corridors too.
    outward = way[1] * target.center[2] > way[2] * target.center[1]
    for turn in range(bottom - top):
        row = top + turn if outward else bottom - 1 - turn
        for first in range(left, right, LANES):
            # Without branches, so that it runs on vectors. Few cells get past it.
            candidates = single(0)
            for lane in range(LANES):
                ray, step_m = cell_ray(cells, row, first + lane)
                range_m = single(cells.trusted[np.uint64(row), np.uint64(first + lane)]) * step_m
                gap = squared_gap(target, way, ray, range_m)
                gaps[lane] = single(1) if _squared_distance(target, ray, range_m) < skin else gap
                candidates += single(gaps[lane] < least)
            for lane in range(LANES if candidates else 0):
                if gaps[lane] < least:
                    ray, range_m = _shadow(cells, target, row, first + lane)
                    gap = squared_gap(target, way, ray, range_m)
                    if range_m >= 0 and gap < least:
                        least, worst_ray, worst_range = gap, ray, range_m
        if least < (target.relief + target.needed**2) / 2:
            break  # Plainly blocked.
    return math.sqrt(least), worst_ray, worst_range


@step
def _shadow(cells: Cells, target: Target, row: int, column: int) -> tuple[Vector, float]:
    """A cell's ray, and the range at which its shadow starts: negative on the fruit's own skin."""
    if not cells.trusted[row, column]:
        cells.trusted[row, column] = bridged(cells, row, column, target.center[2], target.skin)
    ray, step_m = cell_ray(cells, row, column)
    range_m = single(cells.trusted[row, column]) * step_m
    own = target.skin if cells.steps[row, column] else target.noisy
    if own < target.noisy and _squared_distance(target, ray, range_m) < target.noisy**2:
        range_m = at_least(single(smoothed(cells, row, column)) * step_m, range_m)
    return ray, single(-1) if _squared_distance(target, ray, range_m) < own * own else range_m


@step
def _footprint(
    cells: Cells, target: Target, way: Vector, room: float
) -> tuple[float, int, int, int, int]:
    """The room before a corridor leaves the view, and the cells that it covers."""
    height, width, lens = len(cells.steps), cells.steps.shape[1] - LANES, cells.source.lens
    left, top, right, bottom = math.inf, math.inf, 0.0, 0.0
    for along in (target.start, target.end):
        x, y, z = plus(target.center, way, along)
        column, row = project_point(lens, np.float64(x), np.float64(y), np.float64(z))
        if math.isnan(column):
            return 0.0, 0, 0, 0, 0
        column, row = (column + 0.5) / cells.side, (row + 0.5) / cells.side
        # Cells in a metre: a lens stretches what lies off its axis.
        across = lens[0] * math.sqrt(x * x + z * z) / (z * z * cells.side)
        down = lens[1] * math.sqrt(y * y + z * z) / (z * z * cells.side)
        room = min(room, min(column, width - column) / across, min(row, height - row) / down)
        left, right = min(left, column - room * across), max(right, column + room * across)
        top, bottom = min(top, row - room * down), max(bottom, row + room * down)
    right, bottom = min(right + 1, width), min(bottom + 1, height)
    return room, int(max(0, left)), int(max(0, top)), int(right), int(bottom)


@step
def squared_gap(target: Target, way: Vector, ray: Vector, range_m: float) -> float:
    """Between a corridor's axis and the shadow that begins at `range_m` along `ray`."""
    tip, zero = plus(target.center, ray, -range_m), single(0)
    slope, tip_on_way, tip_on_ray = dot(way, ray), -dot(tip, way), -dot(tip, ray)
    nearest_line = (tip_on_way - tip_on_ray * slope) / (single(1.000001) - slope * slope)
    along = clamp(clamp(nearest_line, zero, tip_on_way), target.start, target.end)
    behind = at_least(along * slope - tip_on_ray, zero)
    away = dot(tip, tip) - (target.skin + single(_CLOSE_M)) ** 2
    relief = clamp(single(_RELIEF_RATE) * away, zero, target.relief)
    fringe = clamp(single(_FRINGE_RATE) * behind * behind, zero, target.fringe)
    relief += fringe * single(range_m > single(UNKNOWN_M))
    return abs(along * (along - single(2) * tip_on_way) + dot(tip, tip) - behind * behind) + relief


@step
def _squared_distance(target: Target, ray: Vector, range_m: float) -> float:
    offset = plus(target.center, ray, -range_m)
    return dot(offset, offset)
