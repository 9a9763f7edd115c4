"""The GPU path, as far as it goes without a GPU: the same library, on its CPU provider."""

import numpy as np
import pytest

from orchardeye import load_detector, open_source
from orchardeye.core import boxes, gpu_runtime, runtime
from orchardeye.core.cpu_runtime import CpuRuntime


@pytest.fixture
def gpu_extra(monkeypatch):
    monkeypatch.setattr(runtime, "has_gpu_extra", lambda: True)


def test_onnx_runtime_finds_what_openvino_finds(monkeypatch, request):
    with open_source("sim") as frames:
        picture = next(iter(frames)).picture
    expected = load_detector()(picture, 0.5)
    request.getfixturevalue("gpu_extra")
    monkeypatch.setattr(gpu_runtime, "PROVIDER", "CPUExecutionProvider")
    detector = load_detector()
    found = detector(picture, 0.3)
    overlaps = boxes.iou(expected.boxes, found.boxes)
    assert isinstance(detector.run, gpu_runtime.GpuRuntime) and len(expected) > 10
    assert overlaps.max(axis=1).mean() > 0.95
    assert np.mean((expected.masks > 127) == (found.masks[overlaps.argmax(axis=1)] > 127)) > 0.95


def test_without_a_working_gpu_it_says_so_and_takes_the_cpu(gpu_extra, monkeypatch, caplog):
    monkeypatch.setattr(gpu_runtime, "PROVIDER", "AbsentProvider")
    assert isinstance(load_detector().run, CpuRuntime)
    assert "not the GPU" in caplog.text
