"""How well the depth readings bear a fitted fruit out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import add_rows, solve
from orchardeye.robot.fusion.cloud import CAPACITY, Clouds
from orchardeye.robot.fusion.fit import Fits
from orchardeye.robot.fusion.kernel import kernel, single, step
from orchardeye.robot.fusion.shape import (
    FLAT,
    MEAN_BULGE,
    RADIUS,
    SQUAT,
    X,
    Y,
    Z,
    bulge_at,
    egg_of,
    spread_at,
)
from orchardeye.robot.fusion.sightlines import Sightlines
from orchardeye.robot.fusion.skin import BOX_CELLS, GRID

_FACE, _LIT, _RING = 0.9, 0.95, (1.1, 1.35)
"""In radii from the centre."""


class Evidence(NamedTuple):
    readings: NDArray
    """How many lie on the skin."""
    covered: NDArray
    """The share of the fruit's face that has readings on the skin."""
    pierced: NDArray
    """The share that has readings from behind it."""
    merged: NDArray
    """The share of a ring around the fruit that is level with its face."""
    bulge: NDArray
    """Of the readings near the skin: 1 for the fitted shape, 0 for a plane."""
    bulge_error: NDArray
    visible: NDArray


def weigh_evidence(
    sight: Sightlines, skin: NDArray, clouds: Clouds, fits: Fits, slant: NDArray
) -> Evidence:
    evidence = Evidence(*np.zeros((len(Evidence._fields), len(skin))))
    _weigh_all(sight.to_box, skin, clouds, fits, slant, evidence)
    return evidence


@kernel
def _weigh_all(
    to_box: NDArray, skin: NDArray, clouds: Clouds, fits: Fits, slant: NDArray, out: Evidence
) -> None:
    table, normal = np.empty((5, CAPACITY), np.float32), np.empty((5, 5))
    for n in range(len(skin)):
        fruit = fits.fruit[n]
        if math.isnan(fruit[X]):
            continue
        limit = 3 * fits.noise[n] + 0.05
        on, before, behind, near = _sort(clouds.points[n], fruit, slant[n], limit, table)
        area = math.pi * fruit[RADIUS] ** 2 / fruit[SQUAT]
        disc = clouds.density[n] * area
        out.readings[n] = on
        out.covered[n], out.pierced[n] = on / (disc * _FACE**2), behind / (disc * _FACE**2)
        for a in range(5):
            for b in range(5):
                normal[a, b] = 1e-4 * (a == b)
        add_rows(table, normal)
        solve(normal)
        out.bulge[n] = normal[4, 3]
        out.bulge_error[n] = math.sqrt(abs(normal[3, 3] * normal[4, 4]) / max(near - 4, 1e-3))
        ring = _count_level(clouds.points[n], fruit, normal[4])
        out.merged[n] = ring / (disc * (_RING[1] ** 2 - _RING[0] ** 2))
        shown = _skin_area(skin[n], to_box[n], fruit) / (area * _LIT**2)
        # Depth and colour never quite agree along a leaf's edge.
        before = max(before - 0.03 * disc, 0.0)
        out.visible[n] = min(shown, 1.0) * on / (on + before + 1e-6)


@step
def _sort(
    points: NDArray, fruit: NDArray, slant: float, limit: float, table: NDArray
) -> tuple[float, float, float, float]:
    """Count the readings on the skin, before it, behind it and near the skin.

    For those near it, `table` gets the equations of a tilted plane plus a multiple of the bulge.
    """
    egg, slant, limit = egg_of(fruit, True), single(slant), single(limit)
    radius, flat, mean_bulge = egg[RADIUS], single(fruit[FLAT]), single(MEAN_BULGE * fruit[RADIUS])
    face_z = single(fruit[Z]) - mean_bulge
    on = before = behind = count = single(0)
    for i in range(CAPACITY):
        x, y, z, skin = points[0, i], points[1, i], points[2, i] - face_z, points[3, i]
        spread, _ = spread_at(egg, x, y)
        bulge, facing = bulge_at(egg, spread, y)
        miss = z - slant * (y - egg[Y]) + (single(1) - flat) * (bulge - mean_bulge)
        face = single(spread < single(_FACE**2) * radius * radius)
        on += face * skin * single(abs(miss) * facing < limit)
        before += face * skin * single(miss * facing <= -limit)
        behind += face * single((miss * facing >= limit) & (miss > single(0.5) * radius))
        near = face * single((abs(miss) < limit + single(0.3) * radius) & (skin > single(0.5)))
        table[0, i], table[1, i], table[2, i] = near, near * (x - egg[X]), near * (y - egg[Y])
        table[3, i], table[4, i] = near * (mean_bulge - bulge), near * z
        count += near
    return on, before, behind, count


@step
def _count_level(points: NDArray, fruit: NDArray, plane: NDArray) -> float:
    """Count the readings in the ring that carry on the plane of the fruit's face."""
    egg, count = egg_of(fruit, True), single(0)
    face_z = single(fruit[Z] - MEAN_BULGE * fruit[RADIUS] + plane[0])
    inner, outer = single(_RING[0] * fruit[RADIUS]), single(_RING[1] * fruit[RADIUS])
    for i in range(CAPACITY):
        x, y = points[0, i], points[1, i]
        spread, _ = spread_at(egg, x, y)
        z = face_z + single(plane[1]) * (x - egg[X]) + single(plane[2]) * (y - egg[Y])
        level = abs(points[2, i] - z) < single(0.3) * egg[RADIUS]
        count += single(level & (spread > inner * inner) & (spread < outer * outer))
    return count


@step
def _skin_area(grid: NDArray, to_box: NDArray, fruit: NDArray) -> float:
    """The area of the skin inside the outline, less a rim that is too dim and blurred to judge."""
    egg, cells = egg_of(fruit, False), single(0)
    cell = 1 / (BOX_CELLS * (to_box[0, 0] * to_box[1, 1] - to_box[0, 1] * to_box[1, 0]))
    xx, xy = single(to_box[1, 1] * cell), single(-to_box[0, 1] * cell)
    yx, yy = single(-to_box[1, 0] * cell), single(to_box[0, 0] * cell)
    first_x = single(0.5 - GRID / 2 - BOX_CELLS * to_box[0, 2])
    first_y = single(0.5 - GRID / 2 - BOX_CELLS * to_box[1, 2])
    for i in range(0, GRID, 2):
        for j in range(GRID):
            right, down = first_x + single(np.int32(j)), first_y + single(i)
            spread, _ = spread_at(egg, xx * right + xy * down, yx * right + yy * down)
            cells += single((grid[i, j] > 127) & (spread < single(_LIT**2) * egg[RADIUS] ** 2))
    return 2 * cells * abs(cell) / BOX_CELLS
