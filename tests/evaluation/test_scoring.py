from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from orchardeye import Detections, OrchardeyeError
from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.detect.evaluation import evaluate
from orchardeye.detect.evaluation.bootstrap import bootstrap
from orchardeye.detect.evaluation.mistakes import confusions, worst_images

NAMES = ("apple", "pear")


def boxes_at(places):
    return np.array([[20.0 * place, 0, 20 * place + 10, 10] for place in places]).reshape(-1, 4)


def truth(places, classes=None):
    classes = np.array(classes or [0] * len(places), int)
    return Sample(Path("a.jpg"), (6000, 40), boxes_at(places), classes)


def found(places, scores=None, classes=None, names=NAMES):
    scores = np.ones(len(places)) if scores is None else np.array(scores)
    return Detections(boxes_at(places), scores, np.array(classes or [0] * len(places), int), names)


def test_a_laden_tree_is_not_capped():
    dataset, predictions = Dataset(NAMES, [truth(range(250))]), [found(range(250))]
    result = evaluate(dataset, predictions)
    assert (result.ap, result.f1) == (1, 1)
    assert (
        result.capped.ap
        == evaluate(dataset, predictions, max_dets=100).ap
        == pytest.approx(41 / 101)
    )


def test_no_predictions_score_zero():
    result = evaluate(Dataset(NAMES, [truth([0, 1])]), [Detections.empty(())]).as_dict()
    assert [result[key] for key in ("ap", "ap50", "precision", "recall", "f1")] == [0] * 5
    assert (result["threshold"], result["count_error"]["bias"]) == (None, -2)


def test_a_class_that_is_never_predicted_counts_in_the_mean():
    dataset = Dataset((*NAMES, "plum"), [truth([0, 1], [0, 1])])
    result = evaluate(dataset, [found([0])])
    assert result.ap == 0.5
    assert [figures["ap"] for figures in result.classes.values()] == [1, 0, None]


def test_detections_on_background_images_are_false():
    dataset = Dataset(NAMES, [truth([0]), truth([])])
    result = evaluate(dataset, [found([0], [0.5]), found([0], [0.9])])
    assert (result.ap, result.precision, result.recall) == (0.5, 0.5, 1)


def test_rates_and_counts_are_taken_at_the_best_threshold():
    dataset = Dataset(NAMES, [truth([0, 1, 2]), truth([0])])
    predictions = [
        found([0, 9, 1, 8, 7, 6, 2], [0.9, 0.8, 0.7, 0.3, 0.3, 0.3, 0.3]),
        found([0, 5], [0.6, 0.6]),
    ]
    result = evaluate(dataset, predictions)
    assert (result.threshold, result.precision, result.recall) == (0.6, 3 / 5, 3 / 4)
    assert result.f1 == pytest.approx(2 / 3)
    assert result.count_error == pytest.approx({"mae": 0.5, "rmse": 0.5**0.5, "bias": 0.5})


def test_detections_in_a_crowd_are_neither_right_nor_wrong():
    sample = truth([0, 1])
    sample.boxes[1], sample.crowd[1] = (20, 0, 200, 10), True
    result = evaluate(Dataset(NAMES, [sample]), [found([2, 3, 0], [0.9, 0.8, 0.7])])
    assert (result.ap, result.precision, result.count_error["mae"]) == (1, 1, 0)


def test_a_pile_of_repeated_boxes_is_refused():
    with pytest.raises(OrchardeyeError, match="limit of 250,000"):
        evaluate(Dataset(NAMES, [truth([0] * 600)]), [found([0] * 600)])


def test_class_names_are_matched_by_name(caplog):
    one, two = Dataset(NAMES, [truth([0], [1])]), Dataset(NAMES, [truth([0, 1], [0, 1])])
    assert evaluate(two, [found([0, 1], classes=[1, 0], names=("PEAR", "Apple"))]).ap == 1
    assert evaluate(one, [found([0], names=("fruit",))]).ap == 1
    assert "'fruit', as the only labelled one, 'pear'" in caplog.text
    with pytest.raises(OrchardeyeError, match=r"fruit.*apple, pear.*--agnostic"):
        evaluate(two, [found([0, 1], names=("fruit",))])
    assert evaluate(two, [found([0, 1], names=("fruit",))], agnostic=True).ap == 1
    assert evaluate(two, [found([0, 1], classes=[0, 1], names=("apple", "leaf"))]).precision == 1
    assert "predictions of leaf, which the labels lack; add --agnostic" in caplog.text


def test_masks_are_scored_in_the_pixels_of_a_wide_image():
    box = np.array([[5000.0, 4, 5032, 36]])
    left_half = [np.array([[5000, 4], [5016, 4], [5016, 36], [5000, 36.0]])]
    dataset = Dataset(
        NAMES, [Sample(Path("a.jpg"), (6000, 40), box, np.array([0]), outlines=[left_half])]
    )
    grid = np.zeros((1, 40, 40), np.uint8)
    grid[:, 4:36, 4:17] = 255
    detections = Detections(box, np.ones(1), np.array([0]), NAMES, grid)
    result = evaluate(dataset, [detections], masks=True)
    assert result.ap == 1
    assert (result.masks.mean_iou, result.masks.ap) == pytest.approx((13 / 16, 0.7))
    with pytest.raises(OrchardeyeError, match="predictions have no masks"):
        evaluate(dataset, [replace(detections, masks=None)], masks=True)
    with pytest.raises(OrchardeyeError, match="labels have no outlines"):
        evaluate(Dataset(NAMES, [truth([0])]), [detections], masks=True)


def test_confusions_and_worst_images():
    dataset = Dataset(NAMES, [truth([0]), truth([0, 1, 2, 3], [0, 1, 1, 0])])
    result = evaluate(dataset, [found([0]), found([9, 1, 2, 0], classes=[1, 0, 1, 0])])
    assert confusions(result).tolist() == [[2, 0, 1], [1, 1, 0], [0, 1, 0]]
    ((image, *rows),) = worst_images(result, 5)
    assert (image, *(row.tolist() for row in rows)) == (1, [2, 3], [0, 1], [1, 3])


def noisy_model(seed, images, recall):
    random = np.random.default_rng(seed)
    places = [np.flatnonzero(random.random(10) < [recall] * 8 + [0.5] * 2) for _ in range(images)]
    return [found(own, random.random(len(own))) for own in places]


def test_weighting_an_image_is_the_same_as_repeating_it():
    samples = [truth(range(count)) for count in (8, 3, 0, 5)]
    samples[0].crowd[2] = True
    predictions, weights = noisy_model(0, 4, 0.7), np.array([2, 0, 1, 3])
    rows = np.arange(4).repeat(weights)
    repeated = evaluate(Dataset(NAMES, [samples[n] for n in rows]), [predictions[n] for n in rows])
    weighted = evaluate(Dataset(NAMES, samples), predictions).ranked.ap(weights)
    assert weighted == pytest.approx(np.nanmean(repeated.curves, axis=(0, 2)))


def test_bootstrap_tells_a_better_model_from_a_lucky_one():
    dataset = Dataset(NAMES, [truth(range(8))] * 40)
    models = [
        evaluate(dataset, noisy_model(seed, 40, recall))
        for seed, recall in enumerate([0.7, 0.7, 0.9])
    ]
    first, twin, better = bootstrap(models, resamples=200)
    assert first.own["ap"].low < models[0].ap < first.own["ap"].high
    assert twin.lead["ap"].value != 0
    assert not twin.lead["ap"].excludes_zero
    assert better.lead["ap"].low > 0
    assert bootstrap(models, resamples=200)[2] == better
