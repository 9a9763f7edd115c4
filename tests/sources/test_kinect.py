import json
import sys
import time
from dataclasses import replace
from itertools import islice
from threading import Timer
from urllib.request import ProxyHandler, build_opener

import pytest
from sources.standin import pyk4a

from orchardeye import OrchardeyeError, open_source
from orchardeye.robot.sources.live import MAX_AGE_S

FAULTS = ["unplugged", "stalled", "frozen", "late", "torn", "no depth"]


def test_frames_are_raw_and_carry_their_capture_time(kinect):
    with open_source("kinect: color=720P, depth=nfov_2x2binned", fps=15) as frames:
        first, second = islice(frames, 2)
        assert frames.live and kinect.held
    assert not kinect.held
    assert [setting.name for setting in list(vars(kinect.config).values())[:4]] == [
        "RES_720P", "COLOR_MJPG", "NFOV_2X2BINNED", "FPS_15"
    ]  # fmt: skip
    assert (first.color, first.camera.depth.size) == (kinect.images[0][0], (320, 288))
    assert (first.name, second.name) == ("000000", "000001")
    assert first.time_s == first.captured_at == pytest.approx(pyk4a.true_time(first), abs=1e-6)
    assert first.age_s > second.age_s > 0


def test_a_known_latency_is_taken_off(kinect):
    with open_source("kinect:latency_s=0.04") as frames:
        frame = next(iter(frames))
    assert frame.time_s == pytest.approx(pyk4a.true_time(frame) - 0.04, abs=1e-6)


def test_a_slow_consumer_gets_the_newest_frame_and_the_count_of_the_others(kinect):
    with open_source("kinect") as source:
        frames = iter(source)
        first = next(frames)
        time.sleep(0.6)
        asked_at, second = time.monotonic(), next(frames)
    assert pyk4a.true_time(second) > asked_at - MAX_AGE_S
    assert second.dropped == round((second.time_s - first.time_s) * 30) - 1


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_costs_only_its_own_frames(kinect, fault):
    with open_source("kinect", stall_s=0.1) as source:
        frames = iter(source)
        next(frames)
        kinect.fault = fault
        time.sleep(0.4)
        mended_at = time.monotonic() + 0.1
        Timer(0.1, setattr, (kinect, "fault", None)).start()
        taken = list(islice(frames, 3))
    times = [pyk4a.true_time(frame) for frame in taken]
    assert mended_at - MAX_AGE_S < times[0] < times[1] < times[2]
    assert taken[-1].dropped >= 10
    assert taken[0].picture.rgb.shape == (720, 1280, 3)
    assert source.reconnections >= 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("unplugged", "no camera"), ("stalled", "stopped"), ("late", "late"), ("hung", "hung")],
)
def test_a_lasting_fault_is_an_error_in_bounded_time(kinect, fault, cause):
    with open_source("kinect", stall_s=0.1, timeout_s=0.8) as frames:
        kinect.fault = fault
        with pytest.raises(OrchardeyeError, match=f"kinect: no fresh frame for 0.8 s: .*{cause}"):
            list(islice(frames, 3))
        kinect.fault = None
    assert not kinect.held


def test_reconnection_never_takes_another_camera(kinect):
    pyk4a.UNITS.append(other := replace(kinect, serial="000999999912"))
    with open_source("kinect", timeout_s=0.8) as frames:
        kinect.fault = "unplugged"
        with pytest.raises(OrchardeyeError, match=f"cannot open device {kinect.serial}"):
            list(islice(frames, 3))
    assert other.config is None


@pytest.mark.parametrize("device", [1, "000999999912"])
def test_a_device_is_chosen_by_index_or_serial_number(kinect, device):
    pyk4a.UNITS.append(other := replace(kinect, serial="000999999912"))
    with open_source("kinect", device=device, depth="wfov_unbinned"):
        assert (kinect.held, other.held) == (False, True)
    assert other.config.camera_fps.name == "FPS_15"


def test_closing_ends_a_reader_on_another_thread(kinect):
    kinect.fault = "stalled"
    frames = open_source("kinect")
    Timer(0.1, frames.close).start()
    assert list(frames) == []


@pytest.mark.parametrize(
    ("source", "fault", "cause"),
    [
        ("kinect", "unplugged", "no camera is connected"),
        ("kinect", "no depth engine", "OpenGL"),
        ("kinect:device=3", None, "cannot open device 3, of 1"),
        ("kinect:color=4k", None, "choose from 720p"),
        ("kinect:color=3072p,fps=30", None, r"\[5, 15\]"),
        ("kinect:colour=720p", None, "colour"),
    ],
)
def test_a_camera_that_cannot_start_says_why_and_is_released(kinect, source, fault, cause):
    kinect.fault = fault
    with pytest.raises(OrchardeyeError, match=f"kinect: .*{cause}"):
        open_source(source)
    assert not kinect.held


def test_a_missing_sdk_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyk4a", None)
    with pytest.raises(OrchardeyeError, match=r"pip install '\.\[kinect\]'"):
        open_source("kinect")


def test_pick_serves_its_view_and_releases_the_camera_on_sigterm(start_with_kinect):
    process = start_with_kinect("pick", "kinect", "--view-address", "127.0.0.1:0")
    url = next(line for line in process.stderr if line.startswith("view: ")).split()[1]
    printed = [json.loads(process.stdout.readline()) for _ in range(2)]
    with build_opener(ProxyHandler({})).open(f"{url}scene") as response:
        assert json.load(response)["size"] == [1280, 720]
    process.terminate()
    _, errors = process.communicate()
    assert printed[0]["time_s"] < printed[1]["time_s"] and printed[1]["age_s"] > 0
    assert "released" in errors and "Traceback" not in errors
