"""Detections that keep the exact outlines of the file that they came from."""

from dataclasses import dataclass, replace
from typing import Self

from numpy.typing import NDArray

from orchardeye.annotations.outlines import Outline, Rle, from_grid, rectangle, to_rle
from orchardeye.core.detections import Detections
from orchardeye.core.images import Size


@dataclass(frozen=True, eq=False)
class TracedDetections(Detections):
    outlines: NDArray | None = None
    """`(N,)` objects: an `Outline`, or `None` for a plain box."""

    def __getitem__(self, rows: NDArray | slice) -> Self:
        chosen = super().__getitem__(rows)
        return chosen if self.outlines is None else replace(chosen, outlines=self.outlines[rows])


def has_masks(detections: Detections) -> bool:
    traced = isinstance(detections, TracedDetections) and detections.outlines is not None
    return traced or detections.masks is not None


def rles_of(detections: Detections, size: Size) -> list[Rle]:
    """Each detection's pixels. One without an outline fills its box, as in pycocotools."""
    outlines: list[Outline | None] = [None] * len(detections)
    if isinstance(detections, TracedDetections) and detections.outlines is not None:
        outlines = detections.outlines.tolist()
    elif detections.masks is not None:
        pairs = zip(detections.masks, detections.boxes, strict=True)
        return [from_grid(mask, box, size) for mask, box in pairs]
    return [
        to_rle(outline or [rectangle(box.clip(-1, max(size) + 1))], size)
        for outline, box in zip(outlines, detections.boxes, strict=True)
    ]
