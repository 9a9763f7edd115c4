"""Every family learns, saves, reloads, detects and exports."""

import numpy as np
import pytest
from toy import disc_set

from orchardeye import OrchardeyeError, evaluate, load_dataset, load_detector, train
from orchardeye.detect.recipe import load_recipe
from orchardeye.detect.train.export import export

# Epochs on twelve toy pictures, and the AP50 that they must reach on the same pictures.
GOALS = {
    "yolo": (8, 0.8),
    "yolo-masks": (8, 0.8),
    "faster-rcnn": (20, 0.5),
    "mask-rcnn": (20, 0.5),
    "faster-rcnn-ir-early": (20, 0.5),
    "faster-rcnn-ir-late": (20, 0.5),
    "retinanet": (30, 0.5),
    "ssd": (40, 0.5),
    "yolo26n": (80, 0.2),
    "patch-cnn": (8, 0.5),
}


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    return disc_set(tmp_path_factory.mktemp("discs"))


@pytest.fixture(scope="module")
def trained(discs, tmp_path_factory):
    root = tmp_path_factory.mktemp("models")

    def folder_of(name):
        recipe = load_recipe(name).model_copy(update={"crop": 128, "batch": 4})
        train(discs, root / name, recipe, epochs=GOALS[name][0], resume=True)
        return root / name

    return folder_of


def detect_all(folder, dataset, count=4):
    detector = load_detector(folder)
    few = type(dataset)(dataset.names, dataset.samples[:count])
    return few, [detector(sample.picture(), 0.005) for sample in few.samples]


@pytest.mark.parametrize("name", GOALS)
def test_recipe_learns(name, trained, discs):
    masks = load_recipe(name).masks
    result = evaluate(*detect_all(trained(name), load_dataset(discs)), masks=masks)
    assert (result.masks or result).ap50 >= GOALS[name][1]


@pytest.mark.parametrize("name", ["yolo-masks", "mask-rcnn", "retinanet", "ssd", "yolo26n"])
def test_an_export_finds_the_same_at_another_size(name, trained, discs, tmp_path):
    export(trained(name), tmp_path / "onnx", int8=False)
    wide = np.hstack([sample.picture().rgb for sample in load_dataset(discs).samples[:3]])
    before, after = (load_detector(f)(wide, 0.005)[:3] for f in (trained(name), tmp_path / "onnx"))
    assert len(before) == 3
    assert after.boxes == pytest.approx(before.boxes, abs=0.1)
    assert after.scores == pytest.approx(before.scores, abs=0.01)
    if before.masks is not None:
        assert abs(after.masks.astype(int) - before.masks).mean() < 2


@pytest.mark.parametrize("name", ["yolo-masks", "mask-rcnn"])
def test_int8_still_finds_the_fruit(name, trained, tmp_path):
    before, after = export(trained(name), tmp_path / "int8")
    assert before.ap50 > 0.5 and after.ap50 > before.ap50 - 0.15
    assert (tmp_path / "int8/detector.onnx").stat().st_size < (
        trained(name) / "weights.safetensors"
    ).stat().st_size


def test_an_infrared_model_says_what_a_plain_photo_lacks(trained):
    with pytest.raises(OrchardeyeError, match="needs an infrared image"):
        load_detector(trained("faster-rcnn-ir-early"))(np.zeros((64, 64, 3), np.uint8))
