from pathlib import Path

import numpy as np
import pytest
from annotations.builders import coco, files, voc

from orchardeye import Detections, OrchardeyeError
from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.pairing import read_predictions
from orchardeye.annotations.predictions import read_detections, write_detections
from orchardeye.annotations.saving import save_dataset

BOX = [8, 6, 24, 18]
RESULT = {"image_id": 1, "category_id": 1, "bbox": [8, 6, 16, 12], "score": 0.5}


def left_half(box):
    mask = np.zeros((1, 40, 40), np.uint8)
    mask[:, 4:36, 4:20] = 255
    return Detections(
        np.array([box], np.float32), np.array([0.75]), np.array([1]), ("a", "b"), mask
    )


def test_detections_come_back_from_their_file(tmp_path):
    written = left_half([100.25, 20.5, 180.25, 100.5])
    empty = Detections.empty(written.names)
    write_detections(
        tmp_path / "d.json",
        [(Path("x/f.1.jpg"), (640, 120), written), (Path("g.png"), (9, 9), empty)],
    )
    read = read_detections(tmp_path / "d.json")
    assert (list(read), len(read["g"]), read.sizes["f.1"]) == (["f.1", "g"], 0, (640, 120))
    found = read["f.1"]
    assert (found.boxes.tolist(), found.scores.tolist(), found.labels) == (
        written.boxes.tolist(),
        [0.75],
        ["b"],
    )
    assert found.masks[0, 9:55, 9:30].min() > 127 > found.masks[0, :, 34:].max()


def test_detections_are_neither_clipped_nor_in_need_of_scores(tmp_path):
    files(tmp_path, {"d.json": coco({"bbox": [-3.125, 6, 100, 12]})})
    found = read_detections(tmp_path / "d.json")["a"]
    assert (found.boxes.tolist(), found.scores.tolist(), found.masks) == (
        [[-3.125, 6, 96.875, 18]],
        [1],
        None,
    )


def test_detections_become_labels(tmp_path):
    sample = Sample.from_detections(
        files(tmp_path, {"a.jpg": ...}) / "a.jpg", (64, 48), left_half([8, 6, 40, 38])
    )
    save_dataset(Dataset(("a", "b"), [sample]), tmp_path / "out", "coco")
    (label,) = load_dataset(tmp_path / "out").samples
    assert label.areas[0] == pytest.approx(16 * 32, rel=0.05)


def predicted(root, truth, predictions, split=None):
    whole = load_dataset(files(root / "set", truth))
    dataset = whole.subset(split) if split else whole
    found = read_predictions(files(root, {"p.json": predictions}) / "p.json", dataset, whole)
    return [list(zip(one.labels, one.boxes.tolist(), strict=True)) for one in found]


def test_a_whole_file_is_matched_by_names_not_ids(tmp_path):
    truth = {"val.json": coco(images=["a.jpg", "b.jpg"]), "train.json": coco(images=["c.jpg"])}
    own = coco(
        {"category_id": 5},
        {"image_id": 2, "category_id": 5},
        images=["x/B.PNG", "c.jpg"],
        categories={5: "apple"},
    )
    assert predicted(tmp_path, truth, own, "val") == [[], [("apple", BOX)]]


def test_equal_stems_are_told_apart_by_their_folders(tmp_path):
    truth = {"train/a.jpg": ..., "val/a.jpg": ..., "val/a.xml": voc(("apple", *BOX))}
    own = coco({"image_id": 2}, images=["set/train/a.jpg", "set/val/a.jpg"])
    assert predicted(tmp_path, truth, own) == [[], [("apple", BOX)]]


def test_results_use_the_ids_of_the_splits_own_file(tmp_path):
    truth = {
        "train.json": coco(images=["t.jpg"], categories={1: "apple", 2: "pear"}),
        "val.json": coco(categories={1: "pear", 2: "apple"}),
    }
    assert predicted(tmp_path, truth, [RESULT], "val") == [[("pear", BOX)]]


def test_results_name_images_by_stem_where_labels_have_no_ids(tmp_path):
    truth = {"007.jpg": ..., "b.jpg": ..., "b.xml": voc(("apple", *BOX))}
    results = [RESULT | {"image_id": 7}, RESULT | {"image_id": "b"}]
    assert predicted(tmp_path, truth, results) == [[("apple", BOX)]] * 2


def test_predictions_on_smaller_images_are_scaled(tmp_path):
    own = coco({"bbox": [4, 3, 8, 6]}, size=(32, 24))
    assert predicted(tmp_path, {"c.json": coco({})}, own) == [[("apple", BOX)]]


@pytest.mark.parametrize(
    ("predictions", "cause"),
    [
        ([RESULT | {"image_id": n} for n in (1, 77, 78, 77)], "image_id 77, 78: not among"),
        (coco({}, {"image_id": 2}, images=["a.jpg", "z.jpg"]), r"labels lack: z\.jpg \(id 2\)"),
        ([RESULT, RESULT | {"category_id": 0}], "category_id 0: not among.*1: apple"),
        ([RESULT, RESULT | {"score": None}], r"results\[1\]: score"),
        ([RESULT | {"score": float("nan")}], r"results\[0\]: score"),
        ([RESULT | {"bbox": [8, 6, -1, 12]}], "negative"),
        ([RESULT, 5], r"\[1\]: expected an object"),
        ({"boxes": []}, "not a COCO file"),
    ],
)
def test_unusable_predictions_are_refused(tmp_path, predictions, cause):
    with pytest.raises(OrchardeyeError, match=rf"p\.json.*{cause}"):
        predicted(tmp_path, {"c.json": coco({})}, predictions)
