"""A seeded row of fruit trees.

The world's x runs along the row, y down and z into the canopy, so the identity pose faces it.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from orchardeye.robot.sim import organs
from orchardeye.robot.sim.mesh import STALK, Mesh, from_grids, joined, scattered, unit

BAY_M = 0.5
"""The row is built in bays of this length, and only where it is looked at."""
OVERHANG_M = 0.6
"""How far a bay's limbs may reach into its neighbours."""
HALF_HEIGHT_M = 0.6


@dataclass(frozen=True)
class Growth:
    """What grows on the row. Pairs are ranges, drawn from evenly."""

    fruit_per_m: float = 36
    leaves_per_m: float = 900
    leaf_length_m: float = 0.085
    distance_m: tuple[float, float] = (0.85, 1.3)
    diameter_m: tuple[float, float] = (0.062, 0.088)
    height: tuple[float, float] = (0.86, 1.02)
    """A fruit's height over its width."""
    lumpiness: float = 0.015
    """The root mean square of a fruit's bumps, over its radius."""
    taper: float = -0.06
    """Negative for the shoulders of an apple, about 0.35 for a pear."""
    tilt: float = 0.3
    """The spread of the fruit's axes about the vertical, in radians."""
    blush: organs.Color = (0.80, 0.13, 0.17)
    ground: organs.Color = (0.82, 0.66, 0.25)


class Canopy:
    """Leaves, wood and fruit from `-length_m / 2` to `length_m / 2`. A fruit's id is its row."""

    def __init__(self, seed: int = 0, length_m: float = 3.0, growth: Growth | None = None):
        self.seed, self.length_m, self.growth = seed, length_m, growth or Growth()
        self.centers_m, self.diameters_m = _hang_fruit(
            np.random.default_rng(seed), length_m, self.growth
        )
        self._bays = max(1, round(length_m / BAY_M))
        self._bay = lru_cache(maxsize=32)(self._grow_bay)

    def mesh(self, from_x: float, to_x: float) -> Mesh:
        """Everything between two places along the row, and somewhat more."""
        first, last = self._bay_at(np.array([from_x - OVERHANG_M, to_x + OVERHANG_M]))
        return joined(map(self._bay, range(first, last + 1)))

    def surface_points(
        self, center: NDArray, radius_m: float, spacing_m: float = 0.003
    ) -> tuple[NDArray, NDArray]:
        """Points on all surfaces within a ball, seen or not, and their owners (see `sim.mesh`)."""
        mesh = self.mesh(center[0] - radius_m, center[0] + radius_m)
        longest_edge_m = 0.15
        near = np.linalg.norm(mesh.vertices - center, axis=1) < radius_m + longest_edge_m
        triangles = mesh.triangles[near[mesh.triangles[:, 0]]]
        corners = mesh.vertices[triangles]
        spans = np.linalg.norm(np.ptp(corners, axis=1), axis=1)
        touching = np.linalg.norm(corners[:, 0] - center, axis=1) < radius_m + spans
        # A blade's tip has triangles without area, which pruning may leave on their own.
        areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
        touching &= areas > 1e-10
        points, rows = scattered(corners[touching], spacing_m)
        inside = np.linalg.norm(points - center, axis=1) <= radius_m
        return points[inside], mesh.owners[triangles[touching, 0]][rows[inside]]

    def clearance_m(
        self, start: NDArray, end: NDArray, ignore: int | None = None, limit_m: float = 0.1
    ) -> float:
        """From a segment to the nearest surface but that of fruit `ignore`; at most `limit_m`."""
        length = float(np.linalg.norm(end - start))
        points, owners = self.surface_points((start + end) / 2, length / 2 + limit_m)
        offsets, direction = points[owners != ignore] - start, unit(end - start)
        offsets -= (offsets @ direction).clip(0, length)[:, None] * direction
        return float(np.linalg.norm(offsets, axis=1).min(initial=limit_m))

    def _bay_at(self, x: NDArray) -> NDArray:
        return ((x / self.length_m + 0.5) * self._bays).astype(int).clip(0, self._bays - 1)

    def _grow_bay(self, index: int) -> Mesh:
        rng = np.random.default_rng([self.seed, index + 1])
        width = self.length_m / self._bays
        left = index * width - self.length_m / 2
        ids = np.flatnonzero(self._bay_at(self.centers_m[:, 0]) == index)
        plant = joined([self._foliage(rng, left, width), self._limbs(rng, left + width / 2)])
        return joined([self._fruit(rng, ids), self._pruned(plant, left)])

    def _fruit(self, rng: Generator, ids: NDArray) -> Mesh:
        growth, count = self.growth, len(ids)
        heights = rng.uniform(*growth.height, count)
        shapes = organs.fruit_shapes(rng, heights, growth.lumpiness, growth.taper)
        colors = organs.fruit_colors(rng, shapes, growth.ground, growth.blush)
        axes = unit(rng.normal((0, 1, 0), (growth.tilt, 0, growth.tilt), (count, 3)))
        bases = organs.frames_along(axes, rng.normal(size=(count, 3)))
        centers, diameters = self.centers_m[ids], self.diameters_m[ids, None]
        skins = centers[:, None, None] + shapes @ (bases * diameters[..., None])[:, None]
        tops = centers - axes * diameters * heights[:, None] * 0.4
        stalks = organs.wood(rng, tops, tops - axes * 0.03, 0.0013, STALK)
        return joined([from_grids(skins, colors, ids), stalks])

    def _foliage(self, rng: Generator, left: float, width: float) -> Mesh:
        """Rosettes of leaves, thickening into the canopy."""
        near, far = self.growth.distance_m
        count, per_rosette = round(self.growth.leaves_per_m * width), 6
        rosettes = rng.random((count // per_rosette + 1, 3)) ** (1, 1, 0.5)
        rosettes *= (width, 2.5 * HALF_HEIGHT_M, far - near + 0.35)
        rosettes += (left, -1.25 * HALF_HEIGHT_M, near - 0.1)
        middles = rosettes.repeat(per_rosette, axis=0)[:count] + rng.normal(0, 0.035, (count, 3))
        return organs.leaves(rng, middles, self.growth.leaf_length_m)

    def _limbs(self, rng: Generator, x: float) -> Mesh:
        near, far = self.growth.distance_m
        foot, top = np.array([[x, 1.2, far + 0.1]]), np.array([[x, -0.8, far + 0.1]])
        starts = foot + rng.uniform(0.3, 0.95, (7, 1)) * (top - foot)
        reach = rng.uniform((-0.4, -0.2, near - far), (0.4, 0.15, 0), starts.shape)
        return joined(
            [organs.wood(rng, foot, top, 0.018), organs.wood(rng, starts, starts + reach, 0.007)]
        )

    def _pruned(self, plant: Mesh, x: float) -> Mesh:
        """Cut away whatever would grow through a fruit."""
        for row in np.flatnonzero(np.abs(self.centers_m[:, 0] - x) < BAY_M + OVERHANG_M):
            room = self.diameters_m[row] * 0.56 * np.array([1, max(1, self.growth.height[1]), 1])
            offsets = (plant.vertices - self.centers_m[row]) / room
            inside = np.einsum("ij,ij->i", offsets, offsets) < 1
            if inside.any():
                plant = plant._replace(triangles=plant.triangles[~inside[plant.triangles].any(1)])
        return plant


def _hang_fruit(rng: Generator, length_m: float, growth: Growth) -> tuple[NDArray, NDArray]:
    """Centres and diameters in order along the row. Nearly half of the fruit touch another."""
    count = round(growth.fruit_per_m * length_m)
    centers, diameters = np.zeros((count, 3)), rng.uniform(*growth.diameter_m, count)
    low = np.array([-length_m / 2, -HALF_HEIGHT_M, growth.distance_m[0]])
    high = np.array([length_m / 2, HALF_HEIGHT_M, growth.distance_m[1]])
    hung = 0
    for _ in range(20 * count):
        if hung == count:
            break
        gaps = (diameters[:hung] + diameters[hung]) / 2 * max(1.02, growth.height[1] - 0.1)
        place = rng.uniform(low, high)
        if hung and rng.random() < 0.3:
            place = centers[hung - 1] + unit(rng.normal(0, (1, 0.7, 0.7))) * gaps[-1] * 1.01
        if (np.linalg.norm(centers[:hung] - place, axis=1) >= gaps).all():
            centers[hung] = place
            hung += 1
    order = np.argsort(centers[:hung, 0])
    return centers[order], diameters[order]
