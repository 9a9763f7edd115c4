"""Leaves to lie behind and across pasted fruit."""

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.detect.synthetic.texture import as_pixels, blotches, random_color, unit_grid


def leaf_color(rng: np.random.Generator) -> NDArray:
    return random_color(rng, (70, 135), (0.35, 0.85), (0.25, 0.6))


def drawn_leaf(length: float, slimness: float, color: NDArray, rng: np.random.Generator) -> NDArray:
    """An RGBA leaf, lying along x. Photos of whole trees hold none that is both large and sharp."""
    shape = max(4, round(length / slimness * rng.uniform(0.5, 1.2))), max(6, round(length))
    along, y = unit_grid(shape)
    across = y - rng.uniform(-0.25, 0.25) * (1 - 2 * along**2)
    half_width = (
        0.72
        * (1 - along**2).clip(0) ** rng.uniform(0.6, 1.2)
        * (1 + rng.uniform(-0.3, 0.3) * along)
    )
    coverage = ((half_width - abs(across)) * shape[0] / 2).clip(0, 1)

    fold = 1 + rng.uniform(-0.3, 0.3) * np.sign(across) + rng.uniform(-0.3, 0.3) * along
    veins = np.sin((along - 0.35 * abs(across)) * rng.uniform(15, 35)) * rng.uniform(0, 0.07)
    ripple = blotches(shape, length / 4, rng)
    shading = (fold + veins + 0.12 * ripple + 0.04 * blotches(shape, 2, rng)) * np.exp(
        rng.normal(0, 0.4)
    )
    midrib = (1 - abs(across) * 22).clip(0) * rng.uniform(0, 45)
    gloss = (ripple - rng.uniform(0, 2.5)).clip(0, 1) * rng.uniform(20, 110)
    rgb = (
        color * rng.uniform(0.85, 1.15, 3).astype(np.float32) * shading[..., None]
        + (midrib + gloss)[..., None]
    )
    return as_pixels(np.dstack([rgb, coverage * 255]))


def drawn_twig(length: float, width: float, rng: np.random.Generator) -> NDArray:
    """An RGBA twig, lying along x."""
    shape = max(3, round(width) + 2), max(6, round(length))
    _, y = unit_grid(shape)
    shading = 1 + 0.3 * y + 0.15 * blotches(shape, 3, rng)
    rgb = random_color(rng, (20, 90), (0.15, 0.6), (0.2, 0.6)) * shading[..., None]
    return as_pixels(np.dstack([rgb, np.broadcast_to((abs(y) < 1) * 255, shape)]))


def near_leaves(rgb: NDArray, fruit_coverage: NDArray, rng: np.random.Generator) -> NDArray:
    """The photo's own leaves that should stay in front of a fruit pasted here, as 0 or 255.

    In a canopy the nearer leaves get more light, so these are the bright green patches that reach
    out beyond the fruit.
    """
    smooth = cv2.GaussianBlur(rgb, (0, 0), max(0.7, len(rgb) / 60))
    green = smooth[..., 1]
    lit = (green > np.percentile(green, rng.uniform(50, 80))) & (green > smooth[..., 2] * 1.1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (len(rgb) // 24 * 2 + 3,) * 2)
    _, patches = cv2.connectedComponents(cv2.morphologyEx(lit.view(np.uint8), cv2.MORPH_OPEN, disc))
    reaching_out = np.isin(patches, np.unique(patches[fruit_coverage == 0])) & (patches > 0)
    return cv2.GaussianBlur(reaching_out.view(np.uint8) * 255, (3, 3), 0.6)
