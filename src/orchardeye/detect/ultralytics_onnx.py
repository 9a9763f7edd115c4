"""Runs a detector that Ultralytics exported, without Ultralytics or torch."""

import ast
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.runtime import load_runtime
from orchardeye.detect.description import Scaling
from orchardeye.detect.network_detector import NetworkDetector

TASKS = ("detect", "segment", "pose")
"""Those whose output begins with boxes and scores."""


def load_ultralytics_onnx(path: Path, threads: int) -> NetworkDetector:
    runtime = load_runtime(path, threads)
    notes = runtime.metadata
    try:
        names = tuple(map(str, ast.literal_eval(notes["names"]).values()))
        height, width = ast.literal_eval(notes["imgsz"])
        listed = notes.get("end2end") == "True" or bool(
            ast.literal_eval(notes.get("args", "{}")).get("nms")
        )
        scaling = Scaling(canvas=(width, height))
    except (KeyError, ValueError, SyntaxError, TypeError, AttributeError) as error:
        raise OrchardeyeError(
            f"{path}: not an Ultralytics export; for a model of ours, give its folder"
        ) from error
    if notes.get("task") not in TASKS:
        raise OrchardeyeError(
            f"{path}: a model for {notes.get('task')}, which finds no upright boxes"
        )

    def run(pixels: NDArray) -> NDArray:
        output = runtime(pixels.transpose(0, 3, 1, 2).astype(np.float32, order="C") / 255)
        return output[..., :6] if listed else output

    return NetworkDetector(run, names, scaling, listed=listed)
