"""One or more models, or their prediction files, scored on the same images."""

import logging
import math
import os
import statistics
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.pairing import read_predictions
from orchardeye.annotations.splitting import choose_split
from orchardeye.core.detections import Detections
from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.detect.detector import EVAL_MIN_SCORE, Detector
from orchardeye.detect.evaluation.bootstrap import MIN_IMAGES, Spread, bootstrap
from orchardeye.detect.evaluation.classes import match_names
from orchardeye.detect.evaluation.scoring import Evaluation, evaluate, require_outlines

log = logging.getLogger(__name__)

_TIMED_IMAGES = 11


@dataclass
class Entrant:
    name: str
    predictions: Sequence[Detections]
    evaluation: Evaluation
    ms_per_image: float | None = None
    spread: Spread | None = None

    def as_dict(self) -> dict[str, Any]:
        figures = {
            "model": self.name,
            **self.evaluation.as_dict(),
            "ms_per_image": self.ms_per_image,
        }
        if self.spread:
            figures["intervals"] = {
                key: [one.low, one.high] for key, one in self.spread.own.items()
            }
        if self.spread and self.spread.lead:
            figures["against_first"] = {
                key: {"difference": one.value, "interval": one[1:], "differs": one.excludes_zero}
                for key, one in self.spread.lead.items()
            }
        return figures


@dataclass(frozen=True)
class Comparison:
    dataset: Dataset
    """The images that were scored."""
    split: str
    entrants: list[Entrant]

    def as_dict(self) -> dict[str, Any]:
        """One model's figures; those of several are listed under `models`."""
        models = [entrant.as_dict() for entrant in self.entrants]
        return {"split": self.split} | (models[0] if len(models) == 1 else {"models": models})


def compare(
    dataset: Dataset,
    models: Mapping[str, Detector | Path],
    split: str | None = None,
    agnostic: bool = False,
    masks: bool = False,
    max_dets: int | None = None,
    intervals: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Score detectors or prediction files, by name. Several always get bootstrap intervals."""
    split, chosen = choose_split(dataset, split)
    log.info(
        "Scoring %s: %d images.",
        "everything" if split == "all" else f"the {split} split",
        len(chosen),
    )
    # Refuse what cannot be scored before the first model has run.
    if masks:
        require_outlines(chosen)
    for model in models.values():
        if not isinstance(model, Path) and not agnostic:
            match_names(model.names, chosen)

    entrants = []
    for name, model in models.items():
        if isinstance(model, Path):
            predictions, ms = read_predictions(model, chosen, dataset, agnostic), None
        else:
            ms = time_per_image(model, chosen)
            predictions = predict(model, chosen, masks, progress, f"Running {name}")
        evaluation = evaluate(chosen, predictions, agnostic, masks, max_dets, progress)
        entrants.append(Entrant(name, predictions, evaluation, ms))

    if (intervals or len(entrants) > 1) and len(chosen) < MIN_IMAGES:
        log.warning("Intervals need at least %d images.", MIN_IMAGES)
    elif intervals or len(entrants) > 1:
        spreads = bootstrap([entrant.evaluation for entrant in entrants], progress=progress)
        for entrant, spread in zip(entrants, spreads, strict=True):
            entrant.spread = spread
    return Comparison(chosen, split, entrants)


def predict(
    detector: Detector,
    dataset: Dataset,
    masks: bool = True,
    progress: Progress = silent,
    task: str = "Detecting",
) -> list[Detections]:
    """Every image's detections down to a low score, working on one image for each core."""

    def search(sample: Sample) -> Detections:
        found = detector(sample.picture(), EVAL_MIN_SCORE)
        return found if masks else replace(found, masks=None)

    workers = os.process_cpu_count() or 1
    with ThreadPoolExecutor(workers) as pool:
        done = pool.map(search, dataset.samples, buffersize=2 * workers)
        return [next(done) for _ in tracked(dataset.samples, task, progress)]


def time_per_image(detector: Detector, dataset: Dataset) -> float:
    """Median milliseconds to decode and detect, alone and at the detector's working threshold."""
    samples = dataset.samples[:: math.ceil(len(dataset) / _TIMED_IMAGES)]
    detector(samples[0].picture())  # The first call compiles the network.
    seconds = []
    for sample in samples:
        picture = sample.picture()
        start = time.perf_counter()
        detector(picture)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)
