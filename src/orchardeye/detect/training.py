"""Trains a detector. Every mistake that can be seen beforehand is reported before work starts."""

import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.splitting import with_validation
from orchardeye.core.errors import OrchardeyeError, needs_extra
from orchardeye.core.model_folder import find_model, read_description
from orchardeye.core.progress import Progress, silent
from orchardeye.core.writing import require_vacant
from orchardeye.detect.description import Description
from orchardeye.detect.planning import choose_scaling, joined
from orchardeye.detect.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from orchardeye.training.schedule import CHECKPOINT, Schedule

log = logging.getLogger(__name__)

type Source = str | Path | Dataset


def train(
    datasets: Source | Sequence[Source],
    out: str | Path,
    model: str | Path | Recipe = DEFAULT_RECIPE,
    *,
    minutes: float | None = None,
    epochs: int | None = None,
    resume: bool = False,
    start: str | Path | None = None,
    label: str | None = None,
    seed: int = 0,
    processes: int | None = None,
    progress: Progress = silent,
) -> Description:
    """Train on one or more data sets and leave a model folder in `out`.

    The run takes `minutes` or `epochs`, whichever ends first; with neither, the recipe's epochs.
    `start` replaces the recipe's starting model, and `label` merges all classes into one.
    """
    deadline = time.time() + 60 * minutes if minutes else math.inf
    out = Path(out)
    resume = resume and out.is_dir() and any(out.iterdir())
    if resume:
        description = read_description(out, Description)
        if not (out / CHECKPOINT).exists():
            log.info("%s is finished already.", out)
            return description
        recipe = description.recipe
    else:
        if (out / CHECKPOINT).exists():
            raise OrchardeyeError(
                f"{out}: holds an unfinished run; add --resume or choose a new folder"
            )
        require_vacant(out)
        recipe = model if isinstance(model, Recipe) else load_recipe(model)
        recipe = recipe.model_copy(update={"start": str(start)} if start else {})
        if recipe.start:
            find_model(recipe.start)

    sources = [datasets] if isinstance(datasets, str | Path | Dataset) else datasets
    dataset = _load(sources, label, recipe, seed, progress)
    learned = dataset.subset("train")
    if not resume:
        description = Description(
            names=dataset.names, recipe=recipe, scaling=choose_scaling(learned, recipe)
        )
    elif description.names != dataset.names:
        raise OrchardeyeError(
            f"{out}: was started on the classes {description.names}, not {dataset.names}"
        )

    passes = epochs or (math.inf if minutes else recipe.epochs)
    schedule = Schedule(
        passes * len(learned) / recipe.batch,
        deadline,
        recipe.learning_rate,
        recipe.weight_decay,
        seed,
    )
    with needs_extra("train"):
        from orchardeye.detect.train.run import run
    run(dataset, description, schedule, out, processes, progress)
    return read_description(out, Description)


def _load(
    sources: Sequence[Source], label: str | None, recipe: Recipe, seed: int, progress: Progress
) -> Dataset:
    loaded = [s if isinstance(s, Dataset) else load_dataset(Path(s), progress) for s in sources]
    origin = ", ".join("the data set" if isinstance(s, Dataset) else str(s) for s in sources)
    dataset = joined(loaded, label)
    learned = dataset.subset("train").samples
    if not any((~sample.crowd).any() for sample in learned):
        raise OrchardeyeError(f"{origin}: no labelled objects to train on")
    if recipe.masks and not any(sample.outlined.any() for sample in learned):
        raise OrchardeyeError(
            f"{origin}: no outlines to learn masks from; `orchardeye label` adds them"
        )
    return with_validation(dataset, seed=seed)
