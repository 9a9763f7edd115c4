"""Composes one synthetic picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Sample
from orchardeye.core import boxes, masks
from orchardeye.core.images import resize
from orchardeye.detect.synthetic.canvas import Canvas
from orchardeye.detect.synthetic.clutter import Clutter
from orchardeye.detect.synthetic.foliage import drawn_leaf, drawn_twig, leaf_color, near_leaves
from orchardeye.detect.synthetic.skin import recolored, relit, skin_color
from orchardeye.detect.synthetic.texture import as_pixels, unit_grid

SIDE = 384
FRUIT_PX = (14, 260)
CLUTTER_SHARE = 0.2
STRANGE_BACKDROP_SHARE = 0.2
"""Fruit lies on the clutter's photos too, or a detector would learn to trust only our orchards."""
OUT_OF_FOCUS_SHARE = 0.25
ALIKE_SHARE = 0.8
"""Neighbours on a tree look alike, which is what makes them hard to tell apart."""
_OVAL = as_pixels((np.hypot(*unit_grid((masks.GRID,) * 2)) < 1 / (1 + 2 * masks.MARGIN)) * 255)


@dataclass
class _Variety:
    cutouts: Sequence[NDArray]
    color: NDArray | None
    elongation: float


@dataclass
class _Sun:
    darkness: float
    fall: NDArray
    """From a thing to its shadow, in pixels."""


@dataclass
class Composer:
    photos: Sequence[Sample]
    cutouts: Sequence[NDArray]
    """In the order of their files, so that neighbours are of one kind."""
    clutter: Clutter
    recolor: bool
    rng: np.random.Generator

    def compose(self) -> Canvas:
        rng = self.rng
        if not self.cutouts:
            return self._photo(self._log_uniform(0.6, 2.5))
        if rng.random() < CLUTTER_SHARE:
            return self._clutter()
        fruit_px = self._log_uniform(*FRUIT_PX)
        canvas = (
            Canvas(self.clutter.backdrop(SIDE, rng))
            if rng.random() < STRANGE_BACKDROP_SHARE
            else self._photo(np.clip(fruit_px / 36 * self._log_uniform(0.4, 1.2), 0.5, 4))
        )
        usual = self._variety()
        color, slimness = leaf_color(rng), rng.uniform(1.4, 5)
        sun = _Sun(rng.uniform(0, 0.6), rng.normal((0, 0.1), 0.12) * fruit_px)

        def add_leaf(center: NDArray) -> None:
            length = min(SIDE, fruit_px * rng.uniform(0.8, 1.5) * slimness**0.6)
            twig = rng.random() < 0.15
            sprite = (
                drawn_twig(length * 1.5, fruit_px * rng.uniform(0.03, 0.15), rng)
                if twig
                else drawn_leaf(length, slimness, color, rng)
            )
            angle = rng.normal(90, 60)
            canvas.shade(sprite, center + sun.fall, angle, sun.darkness)
            canvas.lay(sprite, center, angle)

        drawn_foliage = rng.random() < fruit_px / 90
        for _ in range(
            int(min(70, (SIDE / fruit_px) ** 2 * rng.uniform(1, 3) + 4)) * drawn_foliage
        ):
            add_leaf(rng.uniform(0, SIDE, 2))
        if drawn_foliage and rng.random() < OUT_OF_FOCUS_SHARE:
            cv2.GaussianBlur(canvas.rgb, (0, 0), fruit_px * rng.uniform(0.01, 0.03), dst=canvas.rgb)
        center = rng.uniform(0.2 * SIDE, 0.8 * SIDE, 2)
        for _ in range(rng.poisson(rng.uniform(0.4, 1.4) * (SIDE / fruit_px * 0.9 + 1))):
            size = fruit_px * self._log_uniform(0.7, 1.2)
            variety = usual if rng.random() < ALIKE_SHARE else self._variety()
            self._add_fruit(canvas, variety, center, size, sun, behind_photo=not drawn_foliage)
            for _ in range(rng.poisson(0.9 if drawn_foliage else 0.25)):
                add_leaf(center + self._direction() * size * rng.uniform(0.4, 0.9))
            in_cluster = rng.random() < 0.5
            center = (
                center + self._direction() * size * rng.uniform(0.6, 1)
                if in_cluster
                else rng.uniform(0, SIDE, 2)
            )
        return canvas

    def _photo(self, zoom: float) -> Canvas:
        """A random square of a labelled photo, with its fruit."""
        rng = self.rng
        photo = self.photos[int(rng.integers(len(self.photos)))]
        extent = max(1, round(min(photo.size) * min(1, 0.85 / zoom)))
        left, top = corner = rng.integers(0, np.array(photo.size) - extent + 1)
        canvas = Canvas(
            resize(
                photo.picture().rgb[top : top + extent, left : left + extent], (SIDE, SIDE)
            ).copy()
        )
        moved = (photo.boxes - np.tile(corner, 2)) * SIDE / extent
        usual = skin_color(rng)
        for box, mask, outlined in zip(moved, photo.masks(), photo.outlined, strict=True):
            mask = mask if outlined else _OVAL
            region, coverage = masks.paste(mask, box, (SIDE, SIDE))
            if not coverage.any():
                continue
            if self.recolor and outlined and rng.random() < 0.8:
                color = usual if rng.random() < ALIKE_SHARE else skin_color(rng)
                canvas.paint(region, recolored(canvas.rgb[region], coverage, color, rng), coverage)
            whole_area = (mask >= masks.INSIDE).mean() * boxes.areas(masks.windows(box))
            canvas.add_fruit(region, coverage, whole_area, box, outlined)
        return canvas

    def _variety(self) -> _Variety:
        rng = self.rng
        first = int(rng.integers(len(self.cutouts)))
        return _Variety(
            self.cutouts[first : first + 8],
            skin_color(rng) if self.recolor and rng.random() < 0.45 else None,
            rng.uniform(0.08, 0.22) if rng.random() < 0.2 else 0,
        )

    def _add_fruit(
        self,
        canvas: Canvas,
        variety: _Variety,
        center: NDArray,
        size: float,
        sun: _Sun,
        behind_photo: bool,
    ) -> None:
        rng = self.rng
        cutout = variety.cutouts[int(rng.integers(len(variety.cutouts)))]
        squeeze = rng.normal((-variety.elongation, variety.elongation), 0.06)
        stretch = size / np.sqrt(cutout[..., 0].size) * np.exp(squeeze)
        width, height = np.maximum(6, cutout.shape[1::-1] * stretch).astype(int).tolist()
        sprite = cv2.copyMakeBorder(
            resize(cutout, (width, height)), 1, 1, 1, 1, cv2.BORDER_REPLICATE
        )
        sharpness = max(1, 2 * stretch.mean())
        sprite[..., 3] = as_pixels((sprite[..., 3] - 127.5) * sharpness + 127.5)
        if variety.color is not None:
            sprite[..., :3] = recolored(sprite[..., :3], sprite[..., 3], variety.color, rng)
        angle = rng.uniform(0, 360)
        if not (placement := canvas.placed(sprite, center, angle)):
            return
        region, turned = placement
        coverage = turned[..., 3]
        if behind_photo and rng.random() < 0.6:
            coverage = cv2.subtract(coverage, near_leaves(canvas.rgb[region], coverage, rng))
        else:
            canvas.shade(sprite, center + sun.fall, angle, sun.darkness)
        canvas.cover(region, relit(turned[..., :3], rng), coverage)
        canvas.add_fruit(region, coverage, int(sprite[..., 3].sum()) / 255)

    def _clutter(self) -> Canvas:
        rng = self.rng
        canvas = (
            self._photo(self._log_uniform(0.8, 2))
            if rng.random() < 0.3
            else Canvas(self.clutter.backdrop(SIDE, rng))
        )
        for _ in range(rng.integers(0, 14)):
            canvas.lay(
                self.clutter.thing(self._log_uniform(20, 300), rng),
                rng.uniform(0, SIDE, 2),
                rng.normal(0, 40),
            )
        return canvas

    def _log_uniform(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def _direction(self) -> NDArray:
        angle = self.rng.uniform(0, 2 * np.pi)
        return np.array([np.cos(angle), np.sin(angle)])
