"""Each fruit's own coordinates, in which lens and perspective have gone.

Look straight at the box, so that a ball is round even in the image's corner. Then x and y are the
sines of the angles to the right of that line and below it, and z is the logarithm of the distance
in metres. All three are divided by the box's angular half size. A ball that fills its box is then,
to second order, a sphere of radius 1, whatever its size and distance.
"""

import math

from numpy.typing import NDArray

from orchardeye.robot.depth import ray_at
from orchardeye.robot.fusion.records import BOX_CELLS, GRID
from orchardeye.robot.kernel import Record, clamp, scratch, single, step

_LEAST_SIDE_PX = 2


@step
def sines_at(rays: NDArray, axes: NDArray, x: float, y: float) -> tuple[float, float]:
    """Local x and y, before scaling, of a place in the image's box coordinates."""
    ray_x, ray_y = ray_at(rays, single(x - 0.5), single(y - 0.5))
    shrink = single(1) / math.sqrt(ray_x * ray_x + ray_y * ray_y + single(1))
    return (
        (axes[0, 0] * ray_x + axes[0, 2]) * shrink,
        (axes[1, 0] * ray_x + axes[1, 1] * ray_y + axes[1, 2]) * shrink,
    )


@step
def direction(sight: Record, x: float, y: float) -> tuple[float, float, float]:
    """The unit vector in the camera's frame towards a local x and y."""
    x, y, axes = x * sight.scale, y * sight.scale, sight.axes
    z = math.sqrt(1 - x * x - y * y)
    return (
        x * axes[0, 0] + y * axes[1, 0] + z * axes[2, 0],
        x * axes[0, 1] + y * axes[1, 1] + z * axes[2, 1],
        x * axes[0, 2] + y * axes[1, 2] + z * axes[2, 2],
    )


@step
def aim(sight: Record, rays: NDArray, width: float, height: float) -> None:
    """From the box: the axes, the scale, the sides and the map to the grid."""
    box, sides, to_grid = sight.box, sight.sides, sight.to_grid
    left, right = clamp(box[0], 0.0, width), clamp(box[2], 0.0, width)
    top, bottom = clamp(box[1], 0.0, height), clamp(box[3], 0.0, height)
    finite = abs(box[0] + box[1] + box[2] + box[3]) < math.inf
    if not finite or right - left < _LEAST_SIDE_PX or bottom - top < _LEAST_SIDE_PX:
        sight.scale = math.nan
        return
    x, y = ray_at(rays, single((left + right - 1) / 2), single((top + bottom - 1) / 2))
    _look_along(x, y, sight.axes)
    corners = scratch(single, 4, 2)
    for n in range(4):
        x, y = left if n < 2 else right, top if 0 < n < 3 else bottom
        corners[n, 0], corners[n, 1] = sines_at(rays, sight.axes, x, y)
    for n in range(4):
        x, y = corners[n, 0], corners[n, 1]
        right_by, down_by = corners[(n + 1) % 4, 0] - x, corners[(n + 1) % 4, 1] - y
        length = math.sqrt(right_by * right_by + down_by * down_by)
        sides[n, 0], sides[n, 1] = down_by / length, -right_by / length
        sides[n, 2] = sides[n, 0] * x + sides[n, 1] * y
    across, down = sides[0, 2] + sides[2, 2], sides[1, 2] + sides[3, 2]
    scale = sight.scale = max(across, down) / 2 if across + down > 0 else math.nan
    for axis in range(2):
        low, high, size = (top, bottom, height) if axis else (left, right, width)
        # Masks lie over the box as given, which may reach beyond the image.
        cells = BOX_CELLS / (box[axis + 2] - box[axis])
        gain = (high - low) * cells * scale / (down if axis else across) / 2
        to_grid[axis, 0] = (sides[axis + 2, 0] - sides[axis, 0]) * gain
        to_grid[axis, 1] = (sides[axis + 2, 1] - sides[axis, 1]) * gain
        to_grid[axis, 2] = (GRID + (low + high - box[axis] - box[axis + 2]) * cells) / 2
        sides[axis, 2] /= scale if low > 1.5 else math.nan
        sides[axis + 2, 2] /= scale if size - high > 1.5 else math.nan


@step
def _look_along(x: float, y: float, axes: NDArray) -> None:
    """The first axis is level."""
    level, length = math.sqrt(x * x + 1), math.sqrt(x * x + y * y + 1)
    axes[0, 0], axes[0, 1], axes[0, 2] = 1 / level, 0, -x / level
    axes[1, 0], axes[1, 1] = -x * y / (level * length), level / length
    axes[1, 2] = -y / (level * length)
    axes[2, 0], axes[2, 1], axes[2, 2] = x / length, y / length, 1 / length
