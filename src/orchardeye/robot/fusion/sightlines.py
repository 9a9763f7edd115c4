"""Each fruit's own coordinates, in which lens and perspective have gone.

Look straight at the box, so that a ball is round even in the image's corner. Then x and y are the
sines of the angles to the right of that line and below it, and z is the logarithm of the distance
in metres. All three are divided by the box's angular half size. A ball that fills its box is then,
to second order, a sphere of radius 1, whatever its size and distance.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.kernel import step
from orchardeye.robot.lens import Lens

_CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])
_NEXT = np.array([1, 2, 3, 0])


class Sightlines(NamedTuple):
    boxes: NDArray
    axes: NDArray
    """`(N, 3, 3)`: right, down and ahead, in the colour camera's frame."""
    scale: NDArray
    """The box's angular half size; NaN if it is empty or beyond the lens."""
    sides: NDArray
    """`(N, 4, 3)`: each side's outward x and y, and its offset; NaN at the image's border."""
    to_window: NDArray
    """`(N, 2, 2)`: from x and y to the box's own widths and heights from its middle."""

    @classmethod
    def of(cls, boxes: NDArray, lens: Lens) -> Self:
        corners = lens.rays(boxes[:, _CORNERS] - 0.5)
        ahead = corners.sum(axis=1)
        ahead /= np.sqrt(np.vecdot(ahead, ahead))[:, None]
        x, y, z = ahead.T
        level = np.hypot(x, z)
        axes = np.array([[z, 0 * z, -x], [-x * y, level**2, -z * y], ahead.T * level]) / level
        axes = np.ascontiguousarray(axes.transpose(2, 0, 1))
        seen = corners @ axes.mT
        flat = seen[..., :2] / seen[..., 2:]
        along = flat[:, _NEXT] - flat
        outward = along[..., ::-1] * (1, -1) / np.sqrt(np.vecdot(along, along))[..., None]
        offsets = np.vecdot(outward, flat)
        offsets /= np.sqrt(1 + offsets**2)
        scale = np.maximum(offsets[:, 0] + offsets[:, 2], offsets[:, 1] + offsets[:, 3]) / 2
        scale[~(boxes[:, 2:] - boxes[:, :2] >= 2).all(axis=1)] = np.nan
        offsets /= scale[:, None]
        across = (outward[:, [1, 2]] - outward[:, [3, 0]]) / 2
        to_window = across / (offsets[:, [1, 2]] + offsets[:, [3, 0]])[..., None]
        cut = np.abs(boxes - (0, 0, *lens.size)) < 1.5
        offsets[cut[:, [1, 2, 3, 0]]] = np.nan
        sides = np.concatenate([outward, offsets[..., None]], axis=2)
        return cls(*map(np.ascontiguousarray, (boxes, axes, scale, sides, to_window)))

    def points(self, places: NDArray) -> NDArray:
        """The unit directions, in the camera's frame, of one `(N, 2)` place for each fruit."""
        sines = places * self.scale[:, None]
        local = np.column_stack([sines, np.sqrt(1 - np.vecdot(sines, sines))])
        return np.vecmat(local, self.axes)


@step
def to_local(
    axes: NDArray, scale: float, x: float, y: float, z: float
) -> tuple[float, float, float]:
    """A point's local x and y, and its distance in metres."""
    distance = math.sqrt(x * x + y * y + z * z)
    shrink = 1 / (distance * scale)
    right = axes[0, 0] * x + axes[0, 2] * z
    down = axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z
    return right * shrink, down * shrink, distance
