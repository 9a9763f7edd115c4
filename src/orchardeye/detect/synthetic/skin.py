"""Another colour, peel and light for a real fruit."""

import numpy as np
from numpy.typing import NDArray

from orchardeye.detect.synthetic.texture import as_pixels, blotches, random_color, unit_grid

# Ranges of hue in degrees, saturation and value.
SKINS = (
    ((22, 38), (0.75, 1.0), (0.7, 1.0)),  # Orange, listed twice since it is asked for most.
    ((28, 44), (0.55, 0.95), (0.6, 1.0)),
    ((42, 60), (0.5, 0.95), (0.6, 1.0)),  # Lemon, ripe mango.
    ((60, 90), (0.4, 0.8), (0.45, 0.85)),  # Turning.
    ((80, 125), (0.3, 0.75), (0.25, 0.7)),  # Unripe citrus and mango.
    ((-15, 15), (0.5, 0.95), (0.45, 0.95)),  # Red.
    ((-60, -5), (0.2, 0.6), (0.25, 0.65)),  # Plum, and the bloom on a young mango.
)


def skin_color(rng: np.random.Generator) -> NDArray:
    return random_color(rng, *SKINS[rng.integers(len(SKINS))])


def recolored(rgb: NDArray, coverage: NDArray, color: NDArray, rng: np.random.Generator) -> NDArray:
    """Keep the fruit's own shading and highlights, under a new colour and perhaps a blush."""
    weight = coverage / np.float32(max(1, coverage.sum()))
    brightness, paleness = rgb.max(axis=2).astype(np.float32), rgb.min(axis=2).astype(np.float32)
    shading = (brightness / max(1, (brightness * weight).sum())) ** rng.uniform(0.7, 1.4)
    gloss = (paleness - (paleness * weight).sum() - 15).clip(0)
    if rng.random() < 0.3:
        blush = (0.3 + 0.5 * blotches(rgb.shape, len(rgb), rng)).clip(0, 1)[..., None]
        color = color + blush * (skin_color(rng) - color)
    return as_pixels(color * shading[..., None] * rng.uniform(0.7, 1) + gloss[..., None])


def relit(rgb: NDArray, rng: np.random.Generator) -> NDArray:
    """Light a studio photo as if outdoors: from one side, through leaves, on a dimpled peel."""
    x, y = unit_grid(rgb.shape)
    side = len(rgb)
    dimples = blotches(rgb.shape, max(1.2, side / rng.uniform(40, 110)), rng) * rng.uniform(0, 1)
    light = np.array([rng.normal(0, 0.7), rng.normal(-0.5, 0.5), rng.uniform(0, 1)], np.float32)
    light /= np.linalg.norm(light)
    facing = (x * light[0] + y * light[1] + np.sqrt((1 - x * x - y * y).clip(0)) * light[2]).clip(0)
    if rng.random() < 0.35:
        facing *= (0.6 + rng.uniform(1, 4) * blotches(rgb.shape, side / 2, rng)).clip(0, 1)
    shading = rng.uniform(0.55, 1.25) + rng.uniform(0, 0.9) * facing + 0.05 * dimples
    gloss = facing.clip(0, 1) ** rng.uniform(8, 50) * rng.uniform(0, 110) * (1 + 0.4 * dimples)
    return as_pixels(rgb * shading[..., None] + gloss[..., None] + rng.uniform(0, 25))
