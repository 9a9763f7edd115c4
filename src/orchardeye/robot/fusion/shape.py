"""The fruit's model: an egg seen from the side, and how the depth camera misreads it."""

import math

from numpy.typing import NDArray

from orchardeye.robot.kernel import at_least, single, step

X, Y, RADIUS, SQUAT, SHEAR, TAPER, Z, SHIFT_X, SHIFT_Y, FLAT = range(10)
"""The unknowns, in local coordinates.

X, Y, Z: the centre. RADIUS: half the width. SQUAT: width over height. SHEAR: the lean of the axis.
TAPER: how much wider the lower half is. SHIFT: how far depth lies off colour. FLAT: the share of
the bulge that depth misses, as light scattered within the fruit and by its neighbours blurs it.
"""
UNKNOWNS = 10
OUTLINE_UNKNOWNS = 6
"""The outline depends on the first six alone."""
MEAN_BULGE = 0.8
"""The height over the outline's plane, in radii, that flattening leaves where it is."""

type Egg = tuple[float, float, float, float, float, float]
type Slopes = tuple[float, float, float, float, float, float]


@step
def egg_of(fruit: NDArray, shifted: bool) -> Egg:
    """The outline's unknowns in single precision, as colour sees them or as depth does."""
    x, y = fruit[X] + shifted * fruit[SHIFT_X], fruit[Y] + shifted * fruit[SHIFT_Y]
    radius, squat = single(fruit[RADIUS]), single(fruit[SQUAT])
    return single(x), single(y), radius, squat, single(fruit[SHEAR]), single(fruit[TAPER])


@step
def spread_at(egg: Egg, x: float, y: float) -> tuple[float, Slopes]:
    """The square of a place's distance from the centre, in a measure that makes the outline a
    circle of the fruit's radius; and half its fall as each of the outline's unknowns grows."""
    center_x, center_y, radius, squat, shear, taper = egg
    one, below = single(1), y - center_y
    down = squat * below
    narrow = one / at_least(one + taper * down / radius, single(0.3))
    right = (x - center_x - shear * below) * narrow
    by_right, by_width = right * narrow, right * right * narrow / radius
    by_down = down - by_width * taper
    by_y = by_down * squat - by_right * shear
    slopes = (by_right, by_y, radius, -by_down * below, by_right * below, by_width * down)
    return right * right + down * down, slopes


@step
def bulge_at(egg: Egg, spread: float, y: float) -> tuple[float, float]:
    """The skin's height over the outline's plane, and the cosine of its slant."""
    _, center_y, radius, squat, _, taper = egg
    height = math.sqrt(at_least(radius * radius - spread, single(1e-4)))
    return height * (single(1) + taper * squat * (y - center_y) / radius), height / radius


@step
def tukey(residual: float, limit: float) -> float:
    """1 for no residual, falling to 0 at the limit."""
    closeness = at_least(single(1) - (residual / limit) ** 2, single(0))
    return closeness * closeness
