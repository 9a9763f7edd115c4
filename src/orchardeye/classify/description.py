"""What a classifier's `model.json` says."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveFloat, model_validator

from orchardeye.classify.attributes import Attributes
from orchardeye.classify.recipe import Recipe, Side
from orchardeye.training import runs

CLASSIFIER_ONNX = "classifier.onnx"
"""Takes `(1, side, side, 3)` RGB uint8, and gives a logit for each class and then a distance."""


class Request(runs.Request, frozen=True):
    target: str | None = None
    only: str | None = None
    group: str | None = None


class Description(BaseModel, frozen=True):
    task: Literal["classify"] = "classify"
    names: Annotated[tuple[str, ...], Field(min_length=2)]
    attributes: Attributes = {}
    aliases: dict[str, str] = {}
    """Other names under which data sets file a class, such as `kaki` for `persimmon`."""
    recipe: Recipe
    side: Side
    temperature: PositiveFloat = 1
    """Divides the logits, so that a score is the chance of being right."""
    min_score: Annotated[float, Field(ge=0, le=1)] = 0.7
    max_distance: PositiveFloat | None = None
    """An image further than this from every class is unlike those that trained the model."""
    request: Request = Request()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if len({tuple(self.attributes.get(name, ())) for name in self.names}) > 1:
            raise ValueError("all classes must have the same attributes")
        return self

    @property
    def columns(self) -> dict[str, list[str]]:
        """For each attribute, its value in each class."""
        return {
            attribute: [self.attributes[name][attribute] for name in self.names]
            for attribute in self.attributes.get(self.names[0], ())
        }
