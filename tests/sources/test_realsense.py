"""The real SDK, streaming from its own software device."""

import time
from itertools import count, islice
from threading import Event, Thread

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from orchardeye import OrchardeyeError, open_source
from orchardeye.robot.sources.realsense import USB_ONLY

rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)

COLOR = np.full((720, 1280, 3), (200, 100, 50), np.uint8)
DEPTH = np.full((480, 848), 4000, np.uint16)
DISTORTION = [-0.055, 0.065, -0.0005, 0.0007, -0.021]


def filled(kind, **fields):
    made = kind()
    for name, value in fields.items():
        setattr(made, name, value)
    return made


class SoftwareCamera:
    def __init__(self):
        self.device, self.context = rs.software_device(), rs.context(USB_ONLY)
        self.device.register_info(rs.camera_info.serial_number, "123456789012")
        self.streams, self.silent, self.ended = {}, set(), Event()
        depth = self.add(
            rs.stream.depth, rs.format.z16, DEPTH, rs.distortion.brown_conrady, [0] * 5
        )
        model = rs.distortion.inverse_brown_conrady
        color = self.add(rs.stream.color, rs.format.rgb8, COLOR, model, DISTORTION)
        self.streams[rs.stream.depth][0].add_read_only_option(rs.option.depth_units, 0.00025)
        turn = Rotation.from_rotvec([0.02, -0.03, 0.05]).as_matrix().ravel().tolist()
        self.extrinsics = filled(rs.extrinsics, rotation=turn, translation=[0.015, 0.001, 0])
        depth.register_extrinsics_to(color, self.extrinsics)
        self.depth, self.color = (s.as_video_stream_profile().intrinsics for s in (depth, color))
        # The context forgets a software device unless the news of its arrival is kept.
        self.context.set_devices_changed_callback(lambda news: setattr(self, "news", news))
        self.device.add_to(self.context)

    def add(self, stream, pixel_format, pixels, model, coeffs):
        height, width = pixels.shape[:2]
        size = {"width": width, "height": height}
        pinhole = {"fx": width / 2, "fy": width / 2 + 1, "ppx": width / 2 + 3, "ppy": height / 2}
        lens = filled(rs.intrinsics, **size, **pinhole, model=model, coeffs=coeffs)
        layout = {"type": stream, "fmt": pixel_format, "bpp": pixels.strides[1], "fps": 30}
        described = filled(
            rs.video_stream, **size, **layout, uid=len(self.streams), intrinsics=lens
        )
        sensor = self.device.add_sensor(stream.name)
        self.streams[stream] = sensor, sensor.add_video_stream(described, True), pixels
        return self.streams[stream][1]

    def run(self):
        for number in count(1):
            if self.ended.wait(1 / 30):
                return
            stamp = {"timestamp": (time.time() - 0.02) * 1000, "frame_number": number}
            for stream, (sensor, profile, pixels) in self.streams.items():
                if stream not in self.silent:
                    frame = filled(
                        rs.software_video_frame,
                        bpp=pixels.strides[1],
                        stride=pixels.strides[0],
                        profile=profile.as_video_stream_profile(),
                        pixels=pixels,
                        domain=rs.timestamp_domain.global_time,
                        **stamp,
                    )
                    sensor.on_video_frame(frame)


@pytest.fixture
def realsense(monkeypatch):
    camera = SoftwareCamera()
    monkeypatch.setattr(rs, "context", lambda settings: camera.context)
    thread = Thread(target=camera.run)
    thread.start()
    yield camera
    camera.ended.set()
    thread.join()


def test_frames_and_geometry_agree_with_the_sdk(realsense):
    with open_source("realsense:device=123456789012") as source:
        frames = list(islice(source, 20))  # More than the SDK has buffers for.
        assert frames[-1].age_s >= 0.02
    frame, camera = frames[-1], frames[-1].camera
    assert frame.color[0, 0].tolist() == [200, 100, 50]
    for pixel in [[100, 50], [424, 240], [800, 450]]:
        expected = rs.rs2_deproject_pixel_to_point(realsense.depth, pixel, 1.0)
        expected = rs.rs2_transform_point_to_point(realsense.extrinsics, expected)
        point = camera.depth.rays(pixel) * frame.depth[0, 0] * camera.depth_scale_m
        point = camera.depth_to_color[:3] @ [*point, 1]
        np.testing.assert_allclose(point, expected, atol=1e-5)
        projected = rs.rs2_project_point_to_pixel(realsense.color, expected)
        np.testing.assert_allclose(camera.color.project(point), projected, atol=0.05)


def test_old_depth_is_never_paired_with_new_colour(realsense):
    with open_source("realsense", stall_s=0.5, timeout_s=1.5) as frames:
        next(iter(frames))
        realsense.silent.add(rs.stream.depth)
        with pytest.raises(OrchardeyeError, match="no fresh frame"):
            list(islice(frames, 4))
        realsense.silent.clear()
        assert next(iter(frames)).dropped > 20


@pytest.mark.parametrize(
    ("options", "cause"), [("color=640x480", "no mode with color=640x480"), ("device=7", "12345")]
)
def test_a_wrong_choice_says_why(realsense, options, cause):
    with pytest.raises(OrchardeyeError, match=cause):
        open_source(f"realsense:{options}")
