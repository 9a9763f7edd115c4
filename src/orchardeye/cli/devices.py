"""Commands: record and doctor."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchardeye.cli.console import stderr

if TYPE_CHECKING:
    from orchardeye.robot.frame import Frame

app = typer.Typer()


@app.command()
def record(
    source: Annotated[str, typer.Argument(help="kinect, realsense, sim, a .mkv or a folder.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    frames: Annotated[int | None, typer.Option(min=1, help="Stop after this many frames.")] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
) -> None:
    """Save a source as an RGB-D folder that replays to the same results. Ctrl-C ends it."""
    from orchardeye.robot.recording import Recorder
    from orchardeye.robot.sources import open_source

    recorder = Recorder(folder)
    with open_source(source) as opened, stderr.status("recording") as status:

        def shown() -> Iterator[Frame]:
            start_s = None
            for frame in islice(opened, frames):
                start_s = frame.time_s if start_s is None else start_s
                if (frame.time_s or 0) - (start_s or 0) > (
                    math.inf if seconds is None else seconds
                ):
                    return
                yield frame
                status.update(f"recording: {recorder.count} frames, {opened.dropped} dropped")

        with suppress(KeyboardInterrupt):
            recorder.record(shown())
    print(f"{folder}: {recorder.count} frames, {opened.dropped} dropped")


@app.command()
def doctor(
    source: Annotated[
        str | None, typer.Argument(help="The source to try. By default, every camera plugged in.")
    ] = None,
    weights: Annotated[str | None, typer.Option(metavar="MODEL", help="The model to time.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a check.")] = False,
) -> None:
    """Check the install, the SDKs, USB, the camera and the model, and say how to fix them."""
    from orchardeye.robot.doctor import examine

    failed = False
    for finding in examine(source, weights):
        failed |= finding.status == "fail"
        if as_json:
            print(json.dumps(finding._asdict()), flush=True)
        else:
            fix = f"\n{'':21}fix: {finding.fix}" if finding.fix else ""
            print(f"{finding.status:6}{finding.topic:15}{finding.detail}{fix}", flush=True)
    raise typer.Exit(int(failed))
