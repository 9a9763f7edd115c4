"""What a detector's `model.json` says."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, PositiveFloat

from orchardeye.core.images import Size
from orchardeye.detect.recipe import Recipe
from orchardeye.training import runs

DETECTOR_ONNX = "detector.onnx"
OUTLINER_ONNX = "outliner.onnx"
STRIDE = 32

type Side = Annotated[int, Field(ge=STRIDE, le=4096)]


class Scaling(BaseModel, frozen=True):
    """How an image is scaled for the network, keeping its proportions."""

    pixels: Annotated[int, Field(ge=STRIDE**2, le=4096**2)] = 960 * 540
    max_zoom: Annotated[float, Field(gt=0, le=8)] = 1.25
    canvas: tuple[Side, Side] | None = None
    """A fixed input size, which the image is fitted into; it replaces the other two."""

    def factor(self, size: Size) -> float:
        if self.canvas:
            return min(self.canvas[0] / size[0], self.canvas[1] / size[1])
        return min(self.max_zoom, (self.pixels / (size[0] * size[1])) ** 0.5)

    def apply(self, size: Size) -> Size:
        factor = self.factor(size)
        return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))

    def padded(self, scaled: Size) -> Size:
        return self.canvas or (scaled[0] + -scaled[0] % STRIDE, scaled[1] + -scaled[1] % STRIDE)


class Priors(BaseModel, frozen=True):
    """What the training set's objects are like, for families with anchors or caps."""

    sides: tuple[PositiveFloat, PositiveFloat] = (16, 128)
    """The smallest and largest usual object, in the network's pixels."""
    aspects: tuple[PositiveFloat, ...] = (1.0,)
    """Usual ratios of height to width."""
    max_detections: Annotated[int, Field(ge=1, le=20_000)] = 300


class Request(runs.Request, frozen=True):
    label: str | None = None


class Description(BaseModel, frozen=True):
    task: Literal["detect"] = "detect"
    names: Annotated[tuple[str, ...], Field(min_length=1)]
    recipe: Recipe
    scaling: Scaling = Scaling()
    tiled: bool = False
    """Whether it learnt from large photos at full size, and so must see them in tiles."""
    priors: Priors = Priors()
    min_score: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The threshold with the best F1 on the validation images."""
    layers: dict[str, JsonValue] | None = None
    """For the `ultralytics` family, its table of layers."""
    request: Request = Request()
