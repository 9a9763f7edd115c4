import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from sources.recordings import SMALL, flat, jpeg, raw_calibration

from orchardeye import Camera, Frame, OrchardeyeError
from orchardeye.robot.rigid import from_position_and_quaternion

LENS = {"width": 64, "height": 48, "fx": 50, "fy": 50, "cx": 31.5, "cy": 23.5}
SHIFT = [[1, 0, 0, -0.032], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
IN_MM = [[1, 0, 0, -32], *SHIFT[1:]]
DEPTH = flat((64, 48), 1000)


def test_a_minimal_file_gets_the_defaults(tmp_path):
    path = tmp_path / "camera.json"
    path.write_text(json.dumps({"color": LENS | {"distortion": [0, 0]}}), "utf-8-sig")
    assert Camera.load(str(path)) == SMALL
    assert hash(Camera.load(path)) == hash(SMALL)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"color": LENS | {"fx": 0}}, "color.*fx"),
        ({"color": LENS | {"distorsion": [0.1]}}, "distorsion"),
        ({"color": LENS, "depth": LENS}, "both or neither"),
        ({"color": LENS, "depth": LENS, "depth_to_color": IN_MM}, "millimetres"),
        ({"color": LENS, "depth": LENS, "depth_to_color": np.transpose(SHIFT).tolist()}, "transp"),
        ({"color": LENS, "depth": LENS, "depth_to_color": [[1, 0], [0]]}, "4x4"),
        ({"color": LENS, "depth_scale_m": 1000}, "depth_scale_m"),
        ({"color": LENS, "version": 2}, "version"),
        ({"CalibrationInformation": {"Cameras": []}}, "no camera at"),
        (json.loads(raw_calibration().replace("BrownConrady", "Theta")), "ModelType"),
        ([], "content"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "camera.json"
    path.write_text(json.dumps(content))
    with pytest.raises(OrchardeyeError, match=f"camera.json: .*{cause}"):
        Camera.load(path)


def test_a_frame_picks_the_kinect_mode_from_its_images():
    factory = Camera.parse(raw_calibration().encode() + b"\0", "test")
    raw = Frame(jpeg((1280, 720)), flat((512, 512), 1), factory).camera
    assert (raw.color.fx, raw.color.cy, raw.depth.fx) == pytest.approx((614.4, 359.5, 256))
    registered = Frame(jpeg((1280, 720)), flat((1280, 720), 1), factory).camera
    assert (registered.color, registered.depth) == (raw.color, None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"depth": DEPTH.astype(np.uint8)}, "8-bit"),
        ({"depth": DEPTH / 1000}, "uint16"),
        ({"depth": DEPTH[::2, ::2]}, "32x24, but the calibration is for 64x48"),
        ({"color": jpeg((32, 24))}, "colour image is 32x24"),
        ({"color": b"nonsense"}, "not an image"),
        ({"color": "a.jpg"}, "RGB array"),
        ({"camera": "camera.json"}, "Camera.load"),
        ({"time_s": np.nan}, "time_s"),
        ({"pose": np.diag([2, 2, 2, 1])}, "no scale"),
        ({"pose": np.diag([1, 1, -1, 1])}, "no mirror"),
    ],
)
def test_a_bad_frame_is_refused(change, cause):
    with pytest.raises(OrchardeyeError, match=cause):
        Frame(**{"color": jpeg((64, 48)), "depth": DEPTH, "camera": SMALL} | change)


def test_a_frame_keeps_its_jpeg_and_takes_either_byte_order():
    frame = replace(Frame(jpeg((64, 48)), DEPTH.astype(">u2"), SMALL, ir=DEPTH), time_s=1)
    assert frame.color == jpeg((64, 48))
    assert frame.depth.dtype.isnative
    assert frame.depth.max() == frame.picture.ir.max() == 1000
    assert frame.age_s is None


@given(st.integers(0, 10**6))
def test_quaternions_agree_with_scipy(seed):
    rotation = Rotation.random(rng=seed)
    pose = from_position_and_quaternion([1, 2, 3, *rotation.as_quat()])
    np.testing.assert_allclose(pose[:3], np.c_[rotation.as_matrix(), [1, 2, 3]], atol=1e-12)
