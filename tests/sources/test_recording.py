import resource
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sources.recordings import SMALL, flat, jpeg, write_folder, write_mkv

from orchardeye import Frame, OrchardeyeError, open_source
from orchardeye.robot.recording import Recorder

STILL = Frame(jpeg((64, 48)), flat((64, 48), 1000), SMALL)


def moving_frames(count):
    random = np.random.default_rng(0)
    for index in range(count):
        pose = np.eye(4)
        pose[:3] = np.c_[Rotation.random(rng=random).as_matrix(), random.normal(size=3)]
        depth, ir = random.integers(0, 65536, (2, 48, 64), np.uint16)
        rgb = random.integers(0, 256, (48, 64, 3), np.uint8)
        yield Frame(rgb, depth, SMALL, 1.8e9 + index / 30, ir, pose)


def assert_same(replayed, frames):
    for copy, frame in zip(replayed, frames, strict=True):
        assert (copy.time_s, copy.camera) == (frame.time_s, frame.camera)
        np.testing.assert_array_equal(copy.picture.rgb, frame.picture.rgb)
        np.testing.assert_array_equal(copy.depth, frame.depth)
        np.testing.assert_array_equal(copy.ir, frame.ir)
        assert copy.pose is frame.pose or np.abs(copy.pose - frame.pose).max() < 1e-12


def test_arrays_times_and_poses_replay_without_loss(tmp_path):
    Recorder(tmp_path).record(moving_frames(20))
    assert_same(open_source(tmp_path), moving_frames(20))


def test_stills_stay_stills_under_their_names(tmp_path):
    Recorder(tmp_path / "copy").record(open_source(write_folder(tmp_path / "in", ["a.1", "é,b"])))
    replayed = open_source(tmp_path / "copy")
    assert [(frame.name, frame.time_s) for frame in replayed] == [("a.1", None), ("é,b", None)]


def test_the_command_turns_a_recording_into_a_folder(cli, tmp_path):
    mkv = write_mkv(tmp_path / "a.mkv", ["c", "cd", "cd", "cd"])
    assert "2 frames, 1 dropped" in cli("record", mkv, tmp_path / "out", "--seconds", 0.05).stdout
    assert_same(open_source(tmp_path / "out"), list(open_source(mkv))[:2])
    assert "not empty" in cli("record", mkv, tmp_path / "out", status=1).stderr


@pytest.mark.parametrize("change", [{"time_s": 1}, {"name": "../up"}, {"name": "000000"}])
def test_a_frame_that_the_folder_cannot_hold_is_refused(tmp_path, change):
    with pytest.raises(OrchardeyeError, match=r"differs|no file name"):
        Recorder(tmp_path).record([STILL, replace(STILL, **change)])
    assert open_source(tmp_path).count == 1


@pytest.mark.parametrize("overflowing", ["frames.csv", "png"])
def test_a_full_disk_leaves_the_earlier_frames_usable(tmp_path, caplog, overflowing):
    frames = [replace(STILL, time_s=index / 7) for index in range(200)]
    if overflowing == "png":
        frames[9] = replace(frames[9], ir=next(moving_frames(1)).ir)
    recorder, limits = Recorder(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    # The kernel then cuts writes short, just as it does on a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OrchardeyeError, match=f"{overflowing}: cannot write.* are usable"):
            recorder.record(frames)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert recorder.count >= 9
    assert_same(open_source(tmp_path), frames[: recorder.count])
    assert "skipping" not in caplog.text


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_recording_is_usable_and_the_camera_released(start_with_kinect, tmp_path, stop):
    process = start_with_kinect("record", "kinect", tmp_path / "out")
    while len(list(tmp_path.glob("out/color/0*"))) < 5 and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(stop)
    _, errors = process.communicate(timeout=120)
    assert "Traceback" not in errors
    assert "released" in errors or stop == signal.SIGKILL
    frames = list(open_source(tmp_path / "out"))
    assert len(frames) >= 4
    assert all(frame.picture.rgb.any() and frame.ir.shape == (288, 320) for frame in frames)
