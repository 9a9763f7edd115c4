import cv2
import numpy as np
from sources.recordings import flat, jpeg, raw_calibration

from orchardeye import Camera, Frame, open_source
from orchardeye.core.images import read_raw
from orchardeye.robot.registration import registered_depth


def test_coarse_depth_agrees_with_the_sdks_registration(data):
    [frame] = open_source(data / "kinect-sdk/recording/recording.mkv")
    expected = read_raw(data / "kinect-sdk/recording/depth_in_color.png")[1::3, 1::3] / 1000
    found = registered_depth(frame.depth, frame.camera, 3)
    assert np.isfinite(found[expected > 0]).mean() > 0.97
    assert np.median(np.abs(found - expected)[expected > 0]) < 0.003


def test_raw_infrared_reaches_the_picture_where_colour_sees_the_same_spot():
    ir = flat((640, 576), 0)
    ir[328:336, 316:324] = 1000  # On the depth camera's axis, which is 32 mm left of colour's.
    camera = Camera.parse(raw_calibration().encode(), "test")
    frame = Frame(jpeg((1280, 720)), flat((640, 576), 500), camera, ir=ir)
    assert frame.picture.ir.shape == (720, 1280)
    spot = cv2.moments(frame.picture.ir.astype(np.float32))
    center = spot["m10"] / spot["m00"], spot["m01"] / spot["m00"]
    np.testing.assert_allclose(center, (639.5 - 614.4 * 0.032 / 0.5, 359.5), atol=0.3)
