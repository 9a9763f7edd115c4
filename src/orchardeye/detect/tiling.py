"""Finds small fruit in large photos, by looking at overlapping tiles."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes
from orchardeye.core.detections import Detections
from orchardeye.core.images import ImageLike, Picture, Size, resize
from orchardeye.detect.detector import Detector
from orchardeye.detect.outputs import suppress_overlaps

TILE = 720
"""As many pixels as the shipped model takes without shrinking them."""
OVERLAP = 128
LEVEL_STEP = 3
SEAM_PX = 3


class Tiled:
    """A detector that also looks at tiles, at full size and at each third of the size before.

    A box that touches a seam is dropped, never merged: a fruit smaller than the overlap is whole in
    the next tile, and a larger one is whole at the next level. So touching fruit stay apart.
    """

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.names, self.min_score = detector.names, detector.min_score

    def __call__(self, image: ImageLike, min_score: float | None = None) -> Detections:
        picture = Picture.of(image)

        def search(job: tuple[Picture, NDArray]) -> Detections:
            level, tile = job
            found = _owned(self._detector(cut(level, tile), min_score), tile, level.size)
            if level is not picture:  # Small things are the finer level's business.
                found = found[boxes.sizes(found.boxes).max(axis=1) >= OVERLAP / LEVEL_STEP / 2]
            return replace(found, boxes=boxes.scaled(found.boxes, level.size, picture.size))

        jobs = [(level, tile) for level in _levels(picture) for tile in _tiles(level.size)]
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            return suppress_overlaps(Detections.joined(list(pool.map(search, jobs))))


def _levels(level: Picture) -> Iterator[Picture]:
    yield level
    while max(level.size) > TILE:
        width, height = (math.ceil(side / LEVEL_STEP) for side in level.size)
        level = Picture(resize(level.rgb, (width, height)), level.origin, level.ir)
        yield level


def _tiles(size: Size) -> list[NDArray]:
    starts = [
        np.linspace(0, max(0, side - TILE), max(1, math.ceil((side - OVERLAP) / (TILE - OVERLAP))))
        for side in size
    ]
    corners = np.array(list(product(*starts))).round().astype(int)
    return list(boxes.clipped(np.hstack([corners, corners + TILE]), size))


def cut(picture: Picture, tile: NDArray) -> Picture:
    ir = picture.ir
    if ir is not None:
        left, top, right, bottom = (
            boxes.scaled(tile, picture.size, ir.shape[1::-1]).round().astype(int)
        )
        ir = ir[top:bottom, left:right]
    return Picture(picture.rgb[tile[1] : tile[3], tile[0] : tile[2]], picture.origin, ir)


def _owned(found: Detections, tile: NDArray, size: Size) -> Detections:
    """The boxes that keep clear of the tile's seams, in the whole picture's pixels."""
    moved = found.boxes + np.tile(tile[:2], 2)
    # The part of a cut fruit that shows beside a leaf need not touch the seam, but lies near it.
    near = abs(np.tile(boxes.centers(moved), 2) - tile) < OVERLAP / 4
    severed = (abs(moved - tile) < SEAM_PX) | near
    return replace(found, boxes=moved)[~(severed & (tile != (0, 0, *size))).any(axis=1)]
