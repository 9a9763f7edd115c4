"""Augmented batches. Each image costs one warp and one table look-up."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.classify.recipe import Recipe
from orchardeye.classify.stock import Stock

_LEVELS = np.arange(256)[:, None] / 255


@dataclass(frozen=True)
class Batches:
    """The same number always gives the same batch, so a resumed run sees what it would have."""

    stock: Stock
    recipe: Recipe
    seed: int

    def __getitem__(self, number: int) -> tuple[NDArray, NDArray]:
        epoch, start = divmod(number * self.recipe.batch, len(self.stock.train))
        order = np.random.default_rng([self.seed, 0, epoch]).permutation(self.stock.train)
        rows = order.take(range(start, start + self.recipe.batch), mode="wrap")
        if not self.recipe.augmentation:
            return self.stock.squares(rows), self.stock.classes[rows]
        rng = np.random.default_rng([self.seed, 1, number])
        pixels = [self._relit(self._moved(self.stock.pixels[row], rng), rng) for row in rows]
        return np.stack(pixels), self.stock.classes[rows]

    def _moved(self, pixels: NDArray, rng: np.random.Generator) -> NDArray:
        """Mirrored, turned and enlarged a little: a tight crop could cut off the one blemish."""
        strength, source, side = self.recipe.augmentation, len(pixels), self.stock.side
        degrees = rng.normal(0, 15 * strength) + (90 * rng.integers(4) if rng.random() < 0.5 else 0)
        zoom = np.exp(strength * rng.uniform(-0.1, 0.25))
        slack = side * (max(0, zoom - 1) / 2 + 0.03 * strength)
        center = (source - 1) / 2
        warp: NDArray = cv2.getRotationMatrix2D((center, center), degrees, zoom * side / source)
        warp[:, 2] += (side - source) / 2 + rng.uniform(-slack, slack, 2)
        if rng.random() < 0.5:
            pixels = cv2.flip(pixels, 1)
        border = cv2.BORDER_CONSTANT if self.recipe.canvas else cv2.BORDER_REFLECT
        return cv2.warpAffine(pixels, warp, (side, side), borderMode=border)

    def _relit(self, pixels: NDArray, rng: np.random.Generator) -> NDArray:
        """Brightness and contrast vary; white balance barely, since colour is often the label."""
        strength = self.recipe.augmentation
        gains = np.exp(strength * (rng.normal(0, 0.1) + rng.normal(0, 0.02, 3)))
        table = 255 * gains * _LEVELS ** np.exp(rng.normal(0, 0.1 * strength))
        return cv2.LUT(pixels, table.round().clip(0, 255).astype(np.uint8)[None])
