"""Exports a trained detector, so that it runs fast and without torch."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from orchardeye.annotations.dataset import Dataset
from orchardeye.core.model_folder import (
    FLOAT_WEIGHTS,
    find_model,
    read_description,
    write_description,
)
from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.core.writing import new_folder, require_vacant
from orchardeye.detect.description import DETECTOR_ONNX, OUTLINER_ONNX, Description
from orchardeye.detect.detector import EVAL_MIN_SCORE
from orchardeye.detect.evaluation import Evaluation, evaluate
from orchardeye.detect.loading import load_detector
from orchardeye.detect.tiling import TILE, cut
from orchardeye.detect.train.families import load_network
from orchardeye.detect.training_data import Source, gather
from orchardeye.training.onnx_files import to_int8, to_onnx

CALIBRATION_IMAGES = 96


def export(
    model: str | Path,
    out: str | Path,
    datasets: Sequence[Source] = (),
    int8: bool = True,
    progress: Progress = silent,
) -> tuple[Evaluation, Evaluation]:
    """Write a model folder with ONNX files, and return the validation scores before and after.

    int8 takes its ranges from training images. `datasets` default to those that trained the model.
    """
    folder, out = find_model(model), Path(out)
    about = read_description(folder, Description)
    require_vacant(out)
    dataset = gather(
        datasets or about.request.sources(folder), about.request.label, about.request.seed, progress
    )
    network = load_network(folder, about)
    detector = network.detector()

    learned = dataset.subset("train").samples
    images, patches = [], []
    for index in tracked(
        np.random.default_rng(0).permutation(len(learned))[:CALIBRATION_IMAGES].tolist(),
        "Reading images",
        progress,
    ):
        sample = learned[index]
        picture = sample.picture()
        shown = (
            cut(picture, np.array([0, 0, *np.minimum(TILE, picture.size)]))
            if about.tiled
            else picture
        )
        images.append(detector.input_for(shown))
        if detector.outliner:
            patches += list(detector.outliner.batches(picture, sample.boxes)[:1])

    with new_folder(out) as draft:
        parts = ((DETECTOR_ONNX, network, images), (OUTLINER_ONNX, network.outlines, patches))
        for name, module, inputs in parts:
            if module is not None:
                graph = to_onnx(module, inputs[0], any_size=module is network)
                onnx.save(
                    to_int8(graph, inputs, finds_boxes=module is network) if int8 else graph,
                    draft / name,
                )
        shutil.copyfile(folder / FLOAT_WEIGHTS, draft / FLOAT_WEIGHTS)
        write_description(
            draft,
            about.model_copy(update={"request": about.request.model_copy(update={"paths": ()})}),
        )
        held_out = dataset.subset("val")
        return _score(folder, held_out, "Scoring the original", progress), _score(
            draft, held_out, "Scoring the export", progress
        )


def _score(folder: Path, images: Dataset, task: str, progress: Progress) -> Evaluation:
    detector = load_detector(folder)
    found = [detector(s.picture(), EVAL_MIN_SCORE) for s in tracked(images.samples, task, progress)]
    return evaluate(images, found)
