"""A z-buffer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.kernel import kernel


class Raster(NamedTuple):
    z: NDArray
    """Infinite where nothing was drawn."""
    vertex: NDArray
    """The first vertex of the triangle that shows, or -1."""
    values: NDArray


def rasterize(
    pixels: NDArray, z: NDArray, values: NDArray, triangles: NDArray, size: tuple[int, int]
) -> Raster:
    """Draw triangles whose vertices have pixel places (NaN: left out), depths and `(V, K)` values.

    The triangles must be small, as they are filled without regard to lens or perspective.
    """
    shape = size[::-1]
    raster = Raster(
        np.full(shape, np.inf, np.float32),
        np.full(shape, -1, np.int32),
        np.zeros((*shape, values.shape[1]), np.float32),
    )
    places = np.column_stack([pixels, z]).astype(np.float64)
    _fill(places, np.ascontiguousarray(values, np.float32), triangles, *raster)
    return raster


@kernel
def _fill(
    places: NDArray,
    values: NDArray,
    triangles: NDArray,
    z_buffer: NDArray,
    vertices: NDArray,
    image: NDArray,
) -> None:
    height, width = z_buffer.shape
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        x, y, z = places[a, 0], places[a, 1], places[a, 2]
        bx, by, bz = places[b, 0] - x, places[b, 1] - y, places[b, 2] - z
        cx, cy, cz = places[c, 0] - x, places[c, 1] - y, places[c, 2] - z
        area = bx * cy - by * cx
        if not abs(area) > 1e-9:
            continue
        left, right = max(0.0, x + min(0.0, bx, cx)), min(width - 1.0, x + max(0.0, bx, cx))
        top, bottom = max(0.0, y + min(0.0, by, cy)), min(height - 1.0, y + max(0.0, by, cy))
        if left > right or top > bottom:
            continue
        for row in range(int(np.ceil(top)), int(bottom) + 1):
            for column in range(int(np.ceil(left)), int(right) + 1):
                to_b = ((column - x) * cy - (row - y) * cx) / area
                to_c = ((row - y) * bx - (column - x) * by) / area
                to_a = 1 - to_b - to_c
                depth = z + to_b * bz + to_c * cz
                if min(to_a, to_b, to_c) < -1e-9 or depth >= z_buffer[row, column]:
                    continue
                z_buffer[row, column] = depth
                vertices[row, column] = a
                for k in range(values.shape[1]):
                    image[row, column, k] = (
                        to_a * values[a, k] + to_b * values[b, k] + to_c * values[c, k]
                    )
