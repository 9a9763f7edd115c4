"""Centres and sizes against exact ray casting."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from balls import GREEN, PINHOLE, RAW, ROW, Ball, Leaf, photograph
from hypothesis import given, settings
from hypothesis import strategies as st

from orchardeye.core import masks
from orchardeye.detect.loading import load_outliner
from orchardeye.robot.camera import Camera
from orchardeye.robot.crops import load_crop
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion import locate_fruit
from orchardeye.robot.lens import Lens

ANY_FRUIT = load_crop()
BALL = Ball((0.05, -0.03, 0.9))
WIDE = Lens(640, 360, 330, 332, 322, 176, (-0.12, 0.03, 0.002, -0.001))


def errors_mm(located, balls):
    assert located.reason == [None] * len(balls)
    centers = np.linalg.norm(located.center_m - [ball.center for ball in balls], axis=1)
    return centers * 1e3, abs(located.diameter_m - [ball.diameter for ball in balls]) * 1e3


def assert_located(frame, detections, balls, within_mm=2, crop=ANY_FRUIT):
    located = locate_fruit(frame, detections, crop)
    assert np.max(errors_mm(located, balls)) < within_mm
    return located


@settings(max_examples=20)
@given(
    x=st.floats(-0.35, 0.35),
    y=st.floats(-0.14, 0.14),
    z=st.floats(0.4, 1.3),
    diameter=st.floats(0.045, 0.1),
    raw=st.booleans(),
)
def test_a_lone_ball_anywhere(x, y, z, diameter, raw):
    ball = Ball((x * z, y * z, z), diameter)
    frame, detections, _ = photograph([ball], RAW if raw else PINHOLE)
    located = assert_located(frame, detections, [ball], within_mm=2.5)
    assert located.visible[0] > 0.95
    assert located.center_px[0] == pytest.approx((320 + 600 * x, 180 + 600 * y), abs=0.7)


def test_the_corners_of_a_wide_distorting_lens():
    balls = [Ball((0.56 * x, 0.28 * y, 0.65)) for x in (-1, 1) for y in (-1, 1)]
    assert_located(*photograph(balls, Camera(WIDE))[:2], balls)


def test_a_ball_that_the_border_cuts():
    ball = Ball((0.468, 0, 0.9))
    located = assert_located(*photograph([ball])[:2], [ball], within_mm=3)
    assert 0.5 < located.visible[0] < 0.8


def test_quarter_millimetre_steps_give_the_same_metres():
    coarse = locate_fruit(*photograph([BALL])[:2], ANY_FRUIT)
    fine = locate_fruit(*photograph([BALL], replace(PINHOLE, depth_scale_m=0.00025))[:2], ANY_FRUIT)
    assert fine.center_m == pytest.approx(coarse.center_m, abs=2e-4)


@pytest.mark.parametrize("camera", [PINHOLE, RAW], ids=["registered", "raw"])
@pytest.mark.parametrize(
    "leaf",
    [
        Leaf((0.047, -0.028, 0.85)),
        Leaf((0.047, -0.028, 0.85), (0.02, 0.06)),
        Leaf((0.047, -0.028, 0.85), (0.02, 0.02)),
        Leaf((0.085, -0.028, 0.8), (0.04, 0.06)),
        Leaf((0.05, -0.07, 0.86), (0.08, 0.04)),
    ],
    ids=["across", "broad", "within", "right half", "top half"],
)
def test_a_leaf_before_the_fruit(leaf, camera):
    frame, detections, owner = photograph([BALL, leaf], camera)
    located = assert_located(frame, detections, [BALL], within_mm=3)
    share = (owner == 0).sum() / (photograph([BALL])[2] == 0).sum()
    assert located.visible[0] == pytest.approx(share, abs=0.1)


def test_glare_leaves_no_depth_in_the_middle():
    def blind(z, owner):
        z[(owner == 0) & (z < z.min() + 0.009)] = 0

    located = assert_located(*photograph([BALL], edit=blind)[:2], [BALL])
    assert located.visible[0] > 0.95


def test_flying_pixels_along_the_edge():
    def smear(z, owner):
        rim = cv2.morphologyEx(np.uint8(owner == 0), cv2.MORPH_GRADIENT, np.ones((5, 5))) > 0
        z[rim] = np.random.default_rng(1).uniform(0.88, 1.3, rim.sum())

    assert_located(*photograph([BALL], wall_m=1.3, edit=smear)[:2], [BALL])


def test_a_cluster_of_one_colour():
    balls = [Ball((0, 0, 0.9)), Ball((0.075, 0, 0.9)), Ball((0.0375, 0.05, 0.942))]
    assert_located(*photograph(balls)[:2], balls, within_mm=2.5)


@pytest.mark.parametrize(("crop", "height"), [("mandarin", 0.78), ("pear", 1.4), ("fruit", 1.2)])
def test_the_diameter_is_the_width_and_not_the_height(crop, height):
    ball = replace(BALL, height=height)
    assert_located(*photograph([ball])[:2], [ball], crop=load_crop(crop))


@pytest.mark.parametrize("camera", [PINHOLE, RAW], ids=["registered", "raw"])
@pytest.mark.parametrize("turn_deg", [(0.5, 0, 0), (-0.7, 0.9, 0.3)])
def test_depth_that_lies_off_colour_is_lined_up(turn_deg, camera):
    located = assert_located(*photograph(ROW, camera, turn_deg=turn_deg)[:2], ROW)
    found = np.degrees(cv2.Rodrigues(located.alignment[:3, :3])[0].ravel())
    assert found == pytest.approx(turn_deg, abs=0.08)


def test_a_lone_ball_is_lined_up_too():
    assert_located(*photograph([BALL], turn_deg=(0.4, 0.3, 0))[:2], [BALL])


@pytest.mark.parametrize("growth", [-0.04, 0.06, 0.12])
def test_tight_and_loose_boxes(growth):
    frame, detections, _ = photograph(ROW)
    sizes = np.tile(detections.boxes[:, 2:] - detections.boxes[:, :2], 2)
    boxes = detections.boxes + sizes * growth * (-1, -1, 1, 1)
    assert_located(frame, replace(detections, boxes=boxes), ROW)


@pytest.mark.parametrize("grain", [1, 8, 256])
@pytest.mark.parametrize("outlined", [False, True])
def test_a_picture_that_shows_nothing_leaves_box_and_depth(grain, outlined):
    frame, detections, _ = photograph(ROW)
    rgb = np.random.default_rng(0).integers(0, grain, frame.color.shape, np.uint8)
    dark = Frame(rgb, frame.depth, frame.camera)
    if outlined:
        detections = replace(detections, masks=load_outliner()(dark.picture, detections.boxes))
    assert_located(dark, detections, ROW, within_mm=2.5)


def test_a_mask_separates_fruit_and_leaf_of_one_colour():
    ball = replace(BALL, color=GREEN)
    frame, detections, owner = photograph([ball, Leaf((0.085, -0.028, 0.86), (0.035, 0.06))])
    shown = np.uint8(owner == 0) * 255
    mask = masks.sample(shown, masks.windows(detections.boxes[0]))
    assert_located(frame, replace(detections, masks=mask[None]), [ball])


@pytest.mark.parametrize("rows", [np.s_[:], np.s_[:16], np.s_[:0]], ids=["full", "half", "empty"])
def test_a_wrong_mask_gives_no_wrong_answer(rows):
    frame, detections, _ = photograph(ROW)
    grids = np.array(
        [
            masks.from_polygons([cv2.ellipse2Poly((50, 50), (50, 50), 0, 0, 360, 9)], box, 32)
            for box in [np.array([0.0, 0, 100, 100])] * len(ROW)
        ]
    )
    grids[7] = 0
    grids[7, rows] = 255
    located = locate_fruit(frame, replace(detections, masks=grids), ANY_FRUIT)
    errors = np.linalg.norm(located.center_m - [ball.center for ball in ROW], axis=1)
    assert located.found.sum() >= len(ROW) - 1
    assert errors[located.found].max() < 0.003
