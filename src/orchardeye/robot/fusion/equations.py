"""What each edge, side of the box and depth reading says of the unknowns.

Each fills one column of a table: its weighted slopes, then its weighted residual.
"""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.cloud import ASIDE, CAPACITY
from orchardeye.robot.fusion.records import SPOKES
from orchardeye.robot.fusion.shape import (
    FLAT,
    MEAN_BULGE,
    RADIUS,
    SHEAR,
    SHIFT_X,
    SHIFT_Y,
    SQUAT,
    TAPER,
    UNKNOWNS,
    Egg,
    X,
    Y,
    Z,
    bulge_at,
    egg_of,
    spread_at,
    tukey,
)
from orchardeye.robot.kernel import clamp, scratch, single, step

READINGS = 128
"""The most that a fit uses."""
_FIRST_EDGE, _FIRST_SIDE = READINGS, READINGS + SPOKES
EQUATIONS = 192
"""A fixed, round count lets the compiler unroll the sums."""


@step
def choose_readings(points: NDArray, fruit: NDArray, chosen: NDArray) -> None:
    """Copy the readings near the guessed skin, evenly thinned if there are too many."""
    egg, z, count = egg_of(fruit, True), single(fruit[Z]), 0
    wanted, sources = scratch(np.uint8, CAPACITY), scratch(np.uint8, CAPACITY)
    for i in range(CAPACITY):
        spread, _ = spread_at(egg, points[0, i], points[1, i])
        near = abs(points[2, i] - z + single(0.7) * egg[RADIUS]) < single(1.2) * egg[RADIUS]
        wanted[i] = near & (spread < single(1.1) * egg[RADIUS] ** 2)
    for i in range(CAPACITY):
        sources[np.uint64(count)] = i
        count += wanted[i]
    for i in range(min(count, READINGS)):
        source = sources[np.uint64(i * max(count, READINGS) // READINGS)]
        for row in range(4):
            chosen[row, i] = points[row, source]
    for i in range(count, READINGS):
        chosen[0, i], chosen[1, i], chosen[2, i], chosen[3, i] = ASIDE, 0, 0, 0


@step
def reading_equations(
    points: NDArray, fruit: NDArray, slant: float, limit: float, sigma: float, table: NDArray
) -> float:
    """Returns the readings' scatter about the skin."""
    egg, round_share = egg_of(fruit, True), single(1 - fruit[FLAT])
    mean_bulge, by_radius = single(MEAN_BULGE * fruit[RADIUS]), single(MEAN_BULGE * fruit[FLAT])
    plane, slant = single(fruit[Z] - fruit[FLAT] * mean_bulge), single(slant)
    total, squares, limit, gain = single(1e-6), single(0), single(limit), single(1 / sigma)
    for i in range(READINGS):
        x, y = points[0, i], points[1, i]
        spread, slopes = spread_at(egg, x, y)
        bulge, facing = bulge_at(egg, spread, y)
        miss = (points[2, i] - plane - slant * (y - egg[Y]) + round_share * bulge) * facing
        # The rim is where the sensor mixes the fruit with what lies behind it.
        clear_of_rim = clamp((facing - single(0.3)) * single(4), single(0), single(1))
        weight = tukey(miss, limit) * clear_of_rim * (single(0.01) + points[3, i])
        total, squares = total + weight, squares + weight * miss * miss
        root = math.sqrt(weight) * gain
        steep, level = -root * round_share / egg[RADIUS], root * facing
        table[X, i] = table[SHIFT_X, i] = steep * slopes[X]
        table[Y, i] = table[SHIFT_Y, i] = steep * slopes[Y] - level * slant
        table[RADIUS, i] = steep * slopes[RADIUS] - level * by_radius
        table[SQUAT, i], table[SHEAR, i] = steep * slopes[SQUAT], steep * slopes[SHEAR]
        table[TAPER, i] = steep * (slopes[TAPER] + bulge * facing * egg[SQUAT] * (y - egg[Y]))
        table[Z, i], table[FLAT, i] = level, level * (bulge - mean_bulge)
        table[UNKNOWNS, i] = root * miss
    return math.sqrt(squares / total)


@step
def edge_equations(
    edges: NDArray, fruit: NDArray, limit: float, sigma: float, table: NDArray
) -> tuple[float, float]:
    """Returns the share of the spokes whose edge lies on the outline, and their scatter."""
    egg, gain, limit = egg_of(fruit, False), single(1 / sigma), single(limit)
    total, squares = single(1e-6), single(0)
    for k in range(SPOKES):
        x, y, weight = edges[0, k], edges[1, k], edges[2, k]
        miss, weight = _on_outline(egg, x, y, weight, limit, gain, table, _FIRST_EDGE + k)
        total, squares = total + weight, squares + weight * miss * miss
    return total / SPOKES, math.sqrt(squares / total)


@step
def side_equations(
    sides: NDArray, fruit: NDArray, slack: float, sigma: float, table: NDArray
) -> None:
    """A side of the box lies `slack` outside the outline."""
    egg, limit, gain = egg_of(fruit, False), single(3 * sigma), single(1 / sigma)
    for side in range(4):
        nx, ny, offset, weight = sides[side, 0], sides[side, 1], sides[side, 2], sides[side, 3]
        reach = offset - slack - nx * fruit[X] - ny * fruit[Y] if weight else 1.0
        x, y = single(fruit[X] + reach * nx), single(fruit[Y] + reach * ny)
        _on_outline(egg, x, y, single(weight), limit, gain, table, _FIRST_SIDE + side)


@step
def _on_outline(
    egg: Egg, x: float, y: float, weight: float, limit: float, gain: float, table: NDArray, i: int
) -> tuple[float, float]:
    spread, slopes = spread_at(egg, x, y)
    distance = math.sqrt(spread + single(1e-6))
    miss = distance - egg[RADIUS]
    weight *= tukey(miss, limit)
    root = math.sqrt(weight) * gain
    steep = root / distance
    table[X, i], table[Y, i] = steep * slopes[X], steep * slopes[Y]
    table[RADIUS, i], table[SQUAT, i] = steep * slopes[RADIUS], steep * slopes[SQUAT]
    table[SHEAR, i], table[TAPER, i] = steep * slopes[SHEAR], steep * slopes[TAPER]
    table[UNKNOWNS, i] = root * miss
    return miss, weight
