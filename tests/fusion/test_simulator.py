"""The simulator's images must agree with the truth that it reports."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from balls import Ball, rays_of

from orchardeye import open_source
from orchardeye.robot.sim.canopy import Canopy, Growth
from orchardeye.robot.sim.mesh import LEAF
from orchardeye.robot.sim.render import render
from orchardeye.robot.sim.sensor import Sensor, kinect
from orchardeye.robot.sim.source import SimSource

CANOPY = Canopy(3, 1.5, Growth(leaves_per_m=400, height=(1, 1), lumpiness=0, taper=0))
CLEAN = Sensor(kinect(640), noise_m=0, blur_px=0, glare=0)
POSE = np.eye(4)
POSE[:3, :3], POSE[:3, 3] = cv2.Rodrigues(np.array([0.1, -0.2, 0.05]))[0], (0.2, 0.1, 0.1)


def skin_misses_mm(frame, truth):
    """How far the readings on the clear fruit lie from their true skins."""
    camera = frame.camera
    points = rays_of(camera.depth or camera.color) * frame.depth[..., None] * camera.depth_scale_m
    points = points[frame.depth > 0]
    if camera.depth:
        points = points @ camera.depth_to_color[:3, :3].T + camera.depth_to_color[:3, 3]
    truth = truth[truth.visible > 0.9]
    misses = [
        np.linalg.norm(points - center, axis=1) - diameter / 2
        for center, diameter in zip(truth.center_m, truth.diameter_m, strict=True)
    ]
    misses = np.concatenate([miss[miss < 0.01] for miss in misses])
    assert len(misses) > 3000
    return abs(misses) * 1e3


@pytest.mark.parametrize("registered", [False, True])
def test_depth_lies_on_the_true_fruit(registered):
    frame, truth = render(CANOPY, replace(CLEAN, registered=registered), POSE)
    assert (frame.camera.depth is None) == registered
    assert np.median(skin_misses_mm(frame, truth)) < 1
    world = truth.center_m @ POSE[:3, :3].T + POSE[:3, 3]
    assert world == pytest.approx(CANOPY.centers_m[truth.ids])


def test_misalignment_moves_depth_off_the_fruit():
    frame, truth = render(CANOPY, replace(CLEAN, misalignment_deg=(0, 0.5)))
    assert np.median(skin_misses_mm(frame, truth)) > 2


def test_boxes_and_visible_shares_agree_with_the_picture():
    frame, truth = render(CANOPY, CLEAN)
    red, green, _ = frame.picture.rgb.astype(int).transpose(2, 0, 1)
    assert (
        (red > green)[truth.owner >= 0].mean()
        > 0.9
        > 0.1
        > (red > green)[truth.owner == LEAF].mean()
    )
    central = truth[(abs(truth.center_m[:, :2]) < 0.35).all(axis=1)]
    rays = rays_of(frame.camera.color)
    for fruit, center, diameter, visible in zip(
        central.ids, central.center_m, central.diameter_m, central.visible, strict=True
    ):
        whole = np.isfinite(Ball(center, diameter).hit(np.zeros(3), rays)).sum()
        # A fruit's square shoulders make its outline a little larger than the ball's.
        assert 0.98 < (truth.owner == fruit).sum() / whole / visible < 1.12
    assert ((truth.boxes - truth.whole_boxes) * (1, 1, -1, -1) >= -0.5).all()


def test_clearance_is_the_distance_to_the_nearest_surface():
    bare = Canopy(0, 1, replace(CANOPY.growth, fruit_per_m=1, leaves_per_m=0, distance_m=(1, 1)))
    center, radius = bare.centers_m[0], bare.diameters_m[0] / 2
    start, end = center - (0.2, 0, radius + 0.02), center - (-0.2, 0, radius + 0.02)
    assert bare.clearance_m(start, end) == pytest.approx(0.02, abs=0.002)
    assert bare.clearance_m(start, end, ignore=0) > 0.04


def test_a_drive_is_seeded_timed_and_finite():
    source = SimSource(CANOPY, Sensor(kinect(320)), frames=2, speed_m_s=0.5, fps=5)
    first, second = source
    assert (first.time_s, second.time_s) == (0, 0.2)
    assert second.pose[:3, 3] - first.pose[:3, 3] == pytest.approx((0.1, 0, 0))
    again = next(iter(source))
    assert again.color == first.color
    assert np.array_equal(again.depth, first.depth)
    assert isinstance(open_source("sim"), SimSource)


def test_night_darkens_colour_and_not_infrared():
    day, night = (render(CANOPY, replace(CLEAN, night=night))[0] for night in (False, True))
    assert night.picture.rgb.mean() < day.picture.rgb.mean() / 2
    assert night.ir.mean() == pytest.approx(day.ir.mean(), rel=0.05)
