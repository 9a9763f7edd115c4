"""How well the depth readings bear a fitted fruit out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.algebra import add_rows, solve
from orchardeye.robot.fusion.cloud import CAPACITY, Clouds
from orchardeye.robot.fusion.fit import Fits
from orchardeye.robot.fusion.kernel import kernel, step
from orchardeye.robot.fusion.shape import (
    FLAT,
    MEAN_BULGE,
    RADIUS,
    SQUAT,
    Y,
    Z,
    bulge_at,
    egg_of,
    spread_at,
)
from orchardeye.robot.fusion.sightlines import Sightlines
from orchardeye.robot.fusion.skin import BOX_CELLS, GRID


class Evidence(NamedTuple):
    readings: NDArray
    """How many lie on the skin."""
    covered: NDArray
    """The share of the fruit's face that has readings on the skin."""
    pierced: NDArray
    """The share that has readings from behind it."""
    merged: NDArray
    """The share of a ring around the fruit that is as near as its face."""
    bulge: NDArray
    """Of the readings near the skin: 1 for the fitted shape, 0 for a plane."""
    bulge_error: NDArray
    visible: NDArray


def weigh_evidence(
    sight: Sightlines, skin: NDArray, clouds: Clouds, fits: Fits, slant: NDArray
) -> Evidence:
    evidence = Evidence(*np.zeros((len(Evidence._fields), len(skin))))
    _weigh(np.linalg.inv(sight.to_window), skin, clouds, fits, slant, evidence)
    return evidence


@kernel
def _weigh(
    from_window: NDArray,
    skin: NDArray,
    clouds: Clouds,
    fits: Fits,
    slant: NDArray,
    evidence: Evidence,
) -> None:
    columns, normal = np.empty((5, CAPACITY), np.float32), np.empty((5, 5))
    for n in range(len(skin)):
        fruit, points = fits.fruit[n], clouds.points[n]
        if math.isnan(fruit[0]):
            continue
        egg, radius = egg_of(fruit, True), fruit[RADIUS]
        limit, mean_bulge = 3 * fits.noise[n] + 0.05, MEAN_BULGE * radius
        on, before, behind, ring, near = 0.0, 0.0, 0.0, 0.0, 0
        for i in range(clouds.counts[n]):
            x, y, z, belief = points[0, i], points[1, i], points[2, i] - fruit[Z], points[3, i]
            spread, _ = spread_at(egg, x, y)
            bulge, facing = bulge_at(egg, spread, y)
            miss = z - slant[n] * (y - egg[Y]) + bulge + fruit[FLAT] * (mean_bulge - bulge)
            if facing > 0.45:
                on += belief * (abs(miss) * facing < limit)
                before += belief * (miss * facing <= -limit)
                behind += miss * facing >= limit and miss > 0.5 * radius
                if abs(miss) < limit + 0.3 * radius and belief > 0.5:
                    columns[0, near], columns[1, near], columns[2, near] = 1, x - egg[0], y - egg[1]
                    columns[3, near], columns[4, near] = mean_bulge - bulge, z + mean_bulge
                    near += 1
            elif 1.1**2 < spread / radius**2 < 1.35**2:
                ring += abs(z + mean_bulge) < 0.35 * radius
        area = math.pi * radius**2 / fruit[SQUAT]
        face = clouds.density[n] * area * (1 - 0.45**2)
        evidence.readings[n], evidence.covered[n], evidence.pierced[n] = (
            on,
            on / face,
            behind / face,
        )
        evidence.merged[n] = ring / (clouds.density[n] * area * (1.35**2 - 1.1**2))
        evidence.bulge[n], evidence.bulge_error[n] = _free_bulge(columns, near, normal)
        shown = _skin_area(skin[n], from_window[n], fruit) / area
        evidence.visible[n] = min(shown, 1.0) * on / (on + before + 1e-6)


@step
def _free_bulge(columns: NDArray, count: int, normal: NDArray) -> tuple[float, float]:
    """Fit a tilted plane plus some multiple of the bulge; that multiple, and its standard error."""
    for a in range(5):
        for b in range(5):
            normal[a, b] = 1e-4 * (a == b)
    add_rows(columns, 4, count, normal)
    solve(normal)
    return normal[4, 3], math.sqrt(abs(normal[3, 3] * normal[4, 4]) / max(count - 4, 1e-3))


@step
def _skin_area(grid: NDArray, from_window: NDArray, fruit: NDArray) -> float:
    """The area of the skin that lies inside the outline."""
    single, egg = np.float32, egg_of(fruit, False)
    xx, xy = single(from_window[0, 0] / BOX_CELLS), single(from_window[0, 1] / BOX_CELLS)
    yx, yy = single(from_window[1, 0] / BOX_CELLS), single(from_window[1, 1] / BOX_CELLS)
    cells, middle = single(0), single(GRID / 2 - 0.5)
    for i in range(GRID):
        for j in range(GRID):
            right, down = single(j) - middle, single(i) - middle
            spread, _ = spread_at(egg, xx * right + xy * down, yx * right + yy * down)
            cells += single(grid[i, j] > 0.5) * single(spread < egg[RADIUS] ** 2)
    return cells * abs(xx * yy - xy * yx)
