"""Evaluation and calibration, with a stand-in network whose answers are known."""

import shutil

import numpy as np
import pytest
from classify.swatches import TINY, write_set

from orchardeye import OrchardeyeError, evaluate_classifier, load_classifier, load_detector
from orchardeye.classify.attributes import attributes_of
from orchardeye.classify.calibration import calibrated, calibration_error, softmax
from orchardeye.classify.classifier import Classifier
from orchardeye.classify.description import Description
from orchardeye.classify.report import write_pictures

NAMES = ("Apple_Bad", "Apple_Good", "Lime_Bad", "Lime_Good")
ABOUT = Description(
    names=NAMES, attributes=attributes_of(NAMES), recipe=TINY, side=32, max_distance=2
)


def answering(*outputs, about=ABOUT):
    return Classifier(about, lambda pixels: np.array([outputs]))


def test_figures_match_a_count_by_hand(tmp_path, caplog):
    root = write_set(tmp_path / "set", (("train", 1), ("val", 3)))
    shutil.rmtree(root / "val/Lime_Bad")
    shutil.copy(next((root / "train/Apple_Good").iterdir()), root / "val/Apple_Good/copy.png")
    (root / "val/Lime_Good/torn.jpg").write_bytes(b"\xff\xd8")
    result = evaluate_classifier(root, answering(0, 9, 0, 0, 1))
    figures = result.as_dict()
    assert (figures["images"], figures["accuracy"]) == (10, 0.4)
    assert figures["classes"]["Apple_Good"] == pytest.approx(
        {"images": 4, "precision": 0.4, "recall": 1, "f1": 4 / 7}
    )
    assert figures["f1"] == pytest.approx(4 / 7 / 3)
    assert figures["attributes"] == {"fruit": 0.7, "quality": 0.7}
    assert figures["calibration_error"] == pytest.approx(0.6, abs=0.001)
    assert (figures["unreadable"], figures["near_duplicates"]) == (1, 1)
    assert "torn.jpg" in caplog.text and "copy.png" in caplog.text
    write_pictures(result, tmp_path / "report")
    assert {p.name for p in (tmp_path / "report").iterdir()} == {"confusion.png", "mistakes.png"}


def test_a_set_of_varieties_is_scored_by_fruit_and_an_alien_one_refused(tmp_path):
    root = write_set(tmp_path, (("val", 1),), "{split}/{quality}{fruit}s")
    general = Description(
        names=("apple", "citrus"), aliases={"lime": "citrus"}, recipe=TINY, side=32
    )
    assert evaluate_classifier(root, answering(0, 5, 0, about=general)).confusion.tolist() == [
        [0, 2],
        [0, 2],
    ]
    alien = general.model_copy(update={"names": ("fig", "plum"), "aliases": {}})
    with pytest.raises(OrchardeyeError, match="not those of the images"):
        evaluate_classifier(root, answering(0, 5, 0, about=alien))


def test_each_attribute_is_unsure_on_its_own_and_all_are_for_a_strange_image():
    image = np.zeros((5, 5, 3), np.uint8)
    torn, strange = answering(0, 9, 0, 9.1, 1)(image), answering(0, 9, 0, 0, 3)(image)
    assert (torn.label, torn.best) == ("unsure", "Lime_Good")
    assert torn.attributes == {"fruit": "unsure", "quality": "good"}
    assert (strange.label, set(strange.attributes.values())) == ("unsure", {"unsure"})
    assert "unlike" in strange.reason and "likely" in torn.reason


def test_calibration_finds_a_known_overconfidence():
    rng = np.random.default_rng(0)
    honest = rng.normal(0, 2, (3000, 4))
    truth = (honest + rng.gumbel(size=honest.shape)).argmax(axis=1)
    about = calibrated(ABOUT, np.column_stack([3 * honest, rng.random(3000)]), truth)
    assert about.temperature == pytest.approx(3, rel=0.1)
    assert about.max_distance == pytest.approx(1.1 * 0.98, abs=0.01)
    scores = softmax(3 * honest / about.temperature).max(axis=1)
    assert calibration_error(scores, honest.argmax(axis=1) == truth) < 0.03


def test_a_few_flawless_answers_do_not_make_it_certain():
    outputs = np.tile([5.0, 0, 0, 0, 1], (8, 1))
    about = calibrated(ABOUT, outputs, np.zeros(8, int))
    assert softmax(outputs[0, :-1] / about.temperature)[0] == pytest.approx(0.9, abs=0.01)


def test_a_model_of_the_other_kind_is_named_as_such():
    with pytest.raises(OrchardeyeError, match="is a detector; this needs a classifier"):
        load_classifier("fruit")
    with pytest.raises(OrchardeyeError, match=r"is a classifier.*this needs a detector"):
        load_detector("lemon-quality")
    with pytest.raises(OrchardeyeError, match=r"shipped ones are fruit-type, lemon-quality$"):
        load_classifier("melon")
