"""Which classifier to train, and how."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from orchardeye.core.reading import read_yaml, validated
from orchardeye.training.runs import find_recipe
from orchardeye.training.schedule import Optimizer

DEFAULT_RECIPE = "default"

type Share = Annotated[float, Field(ge=0, lt=1)]
type Side = Annotated[int, Field(ge=32, le=512)]


class Recipe(BaseModel, extra="forbid", frozen=True):
    network: Literal["timm", "two-conv", "seven-conv", "residual", "plain-cnn", "flat-vit"] = "timm"
    backbone: str | None = None
    """A timm model's name."""
    blocks: PositiveInt | None = None
    """Keep only this many of a Vision Transformer's blocks."""
    frozen: Share = 0
    """The share of the backbone's layers, from the input on, that stay as they are."""
    per_attribute: bool = False
    """A network for each attribute, such as fruit and quality, in place of one for all classes."""
    side: Side | None = None
    """Of the square input; left out, it follows the images."""
    canvas: bool = False
    """Fit images on a black square, in place of stretching them."""
    dropout: Share = 0
    smoothing: Share = 0
    augmentation: Annotated[float, Field(ge=0, le=3)] = 1
    adversarial: Annotated[float, Field(ge=0, le=64)] = 0
    """Attack half of each batch by FGSM of this strength, in levels of 255."""
    epochs: PositiveInt = 20
    patience: PositiveInt | None = None
    """Stop after this many validations without a gain, and keep the best."""
    batch: Annotated[int, Field(ge=2, le=1024)] = 32
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0
    warm_up: Annotated[float, Field(gt=0, lt=1)] = 0.03
    clip_value: PositiveFloat | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (self.network == "timm") != (self.backbone is not None):
            raise ValueError("give either a backbone or another network than timm")
        if self.network != "timm" and (self.frozen or self.blocks):
            raise ValueError("frozen and blocks apply to a timm backbone only")
        return self


def load_recipe(name: str | Path | Recipe) -> Recipe:
    """A shipped recipe by name, or a YAML file."""
    if isinstance(name, Recipe):
        return name
    path = find_recipe(name, "classifiers")
    return validated(Recipe, read_yaml(path) or {}, path)
