"""What Linux says of the cameras on its USB ports, which needs no SDK."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orchardeye.robot.doctor.finding import Finding

DEVICES = Path("/sys/bus/usb/devices")
NODES = Path("/dev/bus/usb")
_KINECT_DEPTH, _KINECT_COLOR = ("045e", "097c"), ("045e", "097d")
_USB_3_MBIT_S = 5000


class UsbCamera(NamedTuple):
    kind: str
    product: str
    ids: tuple[str, str]
    mbit_s: float
    node: Path


def attached_cameras() -> list[UsbCamera]:
    cameras = []
    for folder in sorted(DEVICES.glob("*")):
        fields = ("idVendor", "idProduct", "product", "speed", "busnum", "devnum")
        try:
            vendor, model, product, speed, bus, number = (
                (folder / field).read_text(errors="replace").strip() for field in fields
            )
            node, mbit_s = NODES / bus.zfill(3) / number.zfill(3), float(speed)
        except OSError, ValueError:  # An interface, or a device that has just gone.
            continue
        if (vendor, model) in (_KINECT_DEPTH, _KINECT_COLOR):
            cameras.append(UsbCamera("kinect", product, (vendor, model), mbit_s, node))
        elif "realsense" in product.lower():
            cameras.append(UsbCamera("realsense", product, (vendor, model), mbit_s, node))
    return cameras


def check_usb(cameras: list[UsbCamera]) -> Iterator[Finding]:
    if not cameras:
        fix = "for live frames, plug one into a USB 3 port; a Kinect also needs its power supply"
        yield Finding("usb", "note", "no Kinect or RealSense was found", fix)
    yield from map(_check_connection, cameras)
    seen = {camera.ids for camera in cameras}
    if (_KINECT_DEPTH in seen) != (_KINECT_COLOR in seen):
        fix = "connect its power supply, and plug it straight into a USB 3 port"
        yield Finding("usb", "fail", "only one of the Kinect's two cameras shows", fix)
    if _KINECT_DEPTH in seen and not os.environ.get("DISPLAY"):
        fix = "log in on the computer's own display; over SSH, then run export DISPLAY=:0"
        yield Finding("display", "note", "the Kinect's depth engine needs a display", fix)


def _check_connection(camera: UsbCamera) -> Finding:
    if not camera.node.exists():
        fix = f"in a container, pass {NODES} through"
        return Finding("usb", "fail", f"{camera.product}: {camera.node} is missing", fix)
    if not os.access(camera.node, os.R_OK | os.W_OK):
        vendor, model = camera.ids
        rule = f'ATTRS{{idVendor}}=="{vendor}", ATTRS{{idProduct}}=="{model}", '
        fix = (
            f"""run echo '{rule}GROUP="plugdev", MODE="0660"' """
            "| sudo tee -a /etc/udev/rules.d/99-orchardeye.rules and "
            "sudo usermod -aG plugdev $USER, then log in again and replug the camera"
        )
        return Finding("usb", "fail", f"{camera.product}: no permission for {camera.node}", fix)
    if camera.mbit_s < _USB_3_MBIT_S:
        fix = "use a USB 3 port and cable, without a hub"
        return Finding("usb", "fail", f"{camera.product}: only {camera.mbit_s:g} Mbit/s", fix)
    return Finding("usb", "ok", f"{camera.product}: {camera.mbit_s:g} Mbit/s")
