"""Fruit detection and 3D picking points for orchard robots."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `orchardeye --help` does not wait for OpenVINO.
_HOMES = {
    "Camera": "robot.camera",
    "Detections": "core.detections",
    "Frame": "robot.frame",
    "Fruit": "robot.scene",
    "LiveView": "robot.view",
    "OrchardeyeError": "core.errors",
    "Picker": "robot.picker",
    "Recorder": "robot.recording",
    "Robot": "robot.arm",
    "Scene": "robot.scene",
    "cross_validate": "classify.folds",
    "evaluate": "detect.evaluation",
    "evaluate_classifier": "classify.evaluation",
    "load_classifier": "classify.classifier",
    "load_dataset": "annotations.loading",
    "load_detector": "detect.loading",
    "open_source": "robot.sources",
    "train": "detect.training",
    "train_classifier": "classify.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
