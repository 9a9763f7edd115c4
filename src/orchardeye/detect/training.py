"""Trains a detector. Every mistake that can be seen beforehand is reported before work starts."""

import logging
from collections.abc import Sequence
from pathlib import Path

from orchardeye.annotations.dataset import Dataset
from orchardeye.core.errors import OrchardeyeError, needs_extra
from orchardeye.core.model_folder import DESCRIPTION, find_model, read_description
from orchardeye.core.progress import Progress, silent
from orchardeye.detect.description import Description, Request
from orchardeye.detect.planning import describe
from orchardeye.detect.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from orchardeye.detect.training_data import Source, check_usable, gather
from orchardeye.training import runs
from orchardeye.training.schedule import CHECKPOINT

log = logging.getLogger(__name__)


def train(
    datasets: Source | Sequence[Source],
    out: str | Path,
    model: str | Path | Recipe = DEFAULT_RECIPE,
    *,
    minutes: float | None = None,
    epochs: float | None = None,
    resume: bool = False,
    start: str | Path | None = None,
    label: str | None = None,
    tile: bool = False,
    seed: int = 0,
    processes: int | None = None,
    progress: Progress = silent,
) -> Description:
    """Train on one or more data sets and leave a model folder in `out`.

    The run takes `minutes` or `epochs`, whichever ends first; with neither, the recipe's epochs.
    `start` replaces the recipe's starting model, and `label` merges all classes into one.
    A resumed run goes on as it began; `minutes` can only bring its end forward.
    """
    deadline = runs.deadline_in(minutes)
    sources = [datasets] if isinstance(datasets, str | Path | Dataset) else datasets
    out = Path(out)
    if resume and (out / DESCRIPTION).exists():
        about = read_description(out, Description)
        if not (out / CHECKPOINT).exists():
            log.info("%s is finished already.", out)
            return about
        dataset = gather(sources, about.request.label, about.request.seed, progress)
        runs.require_same_classes(out, about.names, dataset.names)
    else:
        runs.require_new_run(out)
        recipe = _recipe(model, start)
        dataset = gather(sources, label, seed, progress)
        paths = runs.relative_paths(sources, out)
        request = Request(paths=paths, label=label, seed=seed, epochs=epochs, minutes=minutes)
        about = describe(dataset.subset("train"), recipe, tile, request)
    check_usable(dataset, about.recipe, progress)
    schedule = about.request.schedule(about.recipe, len(dataset.subset("train")), deadline)
    with needs_extra("train"):
        from orchardeye.detect.train.run import run
    run(dataset, about, schedule, out, processes, progress)
    return read_description(out, Description)


def _recipe(model: str | Path | Recipe, start: str | Path | None) -> Recipe:
    recipe = model if isinstance(model, Recipe) else load_recipe(model)
    recipe = recipe.model_copy(update={"start": str(start)} if start else {})
    if recipe.start:
        earlier = read_description(find_model(recipe.start), Description).recipe
        if (earlier.family, earlier.backbone) != (recipe.family, recipe.backbone):
            raise OrchardeyeError(
                f"{recipe.start}: a {earlier.family} on {earlier.backbone} cannot start "
                f"a {recipe.family} on {recipe.backbone}"
            )
    return recipe
