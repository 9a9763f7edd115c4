"""Puts a detector, its data and its validation into the shared loop."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from orchardeye.annotations.dataset import Dataset
from orchardeye.core.model_folder import FLOAT_WEIGHTS, find_model, write_description
from orchardeye.core.progress import Progress
from orchardeye.detect.description import Description
from orchardeye.detect.detector import EVAL_MIN_SCORE
from orchardeye.detect.evaluation import evaluate
from orchardeye.detect.tiling import Tiled
from orchardeye.detect.train.batches import Batches
from orchardeye.detect.train.families import build_network
from orchardeye.detect.train.network import Network
from orchardeye.training.loop import Job, fit
from orchardeye.training.schedule import CHECKPOINT, Schedule
from orchardeye.training.weights import read_weights, save_weights, start_from

VALIDATIONS = 8
TRAINED_PER_VALIDATED = 12
"""A short run validates less often, so that most of its time goes to training."""
VALIDATION_IMAGES = 150
VALIDATION_SHARE = 0.015
"""Of a time limit, for each validation."""
MIN_SCORE_RANGE = (0.1, 0.6)


def run(
    dataset: Dataset,
    description: Description,
    schedule: Schedule,
    out: Path,
    processes: int | None,
    progress: Progress,
) -> None:
    torch.manual_seed(schedule.seed)
    start, fresh = description.recipe.start, not (out / CHECKPOINT).exists()
    network = build_network(description, pretrained=fresh and not start)
    if fresh and start:
        start_from(network, read_weights(find_model(start) / FLOAT_WEIGHTS))
    held_out = dataset.subset("val")
    order = np.random.default_rng(0).permutation(len(held_out))[:VALIDATION_IMAGES]
    judge = _Judge(
        replace(held_out, samples=[held_out.samples[index] for index in order]),
        (schedule.deadline - time.time()) * VALIDATION_SHARE,
        out,
    )
    batches = Batches(dataset.subset("train").samples, description, schedule.seed)
    affordable = schedule.steps * description.recipe.batch / len(order) / TRAINED_PER_VALIDATED
    job = Job(
        network, batches, schedule, out, validations=max(1, int(min(VALIDATIONS, affordable)))
    )
    fit(job, judge.validate, judge.keep, processes, progress)


@dataclass
class _Judge:
    images: Dataset
    seconds: float
    """For the first validation; later ones use the images that it got through."""
    out: Path
    threshold: float = 0.25

    def validate(self, network: Network) -> dict[str, float]:
        boxes_only = replace(network.detector(), outliner=None)
        detector = Tiled(boxes_only) if network.description.tiled else boxes_only
        stop, self.seconds = time.time() + self.seconds, math.inf
        found = []
        for sample in self.images.samples:
            found.append(detector(sample.picture(), EVAL_MIN_SCORE))
            if time.time() > stop:
                break
        self.images = replace(self.images, samples=self.images.samples[: len(found)])
        result = evaluate(self.images, found)
        self.threshold = float(np.clip(result.threshold or 0, *MIN_SCORE_RANGE))
        return {"ap": result.ap or 0.0, "ap50": result.ap50 or 0.0}

    def keep(self, network: Network) -> None:
        save_weights(network, self.out / FLOAT_WEIGHTS)
        write_description(
            self.out, network.description.model_copy(update={"min_score": round(self.threshold, 2)})
        )
