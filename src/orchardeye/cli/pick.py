"""Commands: pick and demo."""

import os
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from orchardeye.cli.console import progress_bars, stderr
from orchardeye.cli.options import (
    CropOption,
    CropsOption,
    DetectionsOption,
    RobotOption,
    WeightsOption,
)
from orchardeye.core.progress import silent
from orchardeye.core.writing import require_vacant

app = typer.Typer()


@app.command()
def pick(
    source: Annotated[
        str, typer.Argument(help="kinect, realsense, sim, a Kinect .mkv or an RGB-D folder.")
    ],
    weights: WeightsOption = None,
    crop: CropOption = None,
    crops: CropsOption = None,
    detections: DetectionsOption = None,
    robot: RobotOption = None,
    arm_poses: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="For a wrist camera: the flange's poses over time_s."),
    ] = None,
    fruit_type: Annotated[
        str | None,
        typer.Option("--type", metavar="MODEL", help="Name each fruit, by fruit-type or your own."),
    ] = None,
    quality: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Grade each fruit by this classifier.")
    ] = None,
    ripeness: Annotated[
        bool, typer.Option("--ripeness", help="Judge ripeness by the crop's colours.")
    ] = False,
    ripeness_model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Judge ripeness by this classifier.")
    ] = None,
    frames: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for a picture of each frame.")
    ] = None,
    view: Annotated[bool, typer.Option("--view", help="Serve a live web page.")] = False,
    view_address: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Where to serve it. Beyond this computer, visitors need the token in its link, "
            "which ORCHARDEYE_VIEW_TOKEN can set.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
) -> None:
    """Print each frame's fruit, with 3D picking points, as a line of JSON."""
    from orchardeye.core.images import write_image
    from orchardeye.robot.crops import load_crop
    from orchardeye.robot.overlay import draw_scene
    from orchardeye.robot.picker import Picker
    from orchardeye.robot.scene_log import scene_log
    from orchardeye.robot.sources import open_source

    if draw:
        require_vacant(draw)
    arm_pose = None
    if arm_poses:
        from orchardeye.robot.arm_poses import ArmLog

        arm_pose = ArmLog(arm_poses)
    picker = Picker(
        load_crop(crop, crops),
        weights,
        robot,
        arm_pose,
        detections,
        fruit_type=fruit_type,
        quality=quality,
        ripeness=ripeness_model or ripeness,
    )
    totals, started = Counter[str](), time.monotonic()
    with ExitStack() as stack:
        viewer = None
        if view or view_address:
            from orchardeye.robot.view import LiveView

            token = os.environ.get("ORCHARDEYE_VIEW_TOKEN")
            viewer = stack.enter_context(LiveView(view_address, token))
        captures = stack.enter_context(open_source(source))
        lines = stack.enter_context(scene_log(out, captures.live)) if out else sys.stdout
        # A bar would garble results that go to the same terminal.
        count = None if lines.isatty() else frames or captures.count
        progress = stack.enter_context(progress_bars()) if count else silent
        pairs = stack.enter_context(closing(picker.stream_pairs(islice(captures, frames))))
        for frame, scene in pairs:
            print(scene.to_json(), file=lines, flush=True)
            if viewer:
                viewer.show(frame, scene)
            if draw:
                write_image(draw / f"{scene.frame}.jpg", draw_scene(frame, scene))
            totals.update(
                frames=1,
                found=len(scene.fruits),
                located=sum(fruit.located for fruit in scene.fruits),
                pickable=len(scene.pickable),
            )
            progress("Frames", totals["frames"], count or 0)
    stderr.print(
        f"{totals['frames']} frames in {time.monotonic() - started:.1f} s: {totals['found']} fruit "
        f"found, {totals['located']} located, {totals['pickable']} pickable"
    )


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the picture goes.")] = Path(
        "orchardeye-demo"
    ),
) -> None:
    """Locate the fruit in a simulated canopy and measure the error. Needs no camera."""
    import numpy as np

    from orchardeye.robot.demo import MIN_VISIBLE, run_demo

    with progress_bars() as progress:
        result = run_demo(out, progress)
    print(
        f"Of {result.fruit} simulated apples at least {MIN_VISIBLE:.0%} visible: {result.found} "
        f"found, {len(result.center_errors_m)} located, {result.pickable} pickable"
    )
    for name, errors in ("Centre", result.center_errors_m), ("Diameter", result.diameter_errors_m):
        if len(errors):
            median, worst = np.percentile(errors * 1000, [50, 95])
            print(f"{name} error: median {median:.1f} mm, 95th percentile {worst:.1f} mm")
    print(f"Picture: {result.picture}")
