"""What every detector offers."""

from typing import Protocol

from orchardeye.core.detections import Detections
from orchardeye.core.images import ImageLike

EVAL_MIN_SCORE = 0.005
"""Low enough that average precision sees the whole curve."""


class Detector(Protocol):
    """Finds objects in one image. Several threads may call it at once."""

    names: tuple[str, ...]
    min_score: float
    """The threshold used when a call gives none."""

    def __call__(self, image: ImageLike, min_score: float | None = None) -> Detections:
        """The objects in the image, best first, with masks if the model makes them."""
