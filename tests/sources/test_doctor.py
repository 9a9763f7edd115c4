import json
import os
import sys

import pytest

from orchardeye.robot.doctor import examine, usb
from orchardeye.robot.doctor.trials import check_model, check_sdks, check_source


@pytest.fixture
def plug(tmp_path, monkeypatch):
    """Add a device to a made-up sysfs."""
    monkeypatch.setattr(usb, "DEVICES", tmp_path / "sys")
    monkeypatch.setattr(usb, "NODES", tmp_path / "dev")
    monkeypatch.setenv("DISPLAY", ":0")

    def add(number, ids, product="Azure Kinect", speed=5000):
        vendor, model = ids.split(":")
        fields = {"idVendor": vendor, "idProduct": model, "product": product, "speed": speed}
        for name, value in (fields | {"busnum": 2, "devnum": number}).items():
            (usb.DEVICES / f"2-{number}").mkdir(parents=True, exist_ok=True)
            (usb.DEVICES / f"2-{number}" / name).write_text(f"{value}\n")
        (usb.DEVICES / f"2-{number}:1.0").mkdir()
        (usb.NODES / "002").mkdir(parents=True, exist_ok=True)
        (usb.NODES / "002" / f"{number:03}").touch()

    return add


def usb_faults():
    findings = usb.check_usb(usb.attached_cameras())
    return [f"{found.detail}: {found.fix}" for found in findings if found.status != "ok"]


def test_a_working_kinect_is_found_and_tried(plug, kinect):
    plug(4, "045e:097c")
    plug(5, "045e:097d")
    findings = {finding.topic: finding for finding in examine()}
    assert "fail" not in [finding.status for finding in findings.values()]
    assert "1280x720, depth in 100%" in findings["source"].detail
    assert "ms to decode and search" in findings["model"].detail
    assert not kinect.held


def test_usb_faults_come_with_their_remedies(plug, monkeypatch):
    plug(3, "045e:0745", "Keyboard", 12)
    assert "no Kinect or RealSense" in usb_faults()[0]
    plug(4, "045e:097c", speed=480)
    monkeypatch.delenv("DISPLAY")
    slow, half, display = usb_faults()
    assert "USB 3" in slow and "power supply" in half and "DISPLAY" in display
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert 'ATTRS{idProduct}=="097c"' in usb_faults()[0]


def test_a_missing_sdk_is_a_failure_only_if_it_is_needed(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyk4a", None)
    assert next(check_sdks([])).status == "note"
    finding = next(check_sdks(["kinect"]))
    assert finding.status == "fail" and "[kinect]" in finding.fix


def test_a_broken_library_is_reported_instead_of_raised(plug, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    install, *_ = examine()
    assert install.status == "fail" and "av does not load" in install.detail


def test_a_camera_or_model_that_does_not_work_is_a_failure(kinect, tmp_path):
    kinect.fault = "no depth engine"
    assert "OpenGL" in check_source("kinect").detail
    assert check_model(tmp_path / "absent").status == "fail"


def test_the_command_fails_if_a_check_does(cli, tmp_path):
    lines = cli("doctor", tmp_path / "absent", "--json", status=1).stdout.splitlines()
    assert {"source": "fail", "install": "ok"}.items() <= {
        finding["topic"]: finding["status"] for finding in map(json.loads, lines)
    }.items()
