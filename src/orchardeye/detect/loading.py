"""Opens a model as a detector."""

from pathlib import Path

from orchardeye.core.detections import named_for
from orchardeye.core.errors import OrchardeyeError, needs_extra
from orchardeye.core.model_folder import find_model, read_description, shipped_models
from orchardeye.core.runtime import load_runtime
from orchardeye.detect.description import DETECTOR_ONNX, OUTLINER_ONNX, Description
from orchardeye.detect.detector import Detector
from orchardeye.detect.network_detector import NetworkDetector
from orchardeye.detect.outliner import Outliner
from orchardeye.detect.tiling import Tiled
from orchardeye.detect.ultralytics_onnx import load_ultralytics_onnx

DEFAULT_MODEL = "fruit"


def load_detector(
    weights: str | Path | None = None, threads: int = 1, tile: bool = False, crop: str | None = None
) -> Detector:
    """A shipped model by name, a model folder, or an Ultralytics `.pt` or `.onnx` file.

    Each call of an exported model uses `threads` cores. `tile` searches large photos at full size.
    `crop` is the name that a generalist then gives its fruit.
    """
    path = find_model(weights or DEFAULT_MODEL, "detect")
    if path.is_dir():
        description = read_description(path, Description)
        detector, tile = _load_folder(path, description, threads), tile or description.tiled
    elif path.suffix.lower() == ".onnx":
        detector = load_ultralytics_onnx(path, threads)
    elif path.suffix.lower() == ".pt":
        with needs_extra("train"):
            from orchardeye.detect.train.stock_yolo import load_ultralytics_pt
        detector = load_ultralytics_pt(path)
    else:
        raise OrchardeyeError(
            f"{path}: not a model; give its folder, or an Ultralytics .pt or .onnx file"
        )
    if crop:
        detector.names = named_for(crop, detector.names)
    return Tiled(detector) if tile else detector


def load_outliner(threads: int = 1) -> Outliner:
    """The shipped model's outline network, for boxes from anywhere."""
    folder = shipped_models()[DEFAULT_MODEL]
    return Outliner(
        load_runtime(folder / OUTLINER_ONNX, threads), read_description(folder, Description).scaling
    )


def _load_folder(folder: Path, about: Description, threads: int) -> NetworkDetector:
    if not (folder / DETECTOR_ONNX).exists():
        with needs_extra("train"):
            from orchardeye.detect.train.families import load_network
        return load_network(folder, about).detector()
    outlines = about.recipe.masks and about.recipe.family == "yolo"
    outline = load_runtime(folder / OUTLINER_ONNX, threads) if outlines else None
    return NetworkDetector.described(about, load_runtime(folder / DETECTOR_ONNX, threads), outline)
