"""Finding the same picture twice."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Sample

THUMBNAIL = (16, 16)
_MAX_DIFFERENCE = 6
"""In any cell of the thumbnails, of 255: above what saving again does, below a moved camera."""
_MIN_CONTRAST = 24
_RECENT = 4


def identical_files(samples: Sequence[Sample]) -> list[list[int]]:
    """Groups of samples whose images have the same bytes. Only files of equal length are read."""
    by_length = defaultdict(list)
    for index, sample in enumerate(samples):
        if sample.is_embedded or sample.path.is_file():
            length = len(sample.image_bytes()) if sample.is_embedded else sample.path.stat().st_size
            by_length[length].append(index)
    by_digest = defaultdict(list)
    for indices in by_length.values():
        for index in indices if len(indices) > 1 else ():
            by_digest[hashlib.sha256(samples[index].image_bytes()).digest()].append(index)
    return [group for group in by_digest.values() if len(group) > 1]


def similar_thumbnails(thumbnails: Sequence[NDArray | None]) -> list[list[int]]:
    """Groups of pictures that differ only as resizing or saving again would make them."""
    buckets: dict[tuple[int, bytes], list[int]] = defaultdict(list)
    groups: dict[int, list[int]] = {}
    for index, thumbnail in enumerate(thumbnails):
        if thumbnail is None:
            continue
        # Copies share the signs of their coarse waves, or nearly: one of three parts will agree.
        waves = cv2.dct(thumbnail[..., 1].astype(np.float32))[:8, :9].reshape(-1, 3).T > 0
        keys = [(part, signs.tobytes()) for part, signs in enumerate(waves)]
        # Plain pictures all look alike, so they have to be equal.
        limit = _MAX_DIFFERENCE if np.ptp(thumbnail[..., 1]) >= _MIN_CONTRAST else 0
        for other in (other for key in keys for other in buckets[key][-_RECENT:]):
            if cv2.norm(thumbnail, np.asarray(thumbnails[other]), cv2.NORM_INF) <= limit:
                groups.setdefault(other, [other]).append(index)
                break
        else:
            for key in keys:
                buckets[key].append(index)
    return list(groups.values())
