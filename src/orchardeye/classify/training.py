"""Trains a classifier."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.problems import listed
from orchardeye.classify.description import CLASSIFIER_ONNX, Description, Request
from orchardeye.classify.folders import Source, load_image_set
from orchardeye.classify.image_sets import entries_of, groups_by, image_set, select
from orchardeye.classify.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from orchardeye.classify.stock import read_stock, usual_side
from orchardeye.core.errors import OrchardeyeError, needs_extra
from orchardeye.core.model_folder import DESCRIPTION, read_description
from orchardeye.core.progress import Progress, silent
from orchardeye.training import runs

log = logging.getLogger(__name__)

READING_SHARE = 0.5
"""Of a time limit, at most."""
SIDES = (96, 224)
PATCH = 16
ZOOM = 1.125
"""Small photos gain from a few more patches than their size suggests."""


def train_classifier(
    dataset: Source,
    out: str | Path,
    model: str | Path | Recipe = DEFAULT_RECIPE,
    *,
    minutes: float | None = None,
    epochs: float | None = None,
    resume: bool = False,
    target: str | None = None,
    only: str | None = None,
    group: str | None = None,
    adversarial: float | None = None,
    seed: int = 0,
    processes: int | None = None,
    progress: Progress = silent,
) -> Description:
    """Leave a calibrated and exported model in `out`. The test split is never read.

    The run takes `minutes` or `epochs`, whichever ends first; with neither, the recipe's epochs.
    `target` learns one attribute, such as `quality`, and `only` learns from one fruit.
    `group` is the rule for images that a new validation split must not part.
    A resumed run goes on as it began; `minutes` can only bring its end forward.
    """
    began, deadline, out = time.time(), runs.deadline_in(minutes), Path(out)
    if resume and (out / DESCRIPTION).exists():
        about = read_description(out, Description)
        if (out / CLASSIFIER_ONNX).exists():
            log.info("%s is finished already.", out)
            return about
        images = learnable(dataset, about.request)
        runs.require_same_classes(out, about.names, images.names)
    else:
        runs.require_new_run(out)
        recipe = load_recipe(model)
        if adversarial is not None:
            recipe = recipe.model_copy(update={"adversarial": adversarial})
        groups_by(group)
        request = Request(
            paths=runs.relative_paths([dataset], out),
            seed=seed,
            epochs=epochs,
            minutes=minutes,
            target=target,
            only=only,
            group=group,
        )
        images = learnable(dataset, request)
        about = _describe(images, recipe, request)
    log.info("%d images of %d classes: %s.", len(images), len(about.names), listed(about.names, 6))
    with needs_extra("train"):
        from orchardeye.classify.train.run import run
    stock = read_stock(images, about, began + READING_SHARE * (deadline - began), progress)
    schedule = replace(
        about.request.schedule(about.recipe, len(stock.train), deadline),
        warm_up=about.recipe.warm_up,
        clip_value=about.recipe.clip_value,
        patience=about.recipe.patience,
    )
    run(stock, about, schedule, out, processes, progress)
    return read_description(out, Description)


def learnable(source: Source, request: Request) -> Dataset:
    """The images outside the test split, of the classes that have training images."""
    dataset = select(load_image_set(source), request.target, request.only)
    entries = entries_of(dataset)
    taught = {entry.label for entry in entries if entry.split in ("train", None)}
    if len(taught) < 2:
        origin = "the data set" if isinstance(source, Dataset) else source
        found = f"only {taught.pop()}" if taught else "none"
        raise OrchardeyeError(f"{origin}: needs training images of two classes, but has {found}")
    if untaught := [name for name in dataset.names if name not in taught]:
        log.warning("Not learnt, for lack of training images: %s.", listed(untaught))
    kept = [entry for entry in entries if entry.label in taught and entry.split != "test"]
    return image_set(kept, dataset.class_attributes)


def _describe(images: Dataset, recipe: Recipe, request: Request) -> Description:
    fitting = PATCH * round(ZOOM * usual_side(images) / PATCH)
    about = Description(
        names=images.names,
        attributes={name: dict(values) for name, values in images.class_attributes.items()},
        recipe=recipe,
        side=recipe.side or min(max(fitting, SIDES[0]), SIDES[1]),
        request=request,
    )
    if recipe.per_attribute and len(about.columns) < 2:
        raise OrchardeyeError(
            "a network for each attribute needs classes that tell two, such as Apple_Good; "
            f"these are {listed(about.names, 4)}"
        )
    return about
