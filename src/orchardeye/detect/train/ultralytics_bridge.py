"""The only module that imports Ultralytics. We take its networks and its loss, never its trainer.

Its trainer rewrites JPEGs, unpickles caches and downloads files, and its import has side effects.
"""

import copy
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
import PIL.Image
import torch
from torch import Tensor

from orchardeye.core import boxes
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import read_yaml
from orchardeye.detect.train.example import Example
from orchardeye.detect.ultralytics_onnx import TASKS

_settings = TemporaryDirectory(prefix="orchardeye-")
os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    ULTRALYTICS_SAFE_LOAD="true",
    YOLO_CONFIG_DIR=_settings.name,
)
_opencv_threads = cv2.getNumThreads()
# Undo on leaving what it does to the whole process: OMP_NUM_THREADS=1, and a patched image reader.
with patch.dict(os.environ), patch.object(PIL.Image, "open", PIL.Image.open):
    from ultralytics.nn import modules
    from ultralytics.nn.tasks import (
        DetectionModel,
        guess_model_task,
        torch_safe_load,
        yaml_model_load,
    )
    from ultralytics.utils.loss import v8DetectionLoss
cv2.setNumThreads(_opencv_threads)
logging.getLogger("ultralytics").handlers = [logging.NullHandler()]

type Model = Any
"""A `DetectionModel`, whose attributes are beyond a type checker."""

GAINS = SimpleNamespace(box=7.5, cls=1.0, dfl=1.5)


def yolo_loss(head: Any, predictions: dict[str, Any], examples: Sequence[Example]) -> Tensor:
    """The task-aligned loss of a head with `nc` classes, `reg_max` bins and a `stride` a level."""
    corners = np.concatenate([example.boxes for example in examples])
    size = np.tile(examples[0].pixels.shape[1::-1], 2)
    columns = {
        "batch_idx": np.repeat(np.arange(len(examples)), [len(e.boxes) for e in examples]),
        "cls": np.concatenate([example.classes for example in examples]),
        "bboxes": np.hstack([boxes.centers(corners), boxes.sizes(corners)]) / size,
    }
    truth = {name: torch.tensor(column, dtype=torch.float) for name, column in columns.items()}
    exact: dict[str, Any] = {name: predictions[name].float() for name in ("boxes", "scores")}
    # The anchors are made in the type of these, and bfloat16 cannot hold a large image's cells.
    levels = [level[:, :1].float() for level in predictions["feats"]]
    exact["feats"] = levels
    model: Any = SimpleNamespace(model=[head], args=GAINS, parameters=lambda: iter(levels))
    with torch.autocast(levels[0].device.type, enabled=False):
        parts, _ = v8DetectionLoss(model)(exact, truth)
    return parts.sum() / len(examples)


def read_checkpoint(path: Path) -> tuple[Model, int]:
    """The network in a `.pt` file, and the side of the images that it was trained on."""
    try:
        # A whole path, and one that exists: a bare name would be downloaded.
        content, _ = torch_safe_load(str(path.resolve(strict=True)), safe_only=True)
        model = (content.get("ema") or content["model"]).float()
        side = int(np.max(content.get("train_args", {}).get("imgsz", 640)))
    except Exception as error:
        raise OrchardeyeError(
            f"{path}: not an Ultralytics checkpoint that loads without running code"
        ) from error
    if (
        not issubclass(type(model), DetectionModel)
        or not isinstance(model.model[-1], modules.Detect)
        or guess_model_task(model) not in TASKS
    ):
        raise OrchardeyeError(f"{path}: not a YOLO that finds upright boxes")
    return model, side


def layers_of(source: str) -> dict[str, Any]:
    """The table of layers of a stock name, a YAML file or a checkpoint."""
    path = Path(source)
    if path.suffix.lower() == ".pt":
        layers = read_checkpoint(path)[0].yaml
    elif path.is_file():
        layers = read_yaml(path)
    elif re.fullmatch(r"[\w-]+", source):
        try:
            layers = yaml_model_load(f"{source}.yaml")
        except FileNotFoundError as error:
            raise OrchardeyeError(f"{source}: Ultralytics has no such network") from error
    else:
        raise OrchardeyeError(f"{source}: no such file")
    return {key: value for key, value in layers.items() if key != "yaml_file"}


def build(layers: dict[str, Any], classes: int, origin: str) -> Model:
    """The network with a plain detection head, whose boxes our own suppression sorts out."""
    layers = copy.deepcopy(layers) | {"end2end": False}
    try:
        layers["head"][-1][2:] = "Detect", ["nc"]
        # Ultralytics evaluates the activation, and looks layers up among all its names.
        kinds = [kind for _, _, kind, _ in layers["backbone"] + layers["head"]]
        known = all(
            k.startswith("nn.") or (k in modules.__all__ and k != "TorchVision") for k in kinds
        )
        if not known or not re.fullmatch(
            r"((torch\.)?nn\.\w+\([\d.]*\))?", layers.get("activation") or ""
        ):
            raise ValueError("it names a layer that is not Ultralytics' own")
        model = DetectionModel(layers, nc=classes, verbose=False)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise OrchardeyeError(f"{origin}: cannot build this network: {error}") from error
    if model.stride.max() > 32:
        raise OrchardeyeError(f"{origin}: networks with a stride above 32 cannot be trained here")
    return model
