"""Commands: survey."""

import json
from pathlib import Path
from statistics import median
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

app = typer.Typer()


@app.command()
def survey(
    sources: Annotated[list[str], typer.Argument(help="RGB-D folders, Kinect .mkv files or sim.")],
    weights: WeightsOption = None,
    crop: CropOption = None,
    crops: CropsOption = None,
    detections: DetectionsOption = None,
    robot: RobotOption = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster: HOST:PORT, or auto.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the results. A rerun resumes from it.")
    ] = Path("orchardeye-survey"),
    as_json: Annotated[bool, typer.Option("--json", help="Print every fruit as JSON.")] = False,
) -> None:
    """Count and size each fruit once along recorded rows, and map them."""
    from orchardeye.robot.arm import Robot
    from orchardeye.robot.crops import load_crop
    from orchardeye.robot.survey.files import FILES
    from orchardeye.robot.survey.recording import Settings
    from orchardeye.robot.survey.run import run_survey

    arm = Robot.load(robot) if robot else Robot()
    settings = Settings(load_crop(crop, crops), weights, detections, arm)
    with progress_bars() as progress:
        result = run_survey(sources, settings, out, cluster, progress)
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        for recording in result.recordings:
            print(f"{recording.source}: {len(recording.fruits)} fruit in {recording.frames} frames")
        diameters = [fruit.diameter_m * 1000 for fruit in result.fruits]
        size = f", median diameter {median(diameters):.1f} mm" if diameters else ""
        print(f"In all: {len(diameters)} fruit{size}")
    stderr.print(f"Wrote {', '.join(FILES)} in {out}")
    for source, cause in result.failed.items():
        stderr.print(f"error: {source} is left out: {cause}")
    if result.failed:
        raise typer.Exit(1)
