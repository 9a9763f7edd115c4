"""The training and validation images, decoded once and held in memory."""

import logging
import math
import statistics
import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.duplicates import THUMBNAIL, similar_thumbnails
from orchardeye.annotations.problems import listed
from orchardeye.annotations.splitting import deal
from orchardeye.classify.copies import warn_of_leaks
from orchardeye.classify.description import Description
from orchardeye.classify.image_sets import classes_of, groups_by, only_rows
from orchardeye.classify.pixels import on_all_cores, square
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import read_header, resize
from orchardeye.core.progress import Progress

log = logging.getLogger(__name__)

MAX_BYTES = 3 << 30
MIN_SIDE = 32
VALIDATION_SHARE, VALIDATION_IMAGES = 0.12, 1500


@dataclass(frozen=True)
class Stock:
    pixels: NDArray
    classes: NDArray
    train: NDArray
    """Rows that take the classes in turn, so that any first part of them is a fair sample."""
    val: NDArray
    """Rows in random order."""
    side: int
    """The network's, which may be larger than that of `pixels`."""

    def squares(self, rows: NDArray) -> NDArray:
        return np.stack([resize(self.pixels[row], (self.side, self.side)) for row in rows])


def usual_side(dataset: Dataset) -> int:
    """The side of a square as large as the median image."""
    areas = []
    for sample in dataset.samples[:: len(dataset) // 50 + 1]:
        with suppress(OrchardeyeError):
            areas.append(math.prod(read_header(sample.path).size))
    return round(statistics.median(areas or [0]) ** 0.5)


def read_stock(dataset: Dataset, about: Description, stop: float, progress: Progress) -> Stock:
    """Read until the time `stop`. A set without a validation split gets one."""
    rng = np.random.default_rng(about.request.seed)
    pixels, dataset = _read(
        only_rows(dataset, rng.permutation(len(dataset))), about, stop, progress
    )
    classes = classes_of(dataset.samples)
    copies = similar_thumbnails([resize(image, THUMBNAIL) for image in pixels])
    held = np.array([sample.split == "val" for sample in dataset.samples], bool)
    if lacking := sorted(set(range(len(about.names))) - set(classes[~held].tolist())):
        names = listed([about.names[number] for number in lacking])
        raise OrchardeyeError(f"no training image of {names} could be read in time, or at all")
    if held.any():
        warn_of_leaks(dataset.samples, copies, "val")
    else:
        held = _hold_out(dataset, classes, copies, about)
    train = np.flatnonzero(~held)
    return Stock(pixels, classes, train[_in_turn(classes[train])], np.flatnonzero(held), about.side)


def _read(
    dataset: Dataset, about: Description, stop: float, progress: Progress
) -> tuple[NDArray, Dataset]:
    wanted = min(about.side, max(MIN_SIDE, usual_side(dataset)))
    side = min(wanted, math.isqrt(MAX_BYTES // (3 * len(dataset))))
    if side < MIN_SIDE:
        limit = MAX_BYTES // (3 * MIN_SIDE**2)
        raise OrchardeyeError(f"{len(dataset)} images are more than the limit of {limit}")
    if side < wanted:
        log.warning("To fit in memory, the images are held at %d px, not %d.", side, wanted)
    pixels = np.empty((len(dataset), side, side, 3), np.uint8)
    rows: list[int] = []
    damaged = []
    results = on_all_cores(lambda s: square(s.path, side, about.recipe.canvas), dataset.samples)
    for row, result in enumerate(results):
        if isinstance(result, OrchardeyeError):
            damaged.append(result)
        else:
            pixels[len(rows)] = result
            rows.append(row)
        progress("Reading images", row + 1, len(dataset))
        if time.time() > stop:
            log.warning("The time allows reading only %d of %d images.", row + 1, len(dataset))
            break
    if damaged:
        log.warning("Left out (%d):\n  %s", len(damaged), listed(damaged, 20, "\n  "))
    return pixels[: len(rows)], only_rows(dataset, rows)


def _hold_out(
    dataset: Dataset, classes: NDArray, copies: list[list[int]], about: Description
) -> NDArray:
    share = min(VALIDATION_SHARE, VALIDATION_IMAGES / len(dataset))
    request = about.request
    held = deal(dataset, (1 - share, share), request.seed, groups_by(request.group), copies) == 1
    held &= np.isin(classes, classes[~held])  # A rare class needs its images for learning.
    if not held.any():
        raise OrchardeyeError("there are too few images or groups to spare any for validation")
    log.info("There is no validation split: %d training images become one.", held.sum())
    return held


def _in_turn(classes: NDArray) -> NDArray:
    order = np.argsort(classes, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return order[np.argsort(turns, kind="stable")]
