"""Random colours and patterns."""

import colorsys

import cv2
import numpy as np
from numpy.typing import NDArray

type Range = tuple[float, float]


def random_color(
    rng: np.random.Generator, hue_deg: Range, saturation: Range, value: Range
) -> NDArray:
    hsv = rng.uniform(*hue_deg) / 360 % 1, rng.uniform(*saturation), rng.uniform(*value)
    return np.array(colorsys.hsv_to_rgb(*hsv), np.float32) * 255


def blotches(shape: tuple[int, ...], size_px: float, rng: np.random.Generator) -> NDArray:
    """Smooth noise of unit strength, `(H, W)`, whose blots are about `size_px` wide."""
    coarse = rng.standard_normal(
        [int(side / max(1, size_px)) + 2 for side in shape[:2]], np.float32
    )
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def unit_grid(shape: tuple[int, ...]) -> tuple[NDArray, NDArray]:
    """x and y from -1 to 1, as a row and a column that broadcast."""
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in shape[:2])
    return x[None], y[:, None]


def as_pixels(values: NDArray) -> NDArray:
    return values.clip(0, 255).astype(np.uint8)
