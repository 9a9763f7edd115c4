import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from picking.balls import DIAMETER, Plate, number_of, photograph

from orchardeye import Picker
from orchardeye.robot.arm import Gripper, Robot
from orchardeye.robot.order import picking_order

AHEAD = (0, 0, 1.0)


def only_fruit(plates=(), center=AHEAD, wall_m=2.0, **gripper):
    picker = Picker("apple", robot=Robot(gripper=Gripper(**gripper)))
    [fruit] = picker.locate(*photograph([center], plates, wall_m=wall_m)).fruits
    return fruit


def distance_to(plate, fruit):
    axis = fruit.pick_point_m - np.linspace(0, 0.15, 300)[:, None] * fruit.approach
    nearest = axis.clip((plate.x0, plate.y0, plate.z), (plate.x1, plate.y1, plate.z))
    return np.linalg.norm(axis - nearest, axis=1).min()


def test_a_free_fruit_is_approached_along_the_line_of_sight():
    center = np.array([0.3, -0.15, 1.0])
    fruit, sight = only_fruit(center=center), center / np.linalg.norm(center)
    assert fruit.pickable and fruit.reason is None
    assert fruit.approach == pytest.approx(sight, abs=0.01)
    assert fruit.pick_point_m == pytest.approx(center - sight * DIAMETER / 2, abs=0.003)


def test_a_fruit_far_below_the_camera_is_not_approached_over_its_stalk():
    assert only_fruit(center=(0, 0.26, 1.0)).approach[1] < 0.15


@pytest.mark.parametrize(
    ("plate", "heading"),
    [
        (Plate(-0.1, -0.1, -0.005, 0.1, 0.92), (-1, 0)),
        (Plate(0.005, -0.1, 0.1, 0.1, 0.92), (1, 0)),
        (Plate(-0.1, -0.1, 0.1, -0.005, 0.92), (0, -1)),
    ],
)
def test_the_approach_goes_round_a_leaf(plate, heading):
    fruit = only_fruit([plate])
    assert fruit.pickable
    assert fruit.approach[:2] @ heading > 0.4
    assert distance_to(plate, fruit) > 0.02
    assert not only_fruit([plate], max_tilt_deg=0).pickable


@given(
    st.floats(-0.08, 0.04), st.floats(-0.08, 0.04), st.floats(0.006, 0.08), st.floats(0.8, 0.945)
)
def test_no_clear_approach_touches_a_strip(x, y, width, z):
    plate = Plate(x, y, x + width, y + 0.1, z)
    for fruit in Picker("apple").locate(*photograph([AHEAD], [plate])).pickable:
        assert distance_to(plate, fruit) > 0.02


def cross(z, dark=False):
    return [Plate(-0.3, -0.007, 0.3, 0.007, z, dark), Plate(-0.007, -0.3, 0.007, 0.3, z, dark)]


@pytest.mark.parametrize(
    ("plates", "cause"),
    [(cross(0.93), "in the way"), (cross(0.93, dark=True), "not see"), (cross(0.6), "not see")],
)
def test_twigs_block_whether_near_dark_or_only_hiding_the_way(plates, cause):
    fruit = only_fruit(plates, max_tilt_deg=30)
    assert fruit.located and not fruit.pickable
    assert cause in fruit.reason


def test_a_highlight_is_no_obstacle():
    assert only_fruit([Plate(-0.01, -0.01, 0.01, 0.01, 0.95, dark=True)], max_tilt_deg=0).pickable


def test_a_highlight_on_a_fruit_far_off_the_axis_is_no_obstacle():
    glare = Plate(0.416, -0.014, 0.446, 0.014, 0.9, dark=True)
    assert only_fruit([glare], (0.48, 0, 1.0), max_tilt_deg=0).pickable


def test_a_lonely_reading_may_be_a_twig_anywhere_along_its_ray():
    frame, detections = photograph([AHEAD])
    picker = Picker("apple", robot=Robot(gripper=Gripper(clearance_m=0.06, max_tilt_deg=0)))
    assert picker.locate(frame, detections).pickable
    frame.depth[135, 261] = 1500
    assert not picker.locate(frame, detections).pickable


@pytest.mark.parametrize("x", [0, 0.0012, 0.0025, 0.0037])
def test_not_even_a_needle_passes_through_a_leaf(x):
    leaf = Plate(x - 0.012, -0.012, x + 0.012, 0.012, 0.88)
    fruit = only_fruit([leaf], (x, 0, 1.0), clearance_m=0.0005, max_tilt_deg=0)
    assert fruit.located and "in the way" in fruit.reason


def test_a_gripper_wider_than_the_fruit_needs_the_space_around_it_seen_and_free():
    assert only_fruit(wall_m=None).pickable
    assert only_fruit(clearance_m=0.06).pickable
    assert "not see" in only_fruit(wall_m=None, clearance_m=0.06).reason
    beside = [Plate(0.048, -0.1, 0.1, 0.1, 0.99)]
    assert only_fruit(beside).pickable
    assert "in the way" in only_fruit(beside, clearance_m=0.06).reason


def test_a_corridor_that_leaves_the_view_is_not_clear():
    fruit = only_fruit(center=(0, 0.325, 1.0), max_tilt_deg=0)
    assert fruit.located and "not see" in fruit.reason


def test_pickable_fruit_come_first_and_a_cluster_from_the_front():
    blocked, back, front, far = (0, 0, 1), (0.2, 0.0, 1.04), (0.28, 0.0, 0.98), (-0.5, 0.1, 1.2)
    twigs = [Plate(-0.1, -0.007, 0.1, 0.007, 0.93), Plate(-0.007, -0.1, 0.007, 0.1, 0.93)]
    picker = Picker("apple", robot=Robot(gripper=Gripper(max_tilt_deg=20)))
    scene = picker.locate(*photograph([blocked, far, back, front], twigs))
    assert [(number_of(fruit), fruit.pickable) for fruit in scene.fruits] == [
        (3, True),
        (2, True),
        (1, True),
        (0, False),
    ]
    assert scene.detections.scores.tolist() == [fruit.score for fruit in scene.fruits]


def test_the_order_does_not_zigzag():
    x = np.array([0, -0.2, 0.21, -0.4, 0.41, -0.6, 0.61])
    centers = np.column_stack([x, 0 * x, 1 + 0 * x])
    assert picking_order(centers, np.full(7, 0.07)).tolist() == [0, 1, 3, 5, 2, 4, 6]


@given(st.integers(0, 10_000), st.integers(0, 40))
def test_every_fruit_is_ordered_once_and_after_those_that_touch_it_in_front(seed, count):
    centers = np.random.default_rng(seed).uniform((-0.2, -0.2, 0.9), (0.2, 0.2, 1.2), (count, 3))
    order = picking_order(centers, np.full(count, 0.07))
    assert sorted(order) == list(range(count))
    for place, center in enumerate(centers[order]):
        later = centers[order[place:]]
        touching = later[np.linalg.norm(later - center, axis=1) < 0.08]
        assert (np.linalg.norm(touching, axis=1) >= np.linalg.norm(center) - 1e-9).all()
