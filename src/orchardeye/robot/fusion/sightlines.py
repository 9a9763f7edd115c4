"""Each fruit's own coordinates, in which lens and perspective have gone.

Look straight at the box, so that a ball is round even in the image's corner. Then x and y are the
sines of the angles to the right of that line and below it, and z is the logarithm of the distance
in metres. All three are divided by the box's angular half size. A ball that fills its box is then,
to second order, a sphere of radius 1, whatever its size and distance.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.depth import ray_at, ray_table
from orchardeye.robot.fusion.kernel import kernel, step
from orchardeye.robot.lens import Lens

_LEAST_SIDE_PX = 2


class Sightlines(NamedTuple):
    axes: NDArray
    """`(N, 3, 3)`: right, down and ahead, in the colour camera's frame."""
    scale: NDArray
    """The box's angular half size; NaN if it is empty, or outside the image or the lens model."""
    sides: NDArray
    """`(N, 4, 3)`: the outward x and y and the offset of the left, top, right and bottom side.

    The offset is NaN where the image's border cuts the box.
    """
    to_box: NDArray
    """`(N, 2, 3)`: the affine map from x and y to the box's widths and heights from its middle."""

    @staticmethod
    def of(boxes: NDArray, lens: Lens) -> Sightlines:
        count = len(boxes)
        sight = Sightlines(
            np.zeros((count, 3, 3)),
            np.full(count, np.nan),
            np.zeros((count, 4, 3)),
            np.zeros((count, 2, 3)),
        )
        _aim_all(boxes, ray_table(lens), float(lens.width), float(lens.height), sight)
        return sight

    def subset(self, rows: NDArray) -> Sightlines:
        return Sightlines(*(column[rows] for column in self))

    def directions(self, places: NDArray) -> NDArray:
        """Unit vectors in the camera's frame, from an x and y for each fruit."""
        sines = places * self.scale[:, None]
        return np.vecmat(np.column_stack([sines, np.sqrt(1 - np.vecdot(sines, sines))]), self.axes)


@step
def along(axes: NDArray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A vector of the camera's frame along a fruit's axes."""
    return (
        axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z,
        axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z,
        axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z,
    )


@step
def sines_at(rays: NDArray, axes: NDArray, x: float, y: float) -> tuple[float, float]:
    """Local x and y, before scaling, of a place in the image's box coordinates."""
    ray_x, ray_y = ray_at(rays, x - 0.5, y - 0.5)
    right, down, ahead = along(axes, ray_x, ray_y, 1.0)
    length = math.sqrt(right * right + down * down + ahead * ahead)
    return right / length, down / length


@kernel
def _aim_all(boxes: NDArray, rays: NDArray, width: float, height: float, sight: Sightlines) -> None:
    for n in range(len(boxes)):
        left, top = max(boxes[n, 0], 0.0), max(boxes[n, 1], 0.0)
        right, bottom = min(boxes[n, 2], width), min(boxes[n, 3], height)
        if not (right - left >= _LEAST_SIDE_PX and bottom - top >= _LEAST_SIDE_PX):
            continue
        axes, sides, to_box = sight.axes[n], sight.sides[n], sight.to_box[n]
        ray_x, ray_y = ray_at(rays, (left + right - 1) / 2, (top + bottom - 1) / 2)
        _aim(ray_x, ray_y, axes)
        xs, ys = (left, left, right, right, left), (bottom, top, top, bottom, bottom)
        for side in range(4):
            x, y = sines_at(rays, axes, xs[side], ys[side])
            to_x, to_y = sines_at(rays, axes, xs[side + 1], ys[side + 1])
            length = math.sqrt((to_x - x) ** 2 + (to_y - y) ** 2)
            sides[side, 0], sides[side, 1] = (to_y - y) / length, (x - to_x) / length
            sides[side, 2] = sides[side, 0] * x + sides[side, 1] * y
        scale = sight.scale[n] = max(sides[0, 2] + sides[2, 2], sides[1, 2] + sides[3, 2]) / 2
        for axis, low, high in ((0, left, right), (1, top, bottom)):
            # Masks lie over the box as given, which may reach beyond the image.
            given = boxes[n, axis + 2] - boxes[n, axis]
            gain = (high - low) / given * scale / (sides[axis, 2] + sides[axis + 2, 2]) / 2
            to_box[axis, 0] = (sides[axis + 2, 0] - sides[axis, 0]) * gain
            to_box[axis, 1] = (sides[axis + 2, 1] - sides[axis, 1]) * gain
            to_box[axis, 2] = ((low + high) / 2 - boxes[n, axis]) / given - 0.5
        for side, room in enumerate((left, top, width - right, height - bottom)):
            sides[side, 2] = sides[side, 2] / scale if room > 1.5 else math.nan


@step
def _aim(x: float, y: float, axes: NDArray) -> None:
    """Axes that look along a ray, with the first one level."""
    level, length = math.sqrt(x * x + 1), math.sqrt(x * x + y * y + 1)
    axes[0, 0], axes[0, 2] = 1 / level, -x / level
    axes[1, 0], axes[1, 1] = -x * y / (level * length), level / length
    axes[1, 2] = -y / (level * length)
    axes[2, 0], axes[2, 1], axes[2, 2] = x / length, y / length, 1 / length
