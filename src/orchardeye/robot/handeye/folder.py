"""Calibrating from a folder of pictures and a table of the arm's poses."""

import logging
from pathlib import Path

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture, find_images
from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.robot.arm import MountingKind
from orchardeye.robot.arm_poses import read_poses_by_frame
from orchardeye.robot.camera import Camera
from orchardeye.robot.handeye.board import Board
from orchardeye.robot.handeye.solving import MAX_RESIDUAL_MM, Calibration, View, solve
from orchardeye.robot.naming import naming
from orchardeye.robot.sources.frames_csv import loose_name

log = logging.getLogger(__name__)


def calibrate_folder(
    folder: Path,
    poses: Path,
    kind: MountingKind,
    board: Board,
    max_residual_mm: float = MAX_RESIDUAL_MM,
    progress: Progress = silent,
) -> Calibration:
    """`folder` is an RGB-D folder, whose depth is not needed. Only frames in `poses` are used."""
    images = {loose_name(path.stem): path for path in find_images([folder / "color"])}
    raw = folder / "calibration.json"
    camera = Camera.load(raw if raw.exists() else folder / "camera.json")
    flanges = read_poses_by_frame(poses)
    if unknown := [name for name in flanges if name not in images]:
        raise OrchardeyeError(f"{poses}: {folder / 'color'} has no picture {unknown[0]}")
    views = []
    for name in tracked(flanges, "Finding the board", progress):
        picture = Picture.of(images[name])
        with naming(images[name]):
            lens = camera.fitted(picture.size, picture.size).color
        if sighting := board.find(picture, lens):
            views.append(View(images[name].stem, flanges[name], sighting))
        else:
            log.warning("%s: too little of the board shows; left out", images[name])
    with naming(poses):
        return solve(views, kind, max_residual_mm)
