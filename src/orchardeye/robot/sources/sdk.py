"""Importing a camera maker's library, with the remedy if that fails."""

from importlib import import_module
from types import ModuleType

from orchardeye.core.errors import OrchardeyeError, needs_extra

_SDKS = {
    "kinect": ("pyk4a", "install libk4a1.4 and libk4a1.4-dev, as docs/cameras.md shows"),
    "realsense": ("pyrealsense2", "run sudo apt install libusb-1.0-0"),
}
CAMERAS = tuple(_SDKS)


def import_sdk(camera: str) -> ModuleType:
    module, remedy = _SDKS[camera]
    try:
        with needs_extra(camera):
            return import_module(module)
    except ImportError as error:
        cause = error.__cause__ or error
        raise OrchardeyeError(f"{module} does not load ({cause}): {remedy}") from error
