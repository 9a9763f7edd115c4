"""Where frames come from: cameras, recordings and the simulator."""

import os
from functools import partial
from importlib import import_module
from pathlib import Path

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import validated
from orchardeye.robot.sources.base import Source
from orchardeye.robot.sources.live import LiveSource
from orchardeye.robot.sources.sdk import CAMERAS, import_sdk

_KINDS = "a source is kinect, realsense, sim, a Kinect .mkv or an RGB-D folder"


def open_source(source: str | os.PathLike[str], **options: object) -> Source:
    """Open `kinect`, `realsense`, `sim`, a Kinect `.mkv` or an RGB-D folder.

    A camera takes options as keywords or in its name: `kinect:device=1,color=720p`.
    """
    if isinstance(source, str):
        name, _, listed = source.partition(":")
        if name in CAMERAS:
            pairs = (pair.partition("=") for pair in listed.split(",") if pair.strip())
            return _camera(name, {key.strip(): value.strip() for key, _, value in pairs} | options)
    if options:
        raise OrchardeyeError(f"{source}: only a live camera takes {', '.join(options)}")
    # Each kind is imported when chosen, so that none pays for another's libraries.
    if source == "sim":
        from orchardeye.robot.sim.source import SimSource

        return SimSource()
    if not os.path.exists(source):  # noqa: PTH110 - Path("") would be the working folder.
        raise OrchardeyeError(f"{source}: no such file or folder; {_KINDS}")
    path = Path(source)
    if path.is_dir():
        from orchardeye.robot.sources.folder import FolderSource

        return FolderSource(path)
    if path.suffix.lower() == ".mkv":
        from orchardeye.robot.sources.mkv import MkvSource

        return MkvSource(path)
    raise OrchardeyeError(f"{source}: {_KINDS}")


def _camera(name: str, options: dict[str, object]) -> LiveSource:
    adapter = import_module(f"{__name__}.{name}")
    checked = validated(adapter.Options, options, name)
    return LiveSource(name, partial(adapter.connect, import_sdk(name), checked), checked)
