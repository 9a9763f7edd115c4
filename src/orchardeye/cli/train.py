"""Commands: train, export and synthesize."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from orchardeye.cli.console import progress_bars
from orchardeye.core.errors import needs_extra

app = typer.Typer()

Datasets = Annotated[list[Path], Argument(help="Folders, data.yaml or COCO files.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]


@app.command()
def train(
    datasets: Datasets,
    out: Annotated[Path, Option(help="A new folder for the model.")],
    model: Annotated[str, Option(help="A recipe's name or YAML file.")] = "yolo",
    minutes: Annotated[
        float | None, Option(min=0.1, help="Wall time of the whole command.")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="Passes over the images.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    start: Annotated[
        str | None, Option(help="A model to start from, in place of the recipe's.")
    ] = None,
    label: Annotated[str | None, Option(help="Merge all classes into one of this name.")] = None,
    tile: Annotated[bool, Option("--tile", help="Learn from large photos at full size.")] = False,
    seed: Seed = 0,
    processes: Annotated[int | None, Option(min=1, help="By default, one for each GPU.")] = None,
) -> None:
    """Train a detector, and leave a model folder that detect, eval and pick accept."""
    from orchardeye.detect import training

    with progress_bars() as progress:
        training.train(
            datasets,
            out,
            model,
            minutes=minutes,
            epochs=epochs,
            resume=resume,
            start=start,
            label=label,
            tile=tile,
            seed=seed,
            processes=processes,
            progress=progress,
        )
    print(out)


@app.command()
def export(
    model: Annotated[str, Argument(help="A folder that train wrote.")],
    out: Annotated[Path, Option(help="A new folder for the exported model.")],
    data: Annotated[
        list[Path] | None,
        Option(help="Data sets to calibrate and score on, if not those that trained it."),
    ] = None,
    int8: Annotated[bool, Option("--int8/--float", help="The precision of the ONNX files.")] = True,
) -> None:
    """Export a model to ONNX, which runs without torch, and score it before and after."""
    from orchardeye.core.model_folder import find_model, task_of

    if task_of(find_model(model)) == "classify":
        from orchardeye.cli.classify import export_classifier

        return export_classifier(model, out, data or [], int8)
    with needs_extra("train"):
        from orchardeye.detect.train import export as exporting

    with progress_bars() as progress:
        before, after = exporting.export(model, out, data or (), int8, progress)
    print(f"before  AP {before.ap:.4f}  AP50 {before.ap50:.4f}")
    print(f"after   AP {after.ap:.4f}  AP50 {after.ap50:.4f}")


@app.command()
def synthesize(
    datasets: Datasets,
    out: Annotated[Path, Option(help="A new folder for the COCO set.")],
    cutouts: Annotated[
        list[Path] | None, Option(help="Photos of one fruit on a plain backdrop; repeat for more.")
    ] = None,
    count: Annotated[int, Option(min=1, max=1_000_000, help="Pictures to make.")] = 1000,
    recolor: Annotated[bool, Option("--recolor", help="Give fruit other colours.")] = False,
    label: Annotated[str, Option(help="The name of the one class.")] = "fruit",
    fruitless: Annotated[
        list[Path] | None, Option(help="Pictures of what is not fruit; repeat for more.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Make training pictures by pasting fruit among the leaves of labelled photos."""
    from orchardeye.annotations.loading import load_dataset
    from orchardeye.detect.synthetic import generation

    with progress_bars() as progress:
        photos = [load_dataset(dataset, progress) for dataset in datasets]
        generation.synthesize(
            photos, out, cutouts or (), count, recolor, label, seed, fruitless or (), progress
        )
    print(out)
