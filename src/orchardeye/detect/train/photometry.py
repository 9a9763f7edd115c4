"""Random changes of light and colour, cheap enough for a CPU that is also training."""

import cv2
import numpy as np
from numpy.typing import NDArray

NOISE_SHARE = 0.1


def vary_light(rgb: NDArray, rng: np.random.Generator, keep_color: bool) -> NDArray:
    """`keep_color` spares hue and white balance, for sets whose classes differ by colour."""
    color_change = 0.2 if keep_color else 1.0
    levels = np.arange(256.0)
    hsv_table = np.stack(
        [
            (levels + round(rng.normal(0, 4 * color_change))) % 180,
            levels * np.exp(rng.normal(0.1, 0.3) * color_change),
            levels,
        ],
        axis=-1,
    )
    rgb = cv2.cvtColor(_look_up(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV), hsv_table), cv2.COLOR_HSV2RGB)

    gains = np.exp(rng.normal(-0.05, 0.2) + rng.normal(0, 0.06 * color_change, 3))
    haze = rng.uniform(0, 50) if rng.random() < 0.15 else 0
    tones = (levels[:, None] / 255) ** np.exp(rng.normal(0.1, 0.3))
    rgb = _look_up(rgb, haze + tones * gains * (255 - haze))

    if rng.random() < NOISE_SHARE:
        strength = int(rng.integers(3, 14))
        noise = rng.integers(0, 2 * strength + 1, rgb.shape, np.uint8)
        return cv2.addWeighted(rgb, 1, noise, 1, -strength)
    return rgb


def _look_up(pixels: NDArray, table: NDArray) -> NDArray:
    return cv2.LUT(pixels, table.clip(0, 255).astype(np.uint8)[None])
