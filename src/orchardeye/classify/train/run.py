"""Puts a classifier into the shared loop, and shares out the time around it."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from orchardeye.classify.description import Description
from orchardeye.classify.stock import Stock
from orchardeye.classify.train.batches import Batches
from orchardeye.classify.train.export import write_exported
from orchardeye.classify.train.gaussians import start_head
from orchardeye.classify.train.network import Network
from orchardeye.core.model_folder import DESCRIPTION, FLOAT_WEIGHTS, write_description
from orchardeye.core.progress import Progress
from orchardeye.training.arrays import on_device_of
from orchardeye.training.loop import LAST_WEIGHTS, Job, fit, has_bfloat16
from orchardeye.training.schedule import CHECKPOINT, Schedule
from orchardeye.training.team import Member
from orchardeye.training.weights import load_weights, save_weights

CHUNK = 16
VALIDATIONS = 4
EXPORT_S = (2.5, 0.25)
"""The CPU time of an export: at least, and for each million weights."""


def run(
    stock: Stock,
    about: Description,
    schedule: Schedule,
    out: Path,
    processes: int | None,
    progress: Progress,
) -> None:
    torch.manual_seed(schedule.seed)
    recipe, fresh = about.recipe, not (out / DESCRIPTION).exists()
    network = Network(about, pretrained=fresh).eval()
    network.to(Member(0, 1).device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    pace = _Pace(network, stock, schedule)
    classes = on_device_of(network, stock.classes)
    every_class = 2 * len(about.names)

    if fresh and recipe.backbone:
        rows = stock.train[: max(every_class, pace.images(0.04, 1000))]
        for branch in network.branches:
            features = _over(branch, branch.features, stock, rows)
            start_head(branch.head, features, branch.answers[classes[rows]])

    typical = stock.train[: max(every_class, pace.images(0.025, 1000))]
    calibrating = stock.val[: max(100, pace.images(0.04, 2000))]
    if fresh or (out / CHECKPOINT).exists():
        # Early stopping counts epochs, and needs enough images to tell one from the next.
        validations = math.ceil(about.request.epochs or recipe.epochs)
        validations = validations if recipe.patience else min(validations, VALIDATIONS)
        watched = stock.val[: pace.images((0.1 if recipe.patience else 0.03) / validations, 1000)]
        closing_s = pace.closing_s(len(typical) + len(calibrating))
        # A run by the clock alone may validate many times an epoch, and would stop too soon.
        patience = schedule.patience if math.isfinite(schedule.steps) else None
        schedule = replace(schedule, deadline=schedule.deadline - closing_s, patience=patience)

        def validate(current: Network) -> dict[str, float]:
            guesses = _over(current, current, stock, watched)[:, :-1].argmax(dim=1)
            return {"accuracy": (guesses == classes[watched]).double().mean().item()}

        def keep(best: Network) -> None:
            save_weights(best, out / FLOAT_WEIGHTS)
            write_description(out, about)

        job = Job(network, Batches(stock, recipe, schedule.seed), schedule, out, validations)
        fit(job, validate, keep, processes, progress)

    # The rate has decayed by the end, so an earlier lead on a small validation split is noise.
    load_weights(network.eval(), out / (FLOAT_WEIGHTS if recipe.patience else LAST_WEIGHTS))
    features = _over(network, lambda x: torch.cat(network.features(x), dim=1), stock, typical)
    network.distance.fit(features, classes[typical])
    save_weights(network, out / FLOAT_WEIGHTS)
    write_exported(network.cpu(), stock, calibrating, out, True, progress)
    (out / LAST_WEIGHTS).unlink(missing_ok=True)


@torch.no_grad()
def _over(owner: Any, function: Callable[[Tensor], Tensor], stock: Stock, rows: NDArray) -> Tensor:
    """`function` of these images, as they are."""
    device = next(owner.parameters()).device
    chunks = np.array_split(rows, math.ceil(len(rows) / CHUNK))
    with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
        return torch.cat([function(on_device_of(owner, stock.squares(c))).float() for c in chunks])


class _Pace:
    """What this machine can spare, under its present load, for the work beside training."""

    def __init__(self, network: Network, stock: Stock, schedule: Schedule) -> None:
        rows = stock.train[:CHUNK]
        _over(network, network, stock, rows)  # The first pass prepares the kernels.
        began, cpu_began = time.time(), time.thread_time()
        _over(network, network, stock, rows)
        elapsed = time.time() - began
        self._image_s = elapsed / len(rows)
        self._crowding = min(8, max(1, elapsed / max(1e-3, time.thread_time() - cpu_began)))
        self._seconds = max(0, schedule.deadline - time.time())
        self._trained = schedule.steps * network.about.recipe.batch
        self._millions = sum(weights.numel() for weights in network.parameters()) / 1e6

    def images(self, share: float, most: int) -> int:
        """How many images can be run in about this share of the whole."""
        # Learning from an image costs about what running three does.
        affordable = share * min(self._seconds / self._image_s, 3 * self._trained)
        return round(min(most, max(2 * CHUNK, affordable)))

    def closing_s(self, images: int) -> float:
        export_s = (EXPORT_S[0] + EXPORT_S[1] * self._millions) * self._crowding
        return 1.4 * (images * self._image_s + export_s)
