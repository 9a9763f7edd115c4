"""Commands: detect and label."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from orchardeye.cli.console import progress_bars
from orchardeye.cli.options import WeightsOption
from orchardeye.core.errors import needs_extra

if TYPE_CHECKING:
    from orchardeye.core.detections import Detections
    from orchardeye.detect.labeling import Outline

app = typer.Typer()

Tile = Annotated[bool, Option("--tile", help="Search large photos at full size, in tiles.")]
MinScore = Annotated[float | None, Option(min=0, max=1, help="By default, the model's own.")]
Crop = Annotated[str | None, Option(help="The name to give what the shipped model calls fruit.")]


@app.command()
def detect(
    images: Annotated[list[Path], Argument(help="Image files or folders.")],
    weights: WeightsOption = None,
    tile: Tile = False,
    min_score: MinScore = None,
    crop: Crop = None,
    draw: Annotated[Path | None, Option(help="A folder for pictures of the results.")] = None,
    out: Annotated[Path | None, Option(help="Write a COCO file, with scores and masks.")] = None,
) -> None:
    """Find fruit in photos, and print one line of JSON for each photo."""
    from orchardeye.annotations.predictions import write_detections
    from orchardeye.core.drawing import draw_detections
    from orchardeye.core.images import find_images, write_image
    from orchardeye.detect.loading import load_detector
    from orchardeye.detect.photos import detect_files, picture_paths, require_replaceable

    files = find_images(images)
    drawn = picture_paths(files, draw) if draw else {}
    if out:
        require_replaceable(out)
    detector = load_detector(weights, tile=tile, crop=crop)
    results = []
    with progress_bars() as progress:
        for file, picture, found in detect_files(detector, files, min_score, progress):
            print(json.dumps({"image": str(file), "fruits": _rows(found)}), flush=True)
            if draw:
                write_image(drawn[file], draw_detections(picture.rgb, found))
            if out:
                results.append((file, picture.size, found))
    if out:
        write_detections(out, results)


@app.command()
def label(
    images: Annotated[
        Path, Argument(help="Photos to label, or a data set whose boxes get outlines.")
    ],
    destination: Annotated[Path, Argument(help="A new folder.")],
    to: Annotated[
        Literal["coco", "voc", "yolo"],
        Option(case_sensitive=False, help="voc suits LabelImg, coco CVAT."),
    ],
    weights: WeightsOption = None,
    tile: Tile = False,
    min_score: MinScore = None,
    crop: Crop = None,
    teacher: Annotated[
        bool, Option("--teacher", help="Outline boxes with SAM 2.1: slow, and a download.")
    ] = False,
) -> None:
    """Pre-label photos for correcting, or add outlines to the boxes that they have."""
    from orchardeye.annotations.saving import require_apart, save_dataset, without_outlines
    from orchardeye.core.images import find_images
    from orchardeye.detect.labeling import add_outlines, existing_labels, prelabel
    from orchardeye.detect.loading import load_detector

    require_apart(images, destination)
    with progress_bars() as progress:
        if labelled := existing_labels(images, progress):
            dataset = add_outlines(labelled, _outliner(teacher), progress)
        else:
            detector = load_detector(weights, tile=tile, crop=crop)
            dataset = prelabel(find_images([images]), detector, min_score, progress)
            # LabelImg, which opens the other two formats, knows only boxes.
            dataset = dataset if to == "coco" else without_outlines(dataset)
        save_dataset(dataset, destination, to, progress)
    print(destination)


def _outliner(teacher: bool) -> Outline:
    if not teacher:
        from orchardeye.detect.loading import load_outliner

        return load_outliner(os.process_cpu_count() or 1)
    with needs_extra("train"):
        from orchardeye.detect.train.teacher import Teacher

        return Teacher()


def _rows(found: Detections) -> list[dict[str, object]]:
    columns = zip(
        found.labels, found.scores.round(4).tolist(), found.boxes.round(2).tolist(), strict=True
    )
    return [{"label": label, "score": score, "box_xyxy": box} for label, score, box in columns]
