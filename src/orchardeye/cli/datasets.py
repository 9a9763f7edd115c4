"""Commands: convert, check and split."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from orchardeye.cli.console import progress_bars, stderr
from orchardeye.cli.tables import print_tables
from orchardeye.core.errors import OrchardeyeError

app = typer.Typer()

DatasetArgument = Annotated[Path, typer.Argument(help="A folder, a data.yaml or a COCO file.")]
TargetArgument = Annotated[Path, typer.Argument(help="A new or empty folder.")]
FromOption = Annotated[
    Literal["coco", "voc", "yolo", "labelme"] | None,
    typer.Option("--from", case_sensitive=False, help="The format, if a folder holds several."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]


@app.command()
def convert(
    src: DatasetArgument,
    dst: TargetArgument,
    to: Annotated[
        Literal["coco", "voc", "yolo"],
        typer.Option(case_sensitive=False, help="The format to write."),
    ],
    boxes: Annotated[bool, typer.Option("--boxes", help="Leave out the outlines.")] = False,
    format: FromOption = None,
) -> None:
    """Copy a data set into another format, and say what that format cannot hold."""
    from orchardeye.annotations.loading import load_dataset
    from orchardeye.annotations.saving import require_apart, save_dataset, without_outlines

    require_apart(src, dst)
    with progress_bars() as progress:
        dataset = load_dataset(src, progress, format)
        save_dataset(without_outlines(dataset) if boxes else dataset, dst, to, progress)
    print(f"Wrote {len(dataset)} images to {dst} as {to.upper()}.")


@app.command()
def check(
    dataset: DatasetArgument,
    sheet: Annotated[
        Path | None, typer.Option(help="Write a contact sheet to this new .jpg or .png file.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Do not decode images, and so miss damaged ones.")
    ] = False,
    format: FromOption = None,
    as_json: JsonOption = False,
) -> None:
    """List a data set's problems, then summarise it. Errors give exit status 1."""
    from orchardeye.annotations import summary
    from orchardeye.annotations.checking import check_dataset
    from orchardeye.annotations.contact_sheet import contact_sheet
    from orchardeye.core.images import write_image

    if sheet and (sheet.exists() or sheet.suffix.lower() not in (".jpg", ".jpeg", ".png")):
        raise OrchardeyeError(f"{sheet}: the contact sheet needs a new .jpg or .png file")
    with progress_bars() as progress:
        result = check_dataset(dataset, progress, format, decode=not quick)
    facts = result.as_dict()
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        for kind, message in [*result.warnings, *(("error", error) for error in result.errors)]:
            print(f"{kind}: {message}")
        if result.dataset.samples:
            counts, spreads = facts["splits"], facts["spreads"]
            print_tables([summary.counts_table(counts), summary.spreads_table(spreads)])
        print(f"\nFormat: {result.dataset.format}. Duplicates across splits: {len(result.leaks)}.")
        print(f"Errors: {len(result.errors)}. Warnings: {len(result.warnings)}.")
    if sheet:
        write_image(sheet, contact_sheet(result.dataset))
        stderr.print(f"Contact sheet: {sheet}")
    elif not as_json:
        stderr.print("To see the labels on their images, add --sheet FILE.jpg.")
    raise typer.Exit(1 if result.errors else 0)


@app.command()
def split(
    dataset: DatasetArgument,
    dst: TargetArgument,
    val: Annotated[float, typer.Option(min=0, max=1, help="The share for validation.")] = 0.2,
    test: Annotated[float, typer.Option(min=0, max=1, help="The share for testing.")] = 0.0,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same split.")] = 0,
    group: Annotated[
        str | None,
        typer.Option(
            help="Keep images together: by `folder`, or by what a regular expression "
            "such as `^tree[0-9]+` finds in their names."
        ),
    ] = None,
    to: Annotated[
        Literal["coco", "voc", "yolo"] | None,
        typer.Option(case_sensitive=False, help="The format to write; by default, the same."),
    ] = None,
    format: FromOption = None,
) -> None:
    """Copy a data set into train, val and test splits, balanced by class."""
    from orchardeye.annotations import saving, splitting, summary
    from orchardeye.annotations.loading import load_dataset

    saving.require_apart(dataset, dst)
    group_of = splitting.grouping(group) if group else None
    with progress_bars() as progress:
        whole = load_dataset(dataset, progress, format)
        if len(whole.splits) > 1:
            stderr.print(f"Pooling the existing splits ({', '.join(whole.splits)}).")
        shared = splitting.split_dataset(whole, val, test, seed, group_of)
        own = whole.format if whole.format in saving.WRITERS else "coco"
        saving.save_dataset(shared, dst, to or own, progress)
    print(f"Wrote {len(shared)} images to {dst}.")
    print_tables([summary.counts_table(summary.counts_by_split(shared))])
