"""Exports a classifier, so that it runs fast and without torch."""

import math
import shutil
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from orchardeye.classify.calibration import calibrated
from orchardeye.classify.classifier import Classifier
from orchardeye.classify.description import CLASSIFIER_ONNX
from orchardeye.classify.folders import Source
from orchardeye.classify.pixels import on_all_cores
from orchardeye.classify.stock import Stock, read_stock
from orchardeye.classify.train.network import Network, load_network
from orchardeye.classify.training import learnable
from orchardeye.core.model_folder import FLOAT_WEIGHTS, find_model, write_description
from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.core.runtime import load_runtime
from orchardeye.core.writing import new_folder, require_vacant, staged
from orchardeye.training.arrays import runner
from orchardeye.training.onnx_files import to_onnx, with_int8_weights
from orchardeye.training.runs import require_same_classes


def export(
    model: str | Path,
    out: str | Path,
    dataset: Source | None = None,
    int8: bool = True,
    progress: Progress = silent,
) -> tuple[float, float]:
    """Write a model folder, and return the validation accuracy before and after.

    Scores are calibrated anew on `dataset`, by default the one that trained the model.
    """
    folder, out = find_model(model, "classify"), Path(out)
    require_vacant(out)
    network = load_network(folder)
    about = network.about
    images = learnable(dataset or about.request.sources(folder)[0], about.request)
    require_same_classes(folder, about.names, images.names)
    stock = read_stock(images, about, math.inf, progress)
    original = _outputs(Classifier(about, runner(network)), stock, stock.val, "Scoring", progress)
    network.about = about.model_copy(
        update={"request": about.request.model_copy(update={"paths": ()})}
    )
    with new_folder(out) as draft:
        shutil.copyfile(folder / FLOAT_WEIGHTS, draft / FLOAT_WEIGHTS)
        exported = write_exported(network, stock, stock.val, draft, int8, progress)
    before, after = (
        float(np.mean(outputs[:, :-1].argmax(axis=1) == stock.classes[stock.val]))
        for outputs in (original, exported)
    )
    return before, after


def write_exported(
    network: Network, stock: Stock, rows: NDArray, folder: Path, int8: bool, progress: Progress
) -> NDArray:
    """Write the ONNX file, calibrate it on these validation rows, and return its outputs."""
    graph = to_onnx(network, stock.squares(rows[:1]), any_size=False)
    with staged(folder / CLASSIFIER_ONNX) as draft:
        onnx.save(with_int8_weights(graph, spared="/distance/.*") if int8 else graph, draft)
        exported = Classifier(network.about, load_runtime(draft, rounded=True))
        outputs = _outputs(exported, stock, rows, "Calibrating", progress)
        write_description(folder, calibrated(network.about, outputs, stock.classes[rows]))
    return outputs


def _outputs(
    classifier: Classifier, stock: Stock, rows: NDArray, task: str, progress: Progress
) -> NDArray:
    results = on_all_cores(lambda row: classifier.outputs(stock.pixels[row]), rows)
    return np.array([row for _, row in zip(tracked(rows, task, progress), results, strict=True)])
