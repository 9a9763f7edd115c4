"""Commands: eval."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchardeye.cli.console import progress_bars, stderr
from orchardeye.cli.datasets import DatasetArgument, FromOption, JsonOption
from orchardeye.cli.tables import print_tables

if TYPE_CHECKING:
    from orchardeye.detect.detector import Detector

app = typer.Typer()


# An option takes one value, so the B of `--weights A B` arrives as an extra argument.
@app.command("eval", context_settings={"allow_extra_args": True})
def evaluate(
    context: typer.Context,
    dataset: DatasetArgument,
    weights: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL...", help="One model or several. Default: the shipped one."),
    ] = None,
    predictions: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE...", help="Score COCO files or results lists instead."),
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="train, val, test or all. Default: val, else test, else all.")
    ] = None,
    agnostic: Annotated[bool, typer.Option("--agnostic", help="Ignore class names.")] = False,
    masks: Annotated[bool, typer.Option("--masks", help="Score the outlines too.")] = False,
    max_dets: Annotated[
        int | None,
        typer.Option(min=1, help="Detections kept per image and class; pycocotools keeps 100."),
    ] = None,
    tile: Annotated[
        bool, typer.Option("--tile", help="Run models on tiles of each image.")
    ] = False,
    report: Annotated[Path | None, typer.Option(help="Write report.html in this folder.")] = None,
    format: FromOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score models or predictions against labels: AP, precision, recall, counts and time."""
    from orchardeye.annotations.loading import load_dataset
    from orchardeye.detect.evaluation.comparison import compare
    from orchardeye.detect.evaluation.tables import tables

    if predictions and (weights or tile):
        raise typer.BadParameter("--predictions goes with neither --weights nor --tile")
    if context.args and not (weights or predictions):
        raise typer.BadParameter(f"unexpected {context.args[0]}; put --weights before a model")
    given = [*(predictions or weights or ()), *context.args]
    if report:
        from orchardeye.detect.evaluation.report import report_path, write_report

        report_path(report)
    with progress_bars() as progress:
        labels = load_dataset(dataset, progress, format, needs_images=not predictions)
        models = {
            name: Path(source) if predictions else _detector(source, tile)
            for name, source in zip(_names(given), given, strict=True)
        } or {"shipped": _detector(None, tile)}
        result = compare(labels, models, split, agnostic, masks, max_dets, bool(report), progress)
    if result.split == "all" and any(Path(source).is_dir() for source in given):
        stderr.print(
            "A model that was trained on this set has seen most of these images. "
            "For fair figures, run `orchardeye split` before training."
        )
    if as_json:
        print(json.dumps(result.as_dict(), indent=2))
    else:
        objects = result.entrants[0].evaluation.objects
        print(f"Split: {result.split}. {len(result.dataset)} images, {objects} objects.")
        print_tables(tables(result))
    if report:
        stderr.print(f"Report: {write_report(result, report, dataset.resolve().name)}")


def _names(sources: Sequence[str]) -> list[str]:
    """The shortest of these ways to tell them apart: by name, by path, by number."""
    for names in ([Path(source).absolute().name for source in sources], list(sources)):
        if len(set(names)) == len(names):
            return names
    return [f"{number}: {source}" for number, source in enumerate(sources, 1)]


def _detector(weights: str | None, tile: bool) -> Detector:
    from orchardeye.detect.loading import load_detector
    from orchardeye.detect.tiling import Tiled

    return Tiled(load_detector(weights)) if tile else load_detector(weights)
