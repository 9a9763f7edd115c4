"""The colour image as kernels read it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.detect.description import Scaling
from orchardeye.robot.depth import ray_table
from orchardeye.robot.frame import Frame

_USUAL_SCALING = Scaling()


class Pixels(NamedTuple):
    pairs: NDArray
    """For each pixel but the last two, a number whose low bytes are its RGB and then the next's."""
    width: int
    height: int
    zoom_x: float
    zoom_y: float
    """The size of a pixel, in those of the whole picture."""
    rays: NDArray
    focal: float

    @staticmethod
    def of(frame: Frame) -> Pixels:
        """A large JPEG at the size that the detector has decoded already; any other as it is."""
        picture, lens = frame.picture, frame.camera.color
        reduced = picture.is_jpeg and _USUAL_SCALING.factor(picture.size) <= 0.5
        rgb = picture.resized(_USUAL_SCALING.apply(picture.size)) if reduced else picture.rgb
        height, width, _ = rgb.shape
        pairs = np.ndarray(max(width * height - 2, 0), np.uint64, rgb.data, strides=(3,))
        pairs.flags.writeable = False  # Numba compiles once for each kind of array.
        zoom_x, zoom_y = lens.width / width, lens.height / height
        return Pixels(pairs, width, height, zoom_x, zoom_y, ray_table(lens), lens.fx / zoom_x)
