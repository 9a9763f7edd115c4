"""Which network to train, and how."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import read_yaml, validated

DEFAULT_RECIPE = "yolo"


class Recipe(BaseModel, extra="forbid", frozen=True):
    family: Literal["yolo"]
    backbone: str | None = None
    """A timm model's name."""
    start: str | None = None
    """A model whose weights training starts from, in place of the backbone's."""
    masks: bool = False
    epochs: PositiveInt = 60
    batch: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0.02
    crop: Annotated[int, Field(ge=64, le=2048, multiple_of=32)] = 320
    """The side of the squares that training cuts from the scaled images."""
    scale_jitter: tuple[PositiveFloat, PositiveFloat] = (0.6, 1.5)
    input_pixels: PositiveInt | None = None
    """How many pixels an image is scaled to; left out, it follows the size of the fruit."""


def load_recipe(name: str | Path) -> Recipe:
    """A recipe from a YAML file, or a shipped one by name."""
    folder = Path(str(files("orchardeye.configs"))) / "recipes"
    shipped = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    path = shipped.get(str(name).lower(), Path(name))
    if not path.is_file():
        raise OrchardeyeError(
            f"{name}: no such recipe; give a YAML file or one of {', '.join(shipped)}"
        )
    return validated(Recipe, read_yaml(path), path)
