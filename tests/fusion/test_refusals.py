"""No answer, with the right reason, in place of a wrong one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from balls import PINHOLE, RAW, ROW, Ball, Leaf, detections_of, photograph
from hypothesis import given
from hypothesis import strategies as st

from orchardeye.robot.camera import Camera
from orchardeye.robot.crops import load_crop
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion import Refusal, locate_fruit
from orchardeye.robot.lens import Lens

ANY_FRUIT = load_crop()
BALL = Ball((0.05, -0.03, 0.9))


def reason(frame, detections, crop=ANY_FRUIT):
    located = locate_fruit(frame, detections, crop)
    for values in (located.center_m, located.diameter_m, located.sigma_m, located.visible):
        assert np.isnan(values[0]).all()
    assert located.center_px[0] == pytest.approx(detections.boxes[0].reshape(2, 2).mean(axis=0))
    return located.reason[0]


def unread(z, owner):
    z[owner == 0] = 0


@pytest.mark.parametrize("wall_m", [0.95, 1.1, 2])
@pytest.mark.parametrize("turn_deg", [(0, 0, 0), (0.5, 0, 0), (0, 1.2, 0)])
@pytest.mark.parametrize("camera", [PINHOLE, RAW], ids=["registered", "raw"])
def test_depth_only_behind_the_fruit(wall_m, turn_deg, camera):
    frame, detections, _ = photograph([BALL], camera, wall_m, turn_deg, edit=unread)
    assert reason(frame, detections) in (Refusal.NO_DEPTH, Refusal.NOT_FRUIT)


@pytest.mark.parametrize("wall_m", [0.95, 1.1, 2])
@pytest.mark.parametrize("noise_m", [0, 0.005])
def test_depth_that_sees_through_the_fruit(wall_m, noise_m):
    def through(z, owner):
        z[owner == 0] = wall_m

    frame, detections, _ = photograph([BALL], wall_m=wall_m, edit=through, noise_m=noise_m)
    assert reason(frame, detections) == Refusal.NOT_FRUIT


@pytest.mark.parametrize("behind_m", [0.15, 0.5])
@pytest.mark.parametrize("camera", [PINHOLE, RAW], ids=["registered", "raw"])
@pytest.mark.parametrize("spoilt", [1, len(ROW)])
def test_a_flat_patch_of_the_fruits_own_outline(behind_m, camera, spoilt):
    def flatten(z, owner):
        for number in range(spoilt):
            z[owner == number] = ROW[number].center[2] + behind_m

    located = locate_fruit(*photograph(ROW, camera, edit=flatten)[:2], ANY_FRUIT)
    assert located.found.tolist() == [number >= spoilt for number in range(len(ROW))]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("dark", [False, True])
def test_depth_of_foliage_alone(seed, dark):
    rng = np.random.default_rng(seed)
    places = rng.uniform((-0.6, -0.3, 1), (0.6, 0.3, 1.4), (250, 3))
    foliage = photograph([Leaf(place, rng.uniform(0.015, 0.05, 2)) for place in places])[0]
    frame, detections, _ = photograph(ROW)
    frame = Frame(frame.color * (not dark), foliage.depth, PINHOLE)
    assert not locate_fruit(frame, detections, ANY_FRUIT).found.any()


@pytest.mark.parametrize("half_size", [(0.05, 0.012), (0.02, 0.06), (0.02, 0.02)])
def test_depth_only_on_a_leaf_before_the_fruit(half_size):
    frame, detections, _ = photograph([BALL, Leaf((0.047, -0.028, 0.8), half_size)], edit=unread)
    assert reason(frame, detections) in (Refusal.NO_DEPTH, Refusal.NOT_FRUIT, Refusal.HIDDEN)


def test_a_box_on_a_leaf():
    frame, _, _ = photograph([Leaf((0, 0, 0.9), (0.06, 0.05))])
    assert reason(frame, detections_of([(295, 155, 345, 205)])) == Refusal.NOT_FRUIT


def test_green_among_red_fruit_is_trusted_less():
    frame, detections, _ = photograph(ROW)
    rgb, (left, top, right, bottom) = frame.color.copy(), detections.boxes[0].astype(int)
    window = rgb[top - 2 : bottom + 2, left - 2 : right + 2]
    window[window[..., 0] > 150] = 70, 170, 60
    red, green = (
        locate_fruit(f, detections, ANY_FRUIT) for f in (frame, replace(frame, color=rgb))
    )
    assert green.sigma_m[0] > 1.3 * red.sigma_m[0]
    assert green.sigma_m[1:] == pytest.approx(red.sigma_m[1:], rel=0.1)


def test_a_sliver_of_a_fruit():
    frame, _, _ = photograph([BALL, Leaf((0.068, -0.028, 0.85), (0.048, 0.09))])
    assert reason(frame, photograph([BALL])[1])


@pytest.mark.parametrize(("crop", "diameter"), [("cherry", 0.075), ("grapefruit", 0.03)])
def test_a_size_that_the_crop_never_has(crop, diameter):
    frame, detections, _ = photograph([replace(BALL, diameter=diameter)])
    assert reason(frame, detections, load_crop(crop)) == Refusal.SIZE


def test_a_fruit_beside_the_depth_cameras_view():
    camera = Camera(PINHOLE.color, Lens(160, 160, 360, 360, 80, 80), np.eye(4))
    assert reason(*photograph([Ball((0.35, 0, 0.9))], camera)[:2]) == Refusal.OUT_OF_VIEW


@pytest.mark.parametrize(
    "box", [(5, 5, 5, 40), (50, 50, 10, 10), (700, 10, 760, 70), (-9, -9, 0, 0)]
)
def test_a_box_that_holds_nothing(box):
    assert reason(photograph([BALL])[0], detections_of([box])) == Refusal.NO_BOX


@pytest.mark.parametrize("side", [np.nan, -np.inf])
def test_a_box_that_is_not_a_number(side):
    located = locate_fruit(photograph([BALL])[0], detections_of([(side, 0, 400, 200)]), ANY_FRUIT)
    assert located.reason == [Refusal.NO_BOX]


def test_two_boxes_on_one_fruit_give_one_target():
    frame, detections, _ = photograph([BALL])
    whole = detections.boxes[0]
    located = locate_fruit(frame, detections_of([whole - (0, 0, 20, 0), whole]), ANY_FRUIT)
    assert located.reason == [Refusal.REPEATED, None]


def test_no_detections():
    located = locate_fruit(photograph([BALL])[0], detections_of([]), ANY_FRUIT)
    assert (located.center_m.shape, located.found.shape, located.reason) == ((0, 3), (0,), [])


@given(
    boxes=st.lists(st.tuples(*[st.floats(-200, 900) | st.floats(-1e12, 1e12)] * 4), max_size=8),
    seed=st.integers(0, 99),
)
def test_noise_and_wild_boxes_give_numbers_or_reasons(boxes, seed):
    rng = np.random.default_rng(seed)
    rgb = cv2.resize(rng.integers(0, 256, (36, 64, 3), np.uint8), (640, 360))
    depth = rng.integers(0, rng.choice([1, 3, 1500, 2**16]), (360, 640), np.uint16)
    located = locate_fruit(Frame(rgb, depth, PINHOLE), detections_of(boxes), ANY_FRUIT)
    assert located.found.tolist() == [reason is None for reason in located.reason]
    assert np.isfinite(located.center_px).all()
    for values in (located.center_m, located.sigma_m, located.visible):
        assert np.isfinite(values[located.found]).all()


def test_threads_agree_and_the_input_is_left_alone():
    frame, detections, _ = photograph([BALL, Ball((-0.1, 0.05, 1.1))])
    detections = replace(detections, masks=np.full((2, 32, 32), 200, np.uint8))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: locate_fruit(frame, detections, ANY_FRUIT), range(16)))
    assert all(np.array_equal(result.center_m, results[0].center_m) for result in results)
    assert (detections.masks == 200).all()
    assert frame.depth.flags.writeable
