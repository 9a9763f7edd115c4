"""Near-duplicates, which flatter a score when they lie on both sides of a split."""

import logging
from collections.abc import Sequence

from orchardeye.annotations.dataset import Sample
from orchardeye.annotations.duplicates import THUMBNAIL, similar_thumbnails
from orchardeye.annotations.problems import listed
from orchardeye.classify.pixels import on_all_cores, square
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, tracked

log = logging.getLogger(__name__)


def find_copies(samples: Sequence[Sample], progress: Progress) -> list[list[int]]:
    """Groups of images that differ only as resizing or saving again would make them."""
    thumbnails = on_all_cores(lambda sample: square(sample.path, THUMBNAIL[0]), samples)
    pairs = zip(tracked(samples, "Looking for copies", progress), thumbnails, strict=True)
    return similar_thumbnails([None if isinstance(t, OrchardeyeError) else t for _, t in pairs])


def warn_of_leaks(samples: Sequence[Sample], copies: list[list[int]], split: str) -> int:
    """Name the images of `split` that have a copy in another, and return how many there are."""
    leaks = []
    for group in copies:
        if other := next((samples[row] for row in group if samples[row].split != split), None):
            inside = [samples[row] for row in group if samples[row].split == split]
            leaks += [f"{sample.path} and {other.path}" for sample in inside]
    if leaks:
        log.warning(
            "%d %s images have near-duplicates in another split, which flatters the score:\n  %s",
            len(leaks),
            split,
            listed(leaks, 3, "\n  "),
        )
    return len(leaks)
