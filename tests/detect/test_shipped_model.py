"""The shipped model, through `detect` and `label`."""

import json
from itertools import islice

import numpy as np
import pytest

from orchardeye import evaluate, load_dataset, load_detector, open_source
from orchardeye.core import boxes
from orchardeye.core.images import Picture, write_image
from orchardeye.core.model_folder import shipped_models


@pytest.fixture(scope="module")
def detector():
    return load_detector()


@pytest.fixture(scope="module")
def canopy():
    with open_source("sim") as frames:
        (frame,) = islice(frames, 1)
    return frame.picture.rgb


@pytest.fixture
def photos(tmp_path, canopy):
    write_image(tmp_path / "photos/row1/tree.jpg", canopy)
    write_image(tmp_path / "photos/row2/tree.png", np.full((50, 70, 3), 90, np.uint8))
    return tmp_path / "photos"


def test_it_is_small_and_has_a_card():
    folder = shipped_models()["fruit"]
    assert sum(file.stat().st_size for file in folder.iterdir()) < 15e6
    assert "CC BY 4.0" in (folder / "README.md").read_text()


def test_it_finds_green_apples_that_it_never_saw(detector, data):
    held_out = load_dataset(data / "apples-green").subset("val")
    found = [detector(sample.picture(), 0.005) for sample in held_out.samples]
    assert evaluate(held_out, found).ap50 > 0.85


def test_a_file_its_bytes_and_its_array_give_the_same_fruit(detector, photos):
    file = photos / "row1/tree.jpg"
    from_file, from_array = detector(file, 0.5), detector(Picture.of(file).rgb, 0.3)
    assert len(from_file) > 10
    assert np.array_equal(detector(file.read_bytes(), 0.5).boxes, from_file.boxes)
    assert boxes.iou(from_file.boxes, from_array.boxes).max(axis=1).mean() > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (5, 3000), (700, 33)])
def test_any_shape_of_empty_picture_is_fine(detector, shape):
    found = detector(np.zeros((*shape, 3), np.uint8))
    assert (len(found), len(found.masks)) == (0, 0)


def test_detect_prints_draws_and_writes_coco(cli, photos, tmp_path):
    out, drawn = tmp_path / "found.json", tmp_path / "drawn"
    result = cli("detect", photos, "--crop", "orange", "--out", out, "--draw", drawn)
    tree, wall = map(json.loads, result.stdout.splitlines())
    coco = json.loads(out.read_text())
    assert wall["fruits"] == [] and {fruit["label"] for fruit in tree["fruits"]} == {"orange"}
    assert len(coco["annotations"]) == len(tree["fruits"])
    assert {"score", "bbox", "segmentation"} <= set(coco["annotations"][0])
    assert len(list(drawn.rglob("*.jpg"))) == 2


def test_detect_never_writes_over_labels_or_photos(cli, photos, tmp_path):
    labels = tmp_path / "labels.json"
    labels.write_text('{"annotations": [{"bbox": [0, 0, 1, 1]}]}')
    assert "labels.json" in cli("detect", photos, "--out", labels, status=1).stderr
    assert "not empty" in cli("detect", photos, "--draw", photos, status=1).stderr


def test_label_makes_boxes_and_then_outlines_them(cli, photos, tmp_path):
    cli("label", photos, tmp_path / "boxes", "--to", "voc")
    cli("label", tmp_path / "boxes", tmp_path / "outlined", "--to", "coco")
    boxed, outlined = (
        max(load_dataset(tmp_path / name).samples, key=lambda sample: len(sample.boxes))
        for name in ("boxes", "outlined")
    )
    assert len(boxed.boxes) > 10 and not boxed.outlined.any()
    assert outlined.boxes == pytest.approx(boxed.boxes, abs=0.01)
    assert outlined.outlined.mean() > 0.9
