"""Commands: classify train, eval, folds and predict."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from orchardeye.cli.console import progress_bars, stderr
from orchardeye.cli.datasets import JsonOption
from orchardeye.cli.tables import print_tables
from orchardeye.cli.train import Seed
from orchardeye.core.errors import OrchardeyeError, needs_extra
from orchardeye.core.progress import silent, tracked
from orchardeye.core.writing import require_vacant

if TYPE_CHECKING:
    from orchardeye.classify.evaluation import Evaluation

app = typer.Typer(name="classify", help="Tell fruit type and quality.", no_args_is_help=True)

Dataset = Annotated[Path, Argument(help="Folders of images by class, or a table of labels.")]
Model = Annotated[str, Option(metavar="RECIPE", help="A recipe's name or YAML file.")]
Weights = Annotated[
    str | None, Option(metavar="MODEL", help="A classifier; by default the shipped fruit-type.")
]
Epochs = Annotated[int | None, Option(min=1, help="Passes over the images.")]
Target = Annotated[
    Literal["fruit", "quality", "ripeness"] | None,
    Option(case_sensitive=False, help="Learn this alone, of classes such as Apple_Good."),
]
Only = Annotated[str | None, Option(metavar="FRUIT", help="Learn from this fruit alone.")]
Group = Annotated[
    str | None,
    Option(metavar="RULE", help="Keep images together by a regular expression on their stems."),
]
Report = Annotated[
    Path | None, Option(metavar="DIR", help="A new folder for pictures of confusions and mistakes.")
]


@app.command()
def train(
    dataset: Dataset,
    out: Annotated[Path, Option(help="A new folder for the model.")],
    model: Model = "default",
    minutes: Annotated[
        float | None, Option(min=0.1, help="Wall time of the whole command.")
    ] = None,
    epochs: Epochs = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    target: Target = None,
    only: Only = None,
    group: Group = None,
    adversarial: Annotated[
        int | None, Option(min=0, max=64, help="Learn to resist noise of this many levels of 255.")
    ] = None,
    seed: Seed = 0,
    processes: Annotated[int | None, Option(min=1, help="By default, one for each GPU.")] = None,
) -> None:
    """Train a classifier, and leave a model folder that runs without torch."""
    from orchardeye.classify.training import train_classifier

    with progress_bars() as progress:
        train_classifier(
            dataset,
            out,
            model,
            minutes=minutes,
            epochs=epochs,
            resume=resume,
            target=target,
            only=only,
            group=group,
            adversarial=adversarial,
            seed=seed,
            processes=processes,
            progress=progress,
        )
    print(out)


@app.command("eval")
def evaluate(
    dataset: Dataset,
    weights: Weights = None,
    split: Annotated[
        str | None, Option(help="train, val, test or all. Default: val, else test, else all.")
    ] = None,
    fgsm: Annotated[
        str | None,
        Option(metavar="LEVELS", help="Also attack at these strengths of 255, such as 1,2,4,8."),
    ] = None,
    attack_steps: Annotated[
        int, Option(min=1, max=100, help="More than one makes the attack iterative (PGD).")
    ] = 1,
    report: Report = None,
    as_json: JsonOption = False,
) -> None:
    """Score a classifier against labels: by class, with its worst mistakes."""
    from orchardeye.classify.classifier import DEFAULT_MODEL
    from orchardeye.classify.evaluation import evaluate_classifier

    levels = fgsm.replace(",", " ").split() if fgsm else []
    if not all(level.isdecimal() and int(level) < 256 for level in levels):
        raise typer.BadParameter("--fgsm takes whole levels from 0 to 255, such as 1,2,4,8")
    if report:
        require_vacant(report)
    with progress_bars() as progress:
        result = evaluate_classifier(dataset, weights, split, progress)
        figures = result.as_dict()
        if levels:
            with needs_extra("train"):
                from orchardeye.classify.train.robustness import accuracy_under_attack
            figures["fgsm"] = accuracy_under_attack(
                weights or DEFAULT_MODEL, result, list(map(int, levels)), attack_steps, progress
            )
    _show(result, figures, report, as_json)


@app.command()
def folds(
    dataset: Dataset,
    count: Annotated[int, Option("--folds", min=2, max=100, help="How many.")] = 5,
    model: Model = "default",
    minutes: Annotated[float | None, Option(min=0.1, help="Wall time of each training.")] = None,
    epochs: Epochs = None,
    target: Target = None,
    only: Only = None,
    group: Group = None,
    seed: Seed = 0,
    report: Report = None,
    as_json: JsonOption = False,
) -> None:
    """Cross-validate a recipe, keeping groups and near-duplicates within one fold."""
    from orchardeye.classify.folds import cross_validate

    if report:
        require_vacant(report)
    with progress_bars() as progress:
        result = cross_validate(
            dataset,
            model,
            folds=count,
            minutes=minutes,
            epochs=epochs,
            target=target,
            only=only,
            group=group,
            seed=seed,
            progress=progress,
        )
    _show(result.pooled, result.as_dict(), report, as_json)


@app.command()
def predict(
    images: Annotated[list[Path], Argument(help="Image files or folders.")], weights: Weights = None
) -> None:
    """Print one line of JSON for each image: its class, or unsure."""
    from orchardeye.classify.classifier import load_classifier
    from orchardeye.core.images import find_images

    files, failures = find_images(images), 0
    results = load_classifier(weights).predict(files)
    with progress_bars() as bars:
        # A bar would garble results that go to the same terminal.
        shown = tracked(files, "Classifying", silent if sys.stdout.isatty() else bars)
        for file, result in zip(shown, results, strict=True):
            if isinstance(result, OrchardeyeError):
                stderr.print(f"error: {result}")
                failures += 1
            else:
                print(json.dumps({"image": str(file)} | result.to_dict()))
    if failures:
        raise typer.Exit(1)


def export_classifier(model: str, out: Path, data: list[Path], int8: bool) -> None:
    """What `orchardeye export` does with a classifier."""
    if len(data) > 1:
        raise typer.BadParameter("a classifier takes one --data")
    with needs_extra("train"):
        from orchardeye.classify.train.export import export

    with progress_bars() as progress:
        before, after = export(model, out, data[0] if data else None, int8, progress)
    print(f"before  accuracy {before:.4f}\nafter   accuracy {after:.4f}")


def _show(result: Evaluation, figures: dict[str, Any], report: Path | None, as_json: bool) -> None:
    from orchardeye.classify.report import tables, write_pictures

    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        print(f"Split: {result.split}. {len(result.outcomes)} images.")
        print_tables(tables(figures))
    if report:
        write_pictures(result, report)
        stderr.print(f"Pictures: {report}")
