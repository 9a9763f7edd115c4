"""How well the depth readings bear a fitted fruit out."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import hypot, multiply_out, solve
from orchardeye.robot.fusion.cloud import CAPACITY
from orchardeye.robot.fusion.records import CELLS, GRID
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
from orchardeye.robot.kernel import Record, scratch, single, step

_FACE, _LIT, _RING = 0.9, 0.95, (1.1, 1.35)
"""In radii from the centre."""


@step
def weigh_evidence(sight: Record, points: NDArray, slant: float, fit: Record) -> None:
    table, normal, fruit = scratch(single, 5, CAPACITY), scratch(np.float64, 5, 5), fit.fruit
    on, before, behind, near = _sort(points, fruit, slant, 3 * fit.noise + 0.05, table)
    area = math.pi * fruit[RADIUS] ** 2 / fruit[SQUAT]
    disc = fit.density * area
    fit.readings, fit.covered, fit.pierced = on, on / (disc * _FACE**2), behind / (disc * _FACE**2)
    multiply_out(table, normal)
    for a in range(4):
        normal[a, a] += 1e-4
    solve(normal)
    fit.bulge, fit.tilt = normal[4, 3], hypot(normal[4, 1], normal[4, 2])
    fit.bulge_error = math.sqrt(abs(normal[3, 3] * normal[4, 4]) / max(near - 4.0, 1e-3))
    fit.merged = _count_level(points, fruit, normal[4]) / (disc * (_RING[1] ** 2 - _RING[0] ** 2))
    shown = _skin_area(sight, fruit) / (area * _LIT**2)
    # Depth and colour never quite agree along a leaf's edge.
    before = max(before - 0.03 * disc, 0.0)
    fit.visible = min(shown, 1.0) * on / (on + before + 1e-6)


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
def _skin_area(sight: Record, fruit: NDArray) -> float:
    """The area of the skin inside the outline, less a rim that is too dim and blurred to judge."""
    egg, cells, to_grid = egg_of(fruit, False), single(0), sight.to_grid
    area = single(1) / (to_grid[0, 0] * to_grid[1, 1] - to_grid[0, 1] * to_grid[1, 0])
    for cell in range(CELLS):
        right = single(np.int32(cell % GRID)) + single(0.5) - to_grid[0, 2]
        down = single(np.int32(cell // GRID)) + single(0.5) - to_grid[1, 2]
        x = (to_grid[1, 1] * right - to_grid[0, 1] * down) * area
        spread, _ = spread_at(egg, x, (to_grid[0, 0] * down - to_grid[1, 0] * right) * area)
        cells += single((sight.skin[cell] > 127) & (spread < single(_LIT**2) * egg[RADIUS] ** 2))
    return cells * abs(area)
