"""The shapes and colours of fruit, leaves and wood."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from orchardeye.robot.sim.mesh import BRANCH, LEAF, Mesh, from_grids, unit

type Color = tuple[float, float, float]


def frames_along(axes: NDArray, hints: NDArray) -> NDArray:
    """Right-handed bases `(N, 3, 3)` whose last row is the axis and whose first faces the hint."""
    axes = unit(axes)
    second = unit(np.cross(axes, hints))
    return np.stack([np.cross(second, axes), second, axes], axis=-2)


def fruit_shapes(rng: Generator, heights: NDArray, lumpiness: float, taper: float) -> NDArray:
    """Skins `(N, rows, columns, 3)` about the origin, stalk at -z, one unit wide at the equator."""
    polar, around = np.meshgrid(
        np.linspace(np.pi, 0, 25), np.linspace(2 * np.pi, 0, 33), indexing="ij"
    )
    ring, level = np.sin(polar), np.cos(polar)
    sphere = np.stack([ring * np.cos(around), ring * np.sin(around), level], axis=-1)
    radii = 1 - 0.16 * np.exp(-((ring / 0.25) ** 2)) + lumpiness * _waves(rng, sphere, len(heights))
    shapes = sphere * radii[..., None]
    shapes[..., :2] *= (1 + taper * level)[..., None]
    shapes -= (shapes.min(axis=(1, 2), keepdims=True) + shapes.max(axis=(1, 2), keepdims=True)) / 2
    widths = 2 * np.linalg.norm(shapes[..., :2], axis=-1).mean(axis=2).max(axis=1)
    shapes[..., :2] /= widths[:, None, None, None]
    shapes[..., 2] *= (heights / np.ptp(shapes[..., 2], axis=(1, 2)))[:, None, None]
    return shapes


def fruit_colors(rng: Generator, shapes: NDArray, ground: Color, blush: Color) -> NDArray:
    """A blush that fades into the ground colour, with streaks and a dark eye at each end."""
    fade = rng.uniform(-0.3, 0.3, (len(shapes), 1, 1)) + 0.2 * _waves(rng, shapes, len(shapes))
    fade = (fade + rng.normal(0, 0.04, (len(shapes), 1, shapes.shape[2]))).clip(0, 1)[..., None]
    colors = fade * ground + (1 - fade) * blush
    colors[:, [0, -1]] = (0.12, 0.09, 0.04)
    return colors * rng.uniform(0.85, 1.1, (len(shapes), 1, 1, 1))


def leaves(rng: Generator, middles: NDArray, length_m: float) -> Mesh:
    """Pointed blades, folded along a pale midrib and curled towards the tip."""
    count = len(middles)
    along, across = np.meshgrid(
        np.linspace(-0.5, 0.5, 8), np.array([-1, -0.12, 0, 0.12, 1]), indexing="ij"
    )
    width = np.sin(np.pi * (along + 0.5) ** 0.85) ** 0.8
    sideways = across * width * rng.uniform(0.2, 0.3, (count, 1, 1))
    lift = np.abs(sideways) * rng.uniform(0.1, 0.9, (count, 1, 1))
    lift -= along**2 * rng.uniform(0, 0.8, (count, 1, 1))
    blades = np.stack(np.broadcast_arrays(lift, sideways, along), axis=-1)
    blades *= length_m * rng.uniform(0.65, 1.25, (count, 1, 1, 1))
    bases = frames_along(
        rng.normal((0, 0.5, 0), (1, 0.8, 0.6), (count, 3)),
        rng.normal((0, -0.6, -0.7), 0.6, (count, 3)),
    )
    youth = rng.beta(1.2, 3, (count, 1, 1, 1))
    colors = youth * (0.46, 0.60, 0.20) + (1 - youth) * (0.16, 0.32, 0.16)
    colors = (
        colors * rng.normal(1, 0.07, (count, *along.shape, 1)) + 0.14 * (across == 0)[..., None]
    )
    return from_grids(middles[:, None, None] + blades @ bases[:, None], colors, LEAF)


def wood(
    rng: Generator, starts: NDArray, ends: NDArray, radius_m: float, owner: int = BRANCH
) -> Mesh:
    """Crooked, tapering limbs."""
    share = np.linspace(0, 1, 13)[:, None]
    bend = (
        rng.normal(0, 0.04, (len(starts), 2, 3))
        * np.linalg.norm(ends - starts, axis=1)[:, None, None]
    )
    spines = starts[:, None] + share * (ends - starts)[:, None]
    spines += np.sin(np.pi * share * (1, 2)) @ bend
    around = np.linspace(0, 2 * np.pi, 9)
    bases = frames_along(ends - starts, rng.normal(size=starts.shape))
    rings = np.stack([np.cos(around), np.sin(around)], axis=1) @ bases[:, :2]
    points = spines[:, :, None] + radius_m * (1 - 0.4 * share)[..., None] * rings[:, None]
    colors = rng.normal(1, 0.12, (*points.shape[:3], 1)) * (0.42, 0.35, 0.30)
    return from_grids(points, colors, owner)


def _waves(rng: Generator, points: NDArray, count: int) -> NDArray:
    """`count` smooth random fields of unit variance over grids of points."""
    waves = 6
    phases = points @ rng.normal(0, 2, (count, 1, 3, waves))
    return (
        np.sin(phases + rng.uniform(0, 7, (count, 1, 1, waves))).sum(axis=-1) * (2 / waves) ** 0.5
    )
