"""Opens a model as a detector."""

from pathlib import Path

from orchardeye.core.errors import needs_extra
from orchardeye.core.model_folder import find_model, read_description, shipped_models
from orchardeye.core.runtime import Runtime
from orchardeye.detect.description import DETECTOR_ONNX, OUTLINER_ONNX, Description
from orchardeye.detect.detector import Detector
from orchardeye.detect.network_detector import NetworkDetector
from orchardeye.detect.outliner import Outliner
from orchardeye.detect.yolo_output import decode

DEFAULT_MODEL = "fruit"


def load_detector(weights: str | Path | None = None, threads: int = 1) -> Detector:
    """A shipped model by name, or a model folder. Each call of it uses `threads` cores."""
    folder = find_model(weights or DEFAULT_MODEL)
    description = read_description(folder, Description)
    if not (folder / DETECTOR_ONNX).exists():
        with needs_extra("train"):
            from orchardeye.detect.train.families import load_network
        return load_network(folder, description).detector()
    run = Runtime(folder / DETECTOR_ONNX, threads)
    return NetworkDetector(
        lambda pixels, min_score: decode(run(pixels[None])[0], description.names, min_score),
        description.names,
        description.scaling,
        description.min_score,
        _outliner(folder, threads) if description.recipe.masks else None,
    )


def load_outliner(threads: int = 1) -> Outliner:
    """The shipped model's outline network, for boxes from anywhere."""
    return _outliner(shipped_models()[DEFAULT_MODEL], threads)


def _outliner(folder: Path, threads: int) -> Outliner:
    scaling = read_description(folder, Description).scaling
    return Outliner(Runtime(folder / OUTLINER_ONNX, threads), scaling)
