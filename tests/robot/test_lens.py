import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchardeye import Camera, OrchardeyeError
from orchardeye.robot.lens import Lens

STRONG = (0.5, -2.6, 0.001, -0.002, 1.5, 0.38, -2.4, 1.42)


@given(st.integers(0, 10**6))
def test_projection_agrees_with_opencv_and_rays_undo_it(seed):
    random = np.random.default_rng(seed)
    distortion = random.normal(size=8) * (0.05, 0.01, 0.002, 0.002, 0.002, 0.03, 0.005, 0.001)
    lens = Lens(1280, 720, 610, 612, 640.2, 365.7, tuple(distortion))
    points = random.uniform((-0.8, -0.5, 1), (0.8, 0.5, 3), (50, 3))
    matrix = np.array([[610, 0, 640.2], [0, 612, 365.7], [0, 0, 1]])
    expected = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, distortion)[0]
    expected = expected.reshape(-1, 2)
    np.testing.assert_allclose(lens.project(points), expected, atol=1e-6)
    np.testing.assert_allclose(lens.rays(expected) * points[:, 2:], points, atol=1e-6)


def test_every_pixel_of_a_strongly_distorted_lens_has_a_ray():
    lens = Lens(1920, 1080, 917, 917, 959, 549, STRONG)
    pixels = np.stack(np.meshgrid(np.linspace(0, 1919, 200), np.linspace(0, 1079, 100)), axis=-1)
    np.testing.assert_allclose(lens.project(lens.rays(pixels)), pixels, atol=1e-4)


def test_points_behind_or_far_outside_the_view_never_land_in_the_image():
    barrel = Lens(640, 480, 500, 500, 320, 240, (-0.2,))
    # The bare polynomial would put the second point back at the centre.
    assert np.isnan(barrel.project([[0, 0, -1], [5**0.5, 0, 1], [0, 0, 0]])).all()
    assert np.isnan(barrel.rays([[5000, 240], [np.nan, 0]])).all()


@pytest.mark.parametrize(
    "change", [{"fx": 0}, {"fy": np.nan}, {"width": 0}, {"cx": np.inf}, {"distortion": [0.1] * 9}]
)
def test_impossible_lenses_are_refused(change):
    with pytest.raises(OrchardeyeError, match=next(iter(change))):
        Lens(**{"width": 64, "height": 48, "fx": 50, "fy": 50, "cx": 32, "cy": 24} | change)


@pytest.fixture(params=["retail", "legacy-16x9", "rational-6kt"])
def unit(request, data):
    """A real Kinect's calibration, and what its SDK makes of it."""
    folder = data / "kinect-sdk" / request.param
    sdk = json.loads((folder / "sdk_values.json").read_text())
    factory = Camera.load(folder / "calibration.json")

    def in_modes(color, depth):
        modes = sdk["color"][color], sdk["depth"][depth]
        return factory.fitted(*[(mode["width"], mode["height"]) for mode in modes])

    return in_modes, sdk


def test_every_kinect_mode_has_the_sdks_intrinsics(unit):
    in_modes, sdk = unit
    for color in sdk["color"]:
        for depth in sdk["depth"]:
            camera = in_modes(color, depth)
            for lens, mode in (
                (camera.color, sdk["color"][color]),
                (camera.depth, sdk["depth"][depth]),
            ):
                for name in ("width", "height", "fx", "fy", "cx", "cy"):
                    assert getattr(lens, name) == pytest.approx(mode[name], abs=0.01)


def test_kinect_points_agree_with_the_sdk(unit, tmp_path):
    def column(samples, name, size):
        return np.array([sample[name] or [np.nan] * size for sample in samples])

    def lifted(lens, samples, pixels):
        depths = np.array([[sample["depth_mm"] or np.nan] for sample in samples])
        return lens.rays(column(samples, pixels, 2)) * depths

    def check(found, samples, name, tolerance):
        expected = column(samples, name, found.shape[1])
        np.testing.assert_allclose(found, expected, atol=tolerance, rtol=0)

    in_modes, sdk = unit
    for group in sdk["samples"]:
        # Through a file, so that saving is shown to lose nothing.
        in_modes(group["color_resolution"], group["depth_mode"]).save(tmp_path / "camera.json")
        camera = Camera.load(tmp_path / "camera.json")
        for name, lens in ("color", camera.color), ("depth", camera.depth):
            forward, back = group[f"{name}_3d_to_2d"], group[f"{name}_2d_to_3d"]
            check(lens.project(column(forward, "xyz_mm", 3)), forward, "uv", 0.01)
            check(lifted(lens, back, "uv"), back, "xyz_mm", 0.1)
        across = group["depth_pixel_to_color_pixel"]
        moved = lifted(camera.depth, across, "depth_uv") @ camera.depth_to_color[:3, :3].T
        moved += camera.depth_to_color[:3, 3] * 1000
        check(moved, across, "color_xyz_mm", 0.1)
        check(camera.color.project(moved), across, "color_uv", 0.01)
