"""Fitting labels to their image: its true size, its EXIF rotation and its edges."""

import io
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from hotcoco import mask as rle_tools
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Sample
from orchardeye.annotations.outlines import Outline
from orchardeye.annotations.problems import Problems
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Header, Size, read_header

_ROUNDING_PX = 0.01
"""A box that passes the edge by less is clipped without a word: six decimals can do that."""
_MIRRORED_AXES = {5: [], 6: [0], 7: [0, 1], 8: [1]}
"""The EXIF orientations that swap x and y, and the axes that each then mirrors."""


def header_of(sample: Sample) -> Header:
    source = io.BytesIO(sample.image_bytes()) if sample.is_embedded else sample.path
    return read_header(source, sample.path)


def in_image_frame(sample: Sample, header: Header, problems: Problems) -> Sample:
    """Carry labels from the size that their file states into the upright image's pixels."""
    stated, where = sample.size, sample.source.file if sample.source else sample.path
    if stated == header.size:
        return sample
    sizes = f"states {_text(stated)} for {sample.path.name}, which is {_text(header.size)}"
    if not all(stated) or not len(sample.boxes):
        return replace(sample, size=header.size)
    if stated != header.stored_size and _same_shape(stated, header.size):
        problems.add("labels scaled to a resized image", where, sizes)
        return _moved(sample, header.size, None)
    if _same_shape(stated, header.stored_size):
        problems.add("labels turned with the image's EXIF rotation", where, sizes)
        return _moved(sample, header.size, _MIRRORED_AXES[header.orientation])
    raise OrchardeyeError(f"{where}: {sizes}; the image was cropped or turned after labelling")


def _text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


def _same_shape(first: Size, second: Size) -> bool:
    """Whether one is the other resized, give or take a pixel of rounding."""
    (width, height), (large_width, large_height) = sorted([first, second])
    return abs(width * large_height - height * large_width) <= max(large_width, large_height)


def _moved(sample: Sample, size: Size, mirrored: list[int] | None) -> Sample:
    """Scale to `size`, after swapping and mirroring the axes unless `mirrored` is `None`."""

    def move(points: NDArray) -> NDArray:
        shares = points / sample.size
        if mirrored is not None:
            shares = shares[..., ::-1]
            shares[..., mirrored] = 1 - shares[..., mirrored]
        return (shares * size).round(9)

    def move_outline(outline: Outline | None) -> Outline | None:
        if not isinstance(outline, dict):
            return outline and [move(polygon) for polygon in outline]
        pixels = rle_tools.decode(outline)
        if mirrored is not None:
            pixels = np.flip(pixels.T, tuple(1 - axis for axis in mirrored))
        resized = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return rle_tools.encode(np.asfortranarray(resized, np.uint8))

    growth = size[0] * size[1] / (sample.size[0] * sample.size[1])
    return replace(
        sample,
        size=size,
        boxes=np.sort(move(sample.boxes.reshape(-1, 2, 2)), axis=1).reshape(-1, 4),
        outlines=[move_outline(outline) for outline in sample.outlines],
        stated_areas=None if sample.stated_areas is None else sample.stated_areas * growth,
    )


def within_image(
    sample: Sample, place: Callable[[int], str], problems: Problems, as_coco: bool = False
) -> Sample:
    """Clip boxes to the image and drop those without area, naming each by its row's `place`."""
    given = sample.boxes
    boxes = np.minimum(np.maximum(given, 0), sample.size * 2)
    has_area = boxes[:, 2:] > boxes[:, :2]
    if has_area.all() and (boxes == given).all():
        return sample
    keep, excess = has_area.all(axis=1), np.abs(boxes - given).max(axis=1)
    for row in np.flatnonzero(~keep).tolist():
        problems.add("box dropped", place(row), "it has no area inside the image")
    for row in np.flatnonzero(keep & (excess > _ROUNDING_PX)).tolist():
        problems.add("box clipped", place(row), f"it passes the edge by {excess[row]:.2f} px")
    if as_coco:
        sample = replace(sample, boxes=boxes, unclipped=given)
    else:
        outlines = [
            [part.clip(0, sample.size) for part in outline]
            if isinstance(outline, list)
            else outline
            for outline in sample.outlines
        ]
        sample = replace(sample, boxes=boxes, outlines=outlines)
    return sample if keep.all() else sample.select(keep)
