"""One HTML page of a comparison, which needs no other file and runs no script."""

import base64
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.contact_sheet import preview
from orchardeye.annotations.dataset import Sample
from orchardeye.core.boxes import to_xywh
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import encode
from orchardeye.core.reading import read_bytes
from orchardeye.core.writing import write_bytes
from orchardeye.detect.evaluation.comparison import Comparison, Entrant
from orchardeye.detect.evaluation.curves import RECALLS
from orchardeye.detect.evaluation.mistakes import ImageMistakes, confusions, worst_images
from orchardeye.detect.evaluation.tables import tables

_SIGNATURE = b'<meta name="generator" content="orchardeye eval">'
_WORST, _SIDE = 8, 720
_MOST_CURVES, _MOST_CLASSES = 8, 30


class Curve(NamedTuple):
    name: str
    ap: float
    points: str


def report_path(folder: Path) -> Path:
    """Where the page goes. It may replace an earlier report, but nothing else."""
    page = folder / "report.html"
    if folder.is_file():
        raise OrchardeyeError(f"{folder}: is a file; --report takes a folder")
    if page.exists() and _SIGNATURE not in read_bytes(page)[:400]:
        raise OrchardeyeError(f"{page}: already exists and is not a report; choose another folder")
    return page


def write_report(comparison: Comparison, folder: str | Path, title: str = "") -> Path:
    page = report_path(Path(folder))
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(
        resources.read_text(__name__, "report.html")
    )
    html = template.render(
        title=title,
        comparison=comparison,
        tables=tables(comparison),
        charts=_charts(comparison.entrants),
        models=[_mistakes(comparison, entrant) for entrant in comparison.entrants],
    )
    write_bytes(page, html.encode(errors="replace"))  # A file name need not be valid UTF-8.
    return page


def _curve(name: str, precision: NDArray) -> Curve:
    points = " ".join(
        f"{x * 300:.0f},{300 - y * 300:.1f}" for x, y in zip(RECALLS, precision, strict=True)
    )
    return Curve(name, float(precision.mean()), points)


def _charts(entrants: list[Entrant]) -> dict[str, list[Curve]]:
    first = entrants[0].evaluation
    objects = np.array([figures["objects"] for figures in first.classes.values()])
    present = np.argsort(-objects, kind="stable")[: np.count_nonzero(objects)]
    charts: dict[str, list[Curve]] = {}
    for entrant in entrants if len(present) else ():
        scored = entrant.evaluation
        kinds = [("Boxes, IoU 0.5", scored, 0), ("Boxes, IoU 0.75", scored, 5)]
        kinds += [("Masks, IoU 0.5", scored.masks, 0)] if scored.masks else []
        for title, evaluation, level in kinds:
            curve = _curve(entrant.name, evaluation.curves[present, level].mean(axis=0))
            charts.setdefault(title, []).append(curve)
        if len(present) > 1:
            charts[f"{entrant.name} by class, IoU 0.5"] = [
                _curve(scored.names[index], scored.curves[index, 0])
                for index in present[:_MOST_CURVES]
            ]
    return charts


def _mistakes(comparison: Comparison, entrant: Entrant) -> dict[str, Any]:
    counts = confusions(entrant.evaluation)
    busy = (counts.sum(axis=0) + counts.sum(axis=1))[:-1]
    shown = np.sort(np.argsort(-busy, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(busy))])
    rows = [*shown.tolist(), -1]
    worst = []
    for mistakes in worst_images(entrant.evaluation, _WORST):
        sample = comparison.dataset.samples[mistakes.image]
        worst.append(_marked(sample, entrant.predictions[mistakes.image], mistakes))
    return {
        "name": entrant.name,
        "classes": [entrant.evaluation.names[index] for index in shown],
        "left_out": np.count_nonzero(busy) - len(shown),
        "confusions": counts[np.ix_(rows, rows)].tolist(),
        "worst": worst,
    }


def _marked(sample: Sample, found: Detections, mistakes: ImageMistakes) -> dict[str, Any]:
    pixels, scale = preview(sample, _SIDE)
    marks = {
        "right": found.boxes[mistakes.right],
        "wrong": found.boxes[mistakes.wrong],
        "missed": sample.boxes[mistakes.missed],
    }
    return {
        "name": sample.path.name,
        "size": pixels.shape[1::-1],
        "jpeg": base64.b64encode(encode(pixels, ".jpg")).decode(),
        "marks": {kind: to_xywh(boxes * scale).tolist() for kind, boxes in marks.items()},
    }
