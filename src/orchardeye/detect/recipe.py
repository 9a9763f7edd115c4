"""Which network to train, and how."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from orchardeye.core.reading import read_yaml, validated
from orchardeye.training.runs import find_recipe
from orchardeye.training.schedule import Optimizer

DEFAULT_RECIPE = "yolo"
_ULTRALYTICS_NAME = re.compile(r"yolov?\d+[a-z]?(-[a-z0-9]+)*")


class Recipe(BaseModel, extra="forbid", frozen=True):
    family: Literal["yolo", "ultralytics", "faster-rcnn", "retinanet", "ssd", "patch-cnn"]
    backbone: str | None = None
    """A timm model's name; for `ultralytics`, a stock name, a `.yaml` or a `.pt` file."""
    start: str | None = None
    """A model whose weights training starts from, in place of the backbone's."""
    masks: bool = False
    infrared: Literal["early", "late"] | None = None
    epochs: PositiveInt = 60
    batch: Annotated[int, Field(ge=2, le=1024)] = 16
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0.02
    crop: Annotated[int, Field(ge=64, le=2048, multiple_of=32)] = 320
    """The side of the squares that training cuts from the scaled images."""
    scale_jitter: tuple[PositiveFloat, PositiveFloat] = (0.6, 1.4)
    input_pixels: Annotated[int, Field(ge=32 * 32, le=4096 * 4096)] | None = None
    """How many pixels an image is scaled to; left out, it follows the size of the fruit."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.masks and self.family not in ("yolo", "faster-rcnn"):
            raise ValueError("only the yolo and faster-rcnn families learn masks")
        if self.infrared and (self.family != "faster-rcnn" or self.masks):
            raise ValueError("only the faster-rcnn family, without masks, takes infrared")
        if (self.backbone is None) != (self.family == "patch-cnn"):
            raise ValueError("every family but patch-cnn needs a backbone")
        if self.scale_jitter[0] > self.scale_jitter[1]:
            raise ValueError("scale_jitter must give the smaller factor first")
        return self


def load_recipe(name: str | Path) -> Recipe:
    """A shipped recipe by name, a YAML file, or an Ultralytics YOLO by name or file."""
    key = str(name).lower().replace("_", "-")
    if _ULTRALYTICS_NAME.fullmatch(key):
        return load_recipe("ultralytics").model_copy(update={"backbone": key})
    path = find_recipe(name, "recipes", ", and Ultralytics' names such as yolo26n")
    content = None if path.suffix.lower() == ".pt" else read_yaml(path) or {}
    if content is None or (isinstance(content, dict) and "head" in content):
        return load_recipe("ultralytics").model_copy(update={"backbone": str(path)})
    return validated(Recipe, content, path)
