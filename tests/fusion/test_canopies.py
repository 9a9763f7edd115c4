"""Accuracy and honesty among leaves, simulated and real."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from orchardeye import open_source
from orchardeye.core import boxes
from orchardeye.core.detections import Detections
from orchardeye.core.reading import read_json
from orchardeye.robot.crops import load_crop
from orchardeye.robot.fusion import locate_fruit
from orchardeye.robot.sim.canopy import Canopy, Growth
from orchardeye.robot.sim.render import render
from orchardeye.robot.sim.sensor import Sensor


@cache
def scene(seed, misalignment_deg):
    canopy = Canopy(seed, growth=Growth(distance_m=(0.8, 1.4), fruit_per_m=50))
    return render(canopy, Sensor(misalignment_deg=misalignment_deg))


@pytest.mark.parametrize(
    ("misalignment_deg", "median_mm", "most_mm"), [((0, 0), 2, 5), ((0.3, -0.4), 3, 8)]
)
def test_boxes_alone_in_a_simulated_canopy(misalignment_deg, median_mm, most_mm):
    tables = []
    for seed in (500, 501):
        frame, truth = scene(seed, misalignment_deg)
        located = locate_fruit(frame, truth.detections(), load_crop("apple"))
        errors = np.linalg.norm(located.center_m - truth.center_m, axis=1)
        assert np.nanmax(errors) < 0.04, "not even a nearly hidden fruit gets a leaf's place"
        in_depth = (abs(truth.center_m[:, :2]) < truth.center_m[:, 2:] * (0.65, 0.5)).all(axis=1)
        table = np.array([errors, located.sigma_m, located.visible - truth.visible])
        tables.append(table[:, in_depth & (truth.visible >= 0.4)])
    table = np.hstack(tables)
    errors, sigmas, visible = table[:, np.isfinite(table[0])]
    assert len(errors) >= 0.95 * table.shape[1] > 80
    assert (np.percentile(errors, (50, 95)) * 1e3 < (median_mm, most_mm)).all()
    assert (errors < 2 * sigmas).mean() >= 0.9
    assert np.median(sigmas) < 3 * np.median(errors)
    assert abs(visible).mean() < 0.06


@pytest.mark.parametrize(("own", "other"), [(500, 501), (501, 500)])
def test_the_depth_of_another_canopy_locates_nothing(own, other):
    (frame, truth), (wrong, _) = scene(own, (0, 0)), scene(other, (0, 0))
    mixed = replace(frame, depth=wrong.depth)
    assert not locate_fruit(mixed, truth.detections(), load_crop("apple")).found.any()


def test_real_apples_in_their_labelled_boxes(data):
    labels = read_json(data / "kinect-apples-truth" / "boxes.json")["annotations"]
    labels = [label for label in labels if label["image_id"] == 1]
    found = boxes.from_xywh(np.array([label["bbox"] for label in labels]))
    detections = Detections(found, np.ones(len(found)), np.zeros(len(found), int), ("apple",))
    with open_source(data / "kinect-apples") as frames:
        located = locate_fruit(next(iter(frames)), detections, load_crop())
    assert located.found.mean() >= 0.9
    clear = [not label["occluded"] and "width_mm" in label for label in labels]
    calipers = [label.get("width_mm", np.nan) for label in labels]
    assert abs(located.diameter_m * 1e3 - calipers)[clear].mean() < 2.9
    # This camera's depth lies 7 to 9 pixels below its colour.
    assert -10 < located.alignment[1, 2] * 917 < -5
