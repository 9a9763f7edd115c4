"""Where frames come from: cameras, recordings and the simulator."""

import os
from pathlib import Path

from orchardeye.core.errors import OrchardeyeError
from orchardeye.robot.sources.base import Source


def open_source(source: str | os.PathLike[str]) -> Source:
    """Open `sim`, a Kinect `.mkv` or an RGB-D folder."""
    # Each kind is imported when chosen, so that none pays for another's libraries.
    if source == "sim":
        from orchardeye.robot.sim.source import SimSource

        return SimSource()
    path = Path(source)
    if os.path.isdir(source):  # noqa: PTH112 - Path("") would be the working folder.
        from orchardeye.robot.sources.folder import FolderSource

        return FolderSource(path)
    kinds = "kinect, realsense, sim, a Kinect .mkv or an RGB-D folder"
    if not os.path.exists(source):  # noqa: PTH110
        raise OrchardeyeError(f"{source}: no such file or folder; a source is {kinds}")
    if path.suffix.lower() != ".mkv":
        raise OrchardeyeError(f"{source}: a source is {kinds}")
    from orchardeye.robot.sources.mkv import MkvSource

    return MkvSource(path)
