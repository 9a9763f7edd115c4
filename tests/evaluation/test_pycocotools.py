"""Agreement with the reference implementation."""

import json

import pytest
from annotations.builders import files
from evaluation.reference import our_figures, pycocotools_figures, random_case
from hypothesis import given
from hypothesis import strategies as st

from orchardeye import load_detector
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.pairing import read_predictions
from orchardeye.annotations.predictions import write_detections
from orchardeye.annotations.saving import save_dataset
from orchardeye.detect.evaluation import evaluate
from orchardeye.detect.evaluation.comparison import compare


@given(seed=st.integers(0, 2**32), agnostic=st.booleans())
def test_box_and_mask_ap_agree_on_random_cases(tmp_path_factory, seed, agnostic):
    truth, results = random_case(seed)
    root = files(tmp_path_factory.mktemp("case"), {"truth.json": truth, "results.json": results})
    dataset = load_dataset(root / "truth.json", needs_images=False)
    predictions = read_predictions(root / "results.json", dataset)
    ours = evaluate(dataset, predictions, agnostic, masks=True, max_dets=100)
    for kind, evaluation in (("bbox", ours), ("segm", ours.masks)):
        expected = pycocotools_figures(truth, results, kind, agnostic)
        assert our_figures(evaluation) == pytest.approx(expected, abs=1e-9)


def test_box_ap_agrees_on_the_shipped_detectors_predictions(tmp_path, data):
    save_dataset(load_dataset(data / "apples-green").subset("val"), tmp_path / "set", "coco")
    dataset = load_dataset(tmp_path / "set")
    predictions = compare(dataset, {"shipped": load_detector()}).entrants[0].predictions
    pairs = zip(dataset.samples, predictions, strict=True)
    write_detections(tmp_path / "found.json", [(s.path, s.size, found) for s, found in pairs])
    truth = json.loads((tmp_path / "set/annotations/instances_val.json").read_text())
    results = json.loads((tmp_path / "found.json").read_text())["annotations"]
    expected = pycocotools_figures(truth, results)
    assert expected[0] > 0.05
    for found in (predictions, read_predictions(tmp_path / "found.json", dataset)):
        assert our_figures(evaluate(dataset, found, max_dets=100)) == pytest.approx(
            expected, abs=1e-4
        )
