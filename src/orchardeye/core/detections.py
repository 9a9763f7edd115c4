"""What a detector finds in one image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

GENERIC_LABEL = "fruit"
"""What a generalist calls its one class, until a crop gives it a name."""


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays, one row for each object. Indexing by a mask or by rows filters them all."""

    boxes: NDArray
    """`(N, 4)` floats in the original image's pixels; see `core.boxes`."""
    scores: NDArray
    """`(N,)` floats from 0 to 1."""
    classes: NDArray
    """`(N,)` indices into `names`."""
    names: tuple[str, ...]
    masks: NDArray | None = None
    """`(N, S, S)` uint8, each over its own box; see `core.masks`."""

    def __post_init__(self) -> None:
        count = len(self.boxes)
        shapes = (self.boxes.shape, self.scores.shape, self.classes.shape)
        if shapes != ((count, 4), (count,), (count,)):
            raise ValueError(f"boxes, scores and classes must be (N, 4), (N,), (N,), not {shapes}")
        if self.masks is not None and (self.masks.ndim != 3 or len(self.masks) != count):
            raise ValueError(f"masks must be ({count}, S, S), not {self.masks.shape}")

    @classmethod
    def empty(cls, names: tuple[str, ...]) -> Self:
        return cls(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int), names)

    @staticmethod
    def joined(parts: Sequence[Detections]) -> Detections:
        """The rows of several results of one detector."""
        masks = [part.masks for part in parts if part.masks is not None]
        return Detections(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.classes for part in parts]),
            parts[0].names,
            np.concatenate(masks) if masks else None,
        )

    @property
    def labels(self) -> list[str]:
        return [self.names[index] for index in self.classes.tolist()]

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: NDArray | slice) -> Self:
        return replace(
            self,
            boxes=self.boxes[rows],
            scores=self.scores[rows],
            classes=self.classes[rows],
            masks=None if self.masks is None else self.masks[rows],
        )


def named_for(crop: str, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(crop if name == GENERIC_LABEL else name for name in names)
