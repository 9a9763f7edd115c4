"""What is settled before a run starts, whatever it trains. Nothing here needs torch."""

import math
import os
import time
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.writing import require_vacant
from orchardeye.training.schedule import CHECKPOINT, Schedule


class Request(BaseModel, frozen=True):
    """What `train` was given: enough to resume it, and for `export` to find the same images."""

    paths: tuple[str, ...] = ()
    """Relative to the model's folder."""
    seed: int = 0
    epochs: float | None = None
    minutes: float | None = None

    def schedule(self, recipe: Any, images: int, deadline: float) -> Schedule:
        """With neither limit, the run takes the recipe's epochs."""
        epochs = self.epochs or (math.inf if self.minutes else recipe.epochs)
        return Schedule(
            steps=epochs * images / recipe.batch,
            seconds=60 * (self.minutes or math.inf),
            deadline=deadline,
            optimizer=recipe.optimizer,
            learning_rate=recipe.learning_rate,
            weight_decay=recipe.weight_decay,
            seed=self.seed,
        )

    def sources(self, folder: Path) -> list[Path]:
        """The data sets that trained the model in `folder`."""
        paths = [(folder / path).resolve() for path in self.paths]
        if not paths or not all(path.exists() for path in paths):
            raise OrchardeyeError(
                f"{folder}: cannot find the images that trained it; name them with --data"
            )
        return paths


def relative_paths(sources: Iterable[object], folder: Path) -> tuple[str, ...]:
    """Those of `sources` that are paths, as seen from a model's folder."""
    return tuple(
        os.path.relpath(Path(source).resolve(), folder.resolve())
        for source in sources
        if isinstance(source, str | Path)
    )


def deadline_in(minutes: float | None) -> float:
    return time.time() + 60 * minutes if minutes else math.inf


def require_new_run(folder: Path) -> None:
    if (folder / CHECKPOINT).exists():
        raise OrchardeyeError(
            f"{folder}: holds an unfinished run; add --resume or choose a new folder"
        )
    require_vacant(folder)


def require_same_classes(folder: Path, earlier: Sequence[str], names: Sequence[str]) -> None:
    if earlier != names:
        raise OrchardeyeError(f"{folder}: was started on the classes {earlier}, not {names}")


def find_recipe(name: str | Path, collection: str, others: str = "") -> Path:
    """The file of a recipe in `configs/<collection>`, or the user's own file."""
    folder = Path(str(files("orchardeye.configs"))) / collection
    shipped = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    path = shipped.get(str(name).lower().replace("_", "-"), Path(name))
    if not path.is_file():
        raise OrchardeyeError(
            f"{name}: no such recipe or file; the recipes are {', '.join(shipped)}{others}"
        )
    return path
