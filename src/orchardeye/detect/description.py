"""What a detector's `model.json` says."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from orchardeye.core.images import Size
from orchardeye.detect.recipe import Recipe

DETECTOR_ONNX = "detector.onnx"
OUTLINER_ONNX = "outliner.onnx"


class Scaling(BaseModel, frozen=True):
    """How an image is scaled for the network, keeping its proportions."""

    pixels: Annotated[int, Field(ge=32 * 32, le=4096 * 4096)] = 960 * 540
    max_zoom: Annotated[float, Field(gt=0, le=8)] = 1.25

    def factor(self, size: Size) -> float:
        return min(self.max_zoom, (self.pixels / (size[0] * size[1])) ** 0.5)

    def apply(self, size: Size) -> Size:
        factor = self.factor(size)
        return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


class Description(BaseModel, frozen=True):
    task: Literal["detect"] = "detect"
    names: Annotated[tuple[str, ...], Field(min_length=1)]
    recipe: Recipe
    scaling: Scaling = Scaling()
    min_score: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The threshold with the best F1 on the validation images."""
