"""The only module that imports Ultralytics. We take its networks and losses, never its trainer.

Its trainer rewrites JPEGs, unpickles caches and downloads files, and its import has side effects.
"""

import logging
import os
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import cv2
import numpy as np
import torch
from torch import Tensor

from orchardeye.core import boxes
from orchardeye.detect.train.example import Example

_settings = TemporaryDirectory(prefix="orchardeye-")
_SWITCHES = {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "ULTRALYTICS_SAFE_LOAD": "true",
    "YOLO_CONFIG_DIR": _settings.name,
}
os.environ.update(_SWITCHES)
_opencv_threads = cv2.getNumThreads()
with patch.dict(os.environ):  # It sets OMP_NUM_THREADS=1, which child processes would inherit.
    from ultralytics.utils.loss import v8DetectionLoss
cv2.setNumThreads(_opencv_threads)
logging.getLogger("ultralytics").handlers = [logging.NullHandler()]

GAINS = SimpleNamespace(box=7.5, cls=1.0, dfl=1.5)


def yolo_loss(classes: int, strides: Sequence[int], device: torch.device) -> v8DetectionLoss:
    """Ultralytics' task-aligned loss, for a head that regresses four plain distances."""
    head = SimpleNamespace(nc=classes, reg_max=1, stride=torch.tensor(strides, dtype=torch.float))
    placed = torch.empty(0, device=device)
    return v8DetectionLoss(
        SimpleNamespace(model=[head], args=GAINS, parameters=lambda: iter([placed]))
    )


def yolo_targets(examples: Sequence[Example]) -> dict[str, Tensor]:
    """The truth of a batch as its losses take it."""
    corners = np.concatenate([example.boxes for example in examples])
    size = np.tile(examples[0].pixels.shape[1::-1], 2)
    columns = {
        "batch_idx": np.repeat(np.arange(len(examples)), [len(e.boxes) for e in examples]),
        "cls": np.concatenate([example.classes for example in examples]),
        "bboxes": np.hstack([boxes.centers(corners), boxes.sizes(corners)]) / size,
    }
    return {name: torch.tensor(column, dtype=torch.float) for name, column in columns.items()}
