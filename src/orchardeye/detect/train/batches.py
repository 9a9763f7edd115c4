"""Training batches: squares cut from randomly scaled images, the same for every family."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Sample
from orchardeye.core import boxes, masks
from orchardeye.core.images import resize
from orchardeye.detect.description import Description
from orchardeye.detect.network_detector import PADDING, channels
from orchardeye.detect.train.disturbance import disturbed
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.photometry import vary_light

CACHE_BYTES = 2 << 30
MIN_VISIBLE = 0.25
MIN_SIDE = 3
MIN_PIECE = 32
AIM_AT_FRUIT = 0.6


class Batches:
    """`batches[key]` depends on the seed and the key alone, so a resumed run sees the same data."""

    def __init__(self, samples: Sequence[Sample], description: Description, seed: int) -> None:
        self._samples, self._description, self._seed = samples, description, seed
        self._cache: dict[Path, Example] = {}
        self._cached_bytes = 0

    def __getitem__(self, key: int) -> list[Example]:
        rng = np.random.default_rng([self._seed, key])
        return [self._square(rng) for _ in range(self._description.recipe.batch)]

    def _square(self, rng: np.random.Generator) -> Example:
        side = self._description.recipe.crop
        pixels = np.full(
            (side, side, 4 if self._description.recipe.infrared else 3), PADDING[0], np.uint8
        )
        pieces = []
        for left, top, piece in self._cover(0, 0, side, side, rng):
            height, width = piece.pixels.shape[:2]
            pixels[top : top + height, left : left + width] = piece.pixels
            piece.boxes += (left, top, left, top)
            pieces.append(piece)
        columns = zip(*((p.boxes, p.classes, p.masks, p.outlined) for p in pieces), strict=True)
        square = disturbed(Example(pixels, *map(np.concatenate, columns)), rng)
        keep_color = len(self._description.names) > 1
        square.pixels[..., :3] = vary_light(square.pixels[..., :3], rng, keep_color)
        return _mirrored(square) if rng.random() < 0.5 else square

    def _cover(
        self, left: int, top: int, width: int, height: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, int, Example]]:
        """Pieces that fill a rectangle: where one image is too small, others go beside it."""
        if min(width, height) < MIN_PIECE:
            return
        sample = self._samples[int(rng.integers(len(self._samples)))]
        source, size = self._source(sample), sample.size
        jitter = np.exp(rng.uniform(*np.log(self._description.recipe.scale_jitter)))
        scale = self._description.scaling.factor(size) * size[0] / source.pixels.shape[1] * jitter
        piece = _cut(source, scale * np.exp(rng.normal(0, 0.06, 2)), (width, height), rng)
        used_height, used_width = piece.pixels.shape[:2]
        yield left, top, piece
        yield from self._cover(left + used_width, top, width - used_width, height, rng)
        yield from self._cover(left, top + used_height, used_width, height - used_height, rng)

    def _source(self, sample: Sample) -> Example:
        """A whole image, at no more resolution than training will use."""
        if sample.path in self._cache:
            return self._cache[sample.path]
        about = self._description
        factor = min(1, about.scaling.factor(sample.size) * about.recipe.scale_jitter[1])
        size = max(1, round(sample.size[0] * factor)), max(1, round(sample.size[1] * factor))
        single = ~sample.crowd
        outlines = sample.masks() if about.recipe.masks else np.zeros((len(single), 1, 1), np.uint8)
        source = Example(
            channels(sample.picture(), size, about.recipe.infrared is not None),
            boxes.scaled(sample.boxes[single], sample.size, size),
            sample.classes[single],
            outlines[single],
            sample.outlined[single] & about.recipe.masks,
        )
        if self._cached_bytes < CACHE_BYTES:
            self._cache[sample.path] = source
            self._cached_bytes += source.pixels.nbytes + source.masks.nbytes
        return source


def _cut(
    source: Example, scale: NDArray, room: tuple[int, int], rng: np.random.Generator
) -> Example:
    """A random part of the image that, once scaled, fills as much of `room` as it can."""
    whole = np.array(source.pixels.shape[1::-1])
    size = np.minimum(room, np.ceil(whole * scale)).astype(int)
    extent = np.round(size / scale).clip(1, whole).astype(int)
    corner = rng.uniform(0, whole - extent)
    if len(source.boxes) and rng.random() < AIM_AT_FRUIT:
        corner = boxes.centers(rng.choice(source.boxes)) - rng.uniform(0.2, 0.8, 2) * extent
    left, top = corner = np.round(corner).clip(0, whole - extent).astype(int)
    width, height = size.tolist()
    pixels = resize(source.pixels[top : top + extent[1], left : left + extent[0]], (width, height))

    moved = boxes.scaled(source.boxes - np.tile(corner, 2), tuple(extent), (width, height))
    inside = boxes.clipped(moved, (width, height))
    kept = boxes.areas(inside) >= MIN_VISIBLE * boxes.areas(moved)
    kept &= boxes.sizes(inside).min(axis=1) >= MIN_SIDE
    moved, inside, outlines, outlined = (
        x[kept] for x in (moved, inside, source.masks, source.outlined)
    )
    for row in np.flatnonzero(outlined & (moved != inside).any(axis=1)):
        outlines[row] = masks.moved(outlines[row], moved[row], inside[row])
    return Example(pixels, inside, source.classes[kept], outlines, outlined)


def _mirrored(example: Example) -> Example:
    width = example.pixels.shape[1]
    return Example(
        np.ascontiguousarray(example.pixels[:, ::-1]),
        example.boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0),
        example.classes,
        np.ascontiguousarray(example.masks[:, :, ::-1]),
        example.outlined,
    )
