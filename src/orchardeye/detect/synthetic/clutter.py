"""Things and places without fruit, so that a detector learns to keep quiet."""

import string
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core.images import Picture, read_raw, resize
from orchardeye.detect.synthetic.texture import as_pixels, blotches, random_color, unit_grid

KEPT_SIDE = 1200
DRAWN_SHARE = 0.15


class Clutter:
    """Drawn, and cut from photos. A picture with a transparent ground is one thing."""

    def __init__(self, photos: Iterable[Path] = ()) -> None:
        self._places, self._things = [], []
        for path in photos:
            raw = read_raw(path)
            if raw.shape[2:] == (4,) and raw.dtype == np.uint8 and not raw[..., 3].all():
                self._things.append(_within(cv2.cvtColor(raw, cv2.COLOR_BGRA2RGBA), KEPT_SIDE / 3))
            else:
                self._places.append(_within(Picture.of(path).rgb, KEPT_SIDE))

    def backdrop(self, side: int, rng: np.random.Generator) -> NDArray:
        if not self._places or rng.random() < DRAWN_SHARE:
            return drawn_wall(side, rng)
        place = self._places[rng.integers(len(self._places))]
        extent = max(1, round(min(place.shape[:2]) * rng.uniform(0.25, 1)))
        top, left = rng.integers(0, np.array(place.shape[:2]) - extent + 1)
        return _repainted(
            resize(place[top : top + extent, left : left + extent], (side, side)), rng
        )

    def thing(self, size: float, rng: np.random.Generator) -> NDArray:
        if not self._things or rng.random() < DRAWN_SHARE:
            return drawn_thing(size / 2, rng)
        return _repainted(_within(self._things[rng.integers(len(self._things))], size), rng)


def _within(pixels: NDArray, longest: float) -> NDArray:
    shrink = min(1, longest / max(pixels.shape[:2]))
    width, height = (max(2, round(side * shrink)) for side in pixels.shape[1::-1])
    return resize(pixels, (width, height))


def _repainted(pixels: NDArray, rng: np.random.Generator) -> NDArray:
    """A copy, at times with its colours swapped: few photos then go a long way."""
    order = rng.permutation(3) if rng.random() < 0.35 else range(3)
    return np.ascontiguousarray(pixels[..., [*order, 3][: pixels.shape[2]]])


def drawn_thing(size: float, rng: np.random.Generator) -> NDArray:
    """An RGBA board, tube, ring, rag or printed label, of any colour."""
    height, width = shape = tuple(
        max(6, round(size * np.exp(rng.normal(0, 0.4)))) for _ in range(2)
    )
    x, y = unit_grid(shape)
    shading = 1 + rng.uniform(0, 0.2) * blotches(shape, float(rng.choice([2, 8, size])), rng)
    inside = np.ones(shape, bool)
    match rng.integers(6):
        case 0:
            shading *= np.sqrt(1.15 - y * y) + np.exp(-(((y + 0.4) * 7) ** 2)) * rng.uniform(0, 1)
        case 1:
            inside = abs(np.hypot(x, y) - 0.75) < rng.uniform(0.05, 0.25)
        case 2:
            inside = np.hypot(x, y) + 0.3 * blotches(shape, size / 4, rng) < 0.6
        case 3:
            inside = np.hypot(x, y) < 1
            shading *= 1 + 0.6 * np.sign(
                np.sin(rng.choice([np.hypot(x, y), x + y]) * rng.uniform(6, 20))
            )
        case 4:
            inside = x**6 + y**6 < 1
    rgb = as_pixels(random_color(rng, (-30, 330), (0, 1), (0.1, 1)) * shading[..., None])
    if rng.random() < 0.3:
        text = "".join(rng.choice(list(string.ascii_letters + "0OQo@"), 8))
        ink = rng.integers(0, 256, 3).tolist()
        cv2.putText(
            rgb,
            text,
            (width // 10, height * 2 // 3),
            ink,
            cv2.FontFace("sans"),
            max(6, height // 2),
        )
    return np.dstack([rgb, inside.view(np.uint8) * 255])


def drawn_wall(side: int, rng: np.random.Generator) -> NDArray:
    shading = (
        1 + 0.15 * blotches((side, side), side / 2, rng) + 0.03 * blotches((side, side), 2, rng)
    )
    return as_pixels(random_color(rng, (0, 360), (0, 0.5), (0.2, 1)) * shading[..., None])
