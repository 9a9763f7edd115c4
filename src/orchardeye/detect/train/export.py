"""Exports a trained detector, so that it runs fast and without torch."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.core.detections import Detections
from orchardeye.core.model_folder import DESCRIPTION, FLOAT_WEIGHTS, find_model, read_description
from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.core.writing import new_folder
from orchardeye.detect import outliner
from orchardeye.detect.description import DETECTOR_ONNX, OUTLINER_ONNX, Description
from orchardeye.detect.detector import EVAL_MIN_SCORE, Detector
from orchardeye.detect.evaluation import Evaluation, evaluate
from orchardeye.detect.loading import load_detector
from orchardeye.detect.network_detector import STRIDE, NetworkDetector
from orchardeye.detect.train.families import load_network
from orchardeye.detect.train.onnx_files import to_int8, to_onnx

CALIBRATION_IMAGES = 128


def export(
    model: str | Path, out: Path, dataset: Dataset, int8: bool = True, progress: Progress = silent
) -> tuple[Evaluation, Evaluation]:
    """Write a model folder with ONNX files; return the scores before and after.

    int8 takes its ranges from the training images of `dataset`; the scores are on its validation images.
    """
    folder = find_model(model)
    network = load_network(folder, read_description(folder, Description))
    learned = dataset.subset("train").samples
    chosen = np.random.default_rng(0).permutation(len(learned))[:CALIBRATION_IMAGES]
    images, patches = _inputs(network.detector(), [learned[index] for index in chosen], progress)

    free_size = {
        axis: STRIDE * torch.export.Dim(name) for axis, name in ((1, "rows"), (2, "columns"))
    }
    example = torch.zeros(1, 10 * STRIDE, 12 * STRIDE, 3, dtype=torch.uint8)
    graphs = {DETECTOR_ONNX: (to_onnx(network, example, free_size), images)}
    if network.description.recipe.masks:
        example = torch.zeros(outliner.BATCH, outliner.SIDE, outliner.SIDE, 3, dtype=torch.uint8)
        graphs[OUTLINER_ONNX] = to_onnx(network.get_submodule("outlines"), example, {}), patches
    with new_folder(out) as draft:
        for name in (DESCRIPTION, FLOAT_WEIGHTS):
            shutil.copyfile(folder / name, draft / name)
        for name, (graph, inputs) in graphs.items():
            onnx.save(to_int8(graph, inputs) if int8 else graph, draft / name)
        held_out = dataset.subset("val")
        return (
            _score(network.detector(), held_out, "Scoring the original", progress),
            _score(load_detector(draft), held_out, "Scoring the export", progress),
        )


def _inputs(
    detector: NetworkDetector, samples: Sequence[Sample], progress: Progress
) -> tuple[list[NDArray], list[NDArray]]:
    """What the detector and the outline network are given when they work on these images."""
    images: list[NDArray] = []
    patches: list[NDArray] = []

    def note_image(pixels: NDArray, min_score: float) -> Detections:
        images.append(pixels[None])
        return Detections.empty(detector.names)

    def note_patches(batch: NDArray) -> NDArray:
        patches.append(batch)
        return batch[..., 0]

    for sample in tracked(samples, "Reading images", progress):
        picture = sample.picture()
        replace(detector, find=note_image, outliner=None)(picture)
        outliner.Outliner(note_patches, detector.scaling)(picture, sample.boxes[: outliner.BATCH])
    return images, patches


def _score(detector: Detector, images: Dataset, task: str, progress: Progress) -> Evaluation:
    found = [
        detector(sample.picture(), EVAL_MIN_SCORE)
        for sample in tracked(images.samples, task, progress)
    ]
    return evaluate(images, found)
