"""Users' own Ultralytics files, checked against Ultralytics' own `predict`."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from toy import disc_set

from orchardeye import OrchardeyeError, load_detector, train
from orchardeye.core import boxes
from orchardeye.detect.train import ultralytics_bridge
from orchardeye.training.weights import read_weights

RGB = np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8).repeat(16, 0).repeat(16, 1)


@pytest.fixture(scope="module", params=["yolo26n", "yolov8n-seg"])
def checkpoint(request, tmp_path_factory):
    from ultralytics import YOLO  # After the bridge, which has set its switches.

    torch.manual_seed(0)
    yolo = YOLO(f"{request.param}.yaml")
    for layer in yolo.model.modules():  # Untrained, it would score everything alike.
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    yolo.model.train()(torch.from_numpy(RGB).permute(2, 0, 1)[None] / 255)
    path = tmp_path_factory.mktemp("own") / "best.pt"
    torch.save({"model": yolo.model, "train_args": {"imgsz": 128}}, path)
    return path, YOLO(path)


@pytest.mark.parametrize("suffix", [".pt", ".onnx"])
def test_the_best_box_is_the_one_that_ultralytics_gives(checkpoint, suffix):
    path, yolo = checkpoint
    if suffix == ".onnx":
        path = yolo.export(format="onnx", imgsz=128, simplify=False)
    expected = yolo.predict(RGB[..., ::-1].copy(), imgsz=128, conf=1e-5)[0].boxes
    expected = expected[expected.xywh[:, 2:].amin(dim=1) >= 1]  # It keeps boxes clipped to nothing.
    found = load_detector(path)(RGB, 1e-5)
    assert len(found.names) == 80
    assert found.scores[0] == pytest.approx(float(expected.conf[0]), rel=0.01)
    assert boxes.iou(found.boxes[:1], expected.xyxy[:1].numpy()) > 0.98


def test_training_starts_from_a_checkpoint_and_then_does_without_it(checkpoint, tmp_path):
    copy = checkpoint[0].copy(tmp_path / "start.pt")
    train(disc_set(tmp_path, count=4), tmp_path / "model", copy, epochs=1)
    first_layer = ultralytics_bridge.read_checkpoint(copy)[0].model[0].conv.weight
    copy.unlink()
    learned = read_weights(tmp_path / "model/weights.safetensors")[
        "dense.model.model.0.conv.weight"
    ]
    assert torch.allclose(learned, first_layer, atol=0.01)
    assert load_detector(tmp_path / "model").names == ("orange",)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"model": Trap()}, tmp_path / "trap.pt")
    with pytest.raises(OrchardeyeError, match=r"trap\.pt"):
        load_detector(tmp_path / "trap.pt")
    assert not (tmp_path / "ran").exists()


def test_a_model_folder_cannot_run_code(tmp_path):
    layers = ultralytics_bridge.layers_of("yolo26n") | {
        "activation": f"open('{tmp_path}/ran', 'w')"
    }
    recipe = {"family": "ultralytics", "backbone": "yolo26n"}
    about = {"format_version": 1, "names": ["a"], "recipe": recipe, "layers": layers}
    (tmp_path / "model.json").write_text(json.dumps(about))
    with pytest.raises(OrchardeyeError, match="cannot build"):
        load_detector(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["cut.onnx", "cut.pt", "notes.txt"])
def test_a_file_that_is_no_model_is_named(tmp_path, name):
    (tmp_path / name).write_text("half")
    with pytest.raises(OrchardeyeError, match=name):
        load_detector(tmp_path / name)
