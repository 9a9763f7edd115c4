"""The one in-memory form of annotated images, whatever format they came from."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations import outlines
from orchardeye.annotations.outlines import Outline
from orchardeye.core import masks
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture, Size, read_raw
from orchardeye.core.reading import read_bytes, read_json

SPLITS = ("train", "val", "test")


@dataclass(frozen=True, slots=True)
class Source:
    """The annotation file that describes an image, and what it states before any repair."""

    file: Path
    size: Size = (0, 0)
    embeds_image: bool = False
    image_id: int | str | None = None
    categories: Mapping[int, str] | None = None
    """A COCO file's class names by id."""
    attributes: Mapping[str, Any] | None = None
    """A COCO image's other fields."""


@dataclass(eq=False, slots=True)
class Sample:
    """An image and its objects, as parallel columns in the pixels of the upright image."""

    path: Path
    size: Size
    boxes: NDArray = field(default_factory=lambda: np.zeros((0, 4)))
    classes: NDArray = field(default_factory=lambda: np.zeros(0, int))
    """Indices into the data set's `names`."""
    crowd: NDArray = field(default_factory=lambda: np.zeros(0, bool))
    """Regions of many objects, in which detections are neither right nor wrong."""
    split: str | None = None
    outlines: Sequence[Outline | None] = ()
    attributes: Sequence[Mapping[str, Any]] = ()
    """Each object's other fields, such as `difficult`."""
    scores: NDArray | None = None
    """Present where a model made the labels."""
    stated_areas: NDArray | None = None
    """A COCO file's `area` fields, NaN where it has none."""
    unclipped: NDArray | None = None
    """A COCO file's boxes where some pass the image's edge; pycocotools scores them so."""
    ir_path: Path | None = None
    source: Source | None = None

    def __post_init__(self) -> None:
        count = len(self.boxes)
        self.crowd = self.crowd if len(self.crowd) else np.zeros(count, bool)
        self.outlines = self.outlines or [None] * count
        self.attributes = self.attributes or [{}] * count
        columns = (self.classes, self.crowd, self.outlines, self.attributes)
        if self.boxes.shape != (count, 4) or any(len(column) != count for column in columns):
            raise ValueError(f"{self.path}: boxes must be (N, 4), and every other column N long")

    @classmethod
    def from_detections(cls, path: Path, size: Size, detections: Detections) -> Self:
        """A model's detections as labels, with polygons if it makes masks."""
        grids = () if detections.masks is None else detections.masks
        polygons = [
            [part.clip(0, size).round(2) for part in masks.to_polygons(grid, box)] or None
            for grid, box in zip(grids, detections.boxes, strict=False)
        ]
        boxes = detections.boxes.astype(float)
        return cls(path, size, boxes, detections.classes, outlines=polygons)

    @property
    def outlined(self) -> NDArray:
        return np.array([outline is not None for outline in self.outlines], bool)

    @property
    def difficult(self) -> NDArray:
        return np.array([bool(fields.get("difficult")) for fields in self.attributes], bool)

    @property
    def areas(self) -> NDArray:
        """Each object's area: as its file states, else its outline's, else its box's."""
        if self.stated_areas is not None and not np.isnan(self.stated_areas).any():
            return self.stated_areas
        areas = (self.boxes[:, 2] - self.boxes[:, 0]) * (self.boxes[:, 3] - self.boxes[:, 1])
        for row, outline in enumerate(self.outlines):
            if outline is not None:
                areas[row] = outlines.area(outline)
        if self.stated_areas is None:
            return areas
        return np.where(np.isnan(self.stated_areas), areas, self.stated_areas)

    def masks(self) -> NDArray:
        """`(N, 64, 64)` masks as in `core.masks`; empty for objects that are not `outlined`."""
        grids = np.zeros((len(self.boxes), masks.GRID, masks.GRID), np.uint8)
        for row, outline in enumerate(self.outlines):
            if outline is not None:
                grids[row] = outlines.to_grid(outline, self.boxes[row])
        return grids

    def select(self, keep: NDArray) -> Self:
        """The same image with only the objects where `keep` is true."""
        rows = np.flatnonzero(keep).tolist()
        return replace(
            self,
            boxes=self.boxes[keep],
            classes=self.classes[keep],
            crowd=self.crowd[keep],
            outlines=[self.outlines[row] for row in rows],
            attributes=[self.attributes[row] for row in rows],
            scores=None if self.scores is None else self.scores[keep],
            stated_areas=None if self.stated_areas is None else self.stated_areas[keep],
            unclipped=None if self.unclipped is None else self.unclipped[keep],
        )

    @property
    def is_embedded(self) -> bool:
        """Whether the image exists only inside its LabelMe file."""
        return self.source is not None and self.source.embeds_image

    def image_bytes(self) -> bytes:
        if self.source is None or not self.source.embeds_image:
            return read_bytes(self.path)
        try:
            return base64.b64decode(read_json(self.source.file)["imageData"])
        except (ValueError, TypeError) as error:
            raise OrchardeyeError(f"{self.source.file}: imageData is not base64") from error

    def picture(self) -> Picture:
        ir = None if self.ir_path is None else read_raw(self.ir_path)
        return Picture(self.image_bytes(), self.path, ir)


@dataclass(frozen=True, eq=False)
class Dataset:
    names: tuple[str, ...]
    samples: Sequence[Sample]
    category_ids: tuple[int, ...] | None = None
    """The id that each of `names` has in COCO files; without them, ids count from 1."""
    format: str | None = None
    """The format that it was read from."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """A COCO file's other fields, such as `licenses`."""
    class_attributes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By class name, a COCO category's other fields, such as `supercategory`."""

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def splits(self) -> tuple[str, ...]:
        present = {sample.split for sample in self.samples}
        return tuple(split for split in SPLITS if split in present)

    @property
    def categories(self) -> dict[int, str]:
        """The class names by COCO id."""
        ids = self.category_ids or range(1, len(self.names) + 1)
        return dict(zip(ids, self.names, strict=True))

    def subset(self, split: str | None) -> Self:
        """One split's images, which may be none; `None` gives those that are in no split."""
        return replace(self, samples=[sample for sample in self.samples if sample.split == split])
