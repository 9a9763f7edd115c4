"""An evaluation as tables and pictures."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.formats.sheets import clean_name
from orchardeye.annotations.summary import Table
from orchardeye.classify.evaluation import WORST, Evaluation
from orchardeye.classify.pixels import square
from orchardeye.core.drawing import draw_text
from orchardeye.core.images import write_image
from orchardeye.core.writing import new_folder

_OVERALL = {
    "accuracy": "Accuracy",
    "deviation": "  its deviation between folds",
    "f1": "F1, mean of the classes",
    "unsure": "Share unsure",
    "accuracy_when_sure": "Accuracy when sure",
    "calibration_error": "Calibration error",
}
_LISTED_MISTAKES = 5
_MOST_CLASSES = 150
_TILE, _COLUMNS, _LINE = 256, 5, 16
_RIGHT, _WRONG, _WHITE = (0, 158, 115), (213, 94, 0), (255, 255, 255)


def tables(figures: dict[str, Any]) -> list[Table]:
    """From what `as_dict` gives."""
    overall = {title: figures.get(key) for key, title in _OVERALL.items()}
    overall |= {f"Accuracy of the {name}": value for name, value in figures["attributes"].items()}
    overall |= {f"Accuracy under noise of {n}": v for n, v in figures.get("fgsm", {}).items()}
    classes = [
        [name, str(own["images"]), *(f"{own[key]:.3f}" for key in ("precision", "recall", "f1"))]
        for name, own in figures["classes"].items()
    ]
    mistakes = [
        [clean_name(one["image"]), one["truth"], one["best"], f"{one['score']:.3f}"]
        for one in figures["mistakes"][:_LISTED_MISTAKES]
    ]
    worst = Table([["Worst mistakes", "Label", "Predicted", "Score"], *mistakes])
    return [
        Table([["Class", "Images", "Precision", "Recall", "F1"], *classes]),
        *([worst] if mistakes else []),
        Table([[title, f"{value:.4f}"] for title, value in overall.items() if value is not None]),
    ]


def write_pictures(evaluation: Evaluation, folder: str | Path) -> None:
    """`confusion.png` and, if there are any, `mistakes.png`, in a new folder."""
    with new_folder(Path(folder)) as draft:
        write_image(draft / "confusion.png", _confusion(evaluation))
        if evaluation.mistakes:
            write_image(draft / "mistakes.png", _mistakes(evaluation))


def _confusion(evaluation: Evaluation) -> NDArray:
    """Of very many classes, those with the most mistakes."""
    counts = evaluation.confusion
    wrong = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-wrong, kind="stable")[:_MOST_CLASSES]).tolist()
    cell, margin = int(np.clip(600 // len(shown), 26, 64)), 200
    side = margin + cell * len(shown)
    strip = np.zeros((cell * len(shown), margin, 3), np.uint8)
    for place, index in enumerate(shown):
        line = strip[place * cell : (place + 1) * cell]
        draw_text(line, evaluation.names[index][:32], (4, cell // 2 + 7), _WHITE)
    canvas = np.zeros((side, side, 3), np.uint8)
    canvas[margin:, :margin], canvas[:margin, margin:] = strip, np.rot90(strip)
    corner = canvas[:margin, :margin]
    draw_text(corner, "Rows: labels", (4, 2 * _LINE), _WHITE)
    draw_text(corner, "Columns: predictions", (4, 3 * _LINE), _WHITE)
    for top, row in enumerate(shown):
        for left, column in enumerate(shown):
            tile = canvas[margin + top * cell :, margin + left * cell :][: cell - 1, : cell - 1]
            tile[:] = 28
            if count := counts[row, column]:
                share = count / counts[row].sum()
                tile[:] = np.multiply(_RIGHT if row == column else _WRONG, 0.5 + share / 2)
                draw_text(tile, str(count), (2, cell // 2 + 7), _WHITE)
    return canvas


def _mistakes(evaluation: Evaluation) -> NDArray:
    worst = evaluation.mistakes[:WORST]
    tiles = np.zeros((len(worst) + -len(worst) % _COLUMNS, _TILE + 4 * _LINE, _TILE, 3), np.uint8)
    for tile, outcome in zip(tiles, worst, strict=False):
        tile[:_TILE, 2:-2] = square(outcome.image, _TILE, canvas=True)[:, 2:-2]
        lines = (
            clean_name(outcome.image.name)[-40:],
            f"is {outcome.truth}",
            f"taken for {outcome.best}, {outcome.score:.2f}",
        )
        for number, line in enumerate(lines, 1):
            draw_text(tile, line, (2, _TILE + number * _LINE), _WHITE)
    return np.vstack([np.hstack(row) for row in tiles.reshape(-1, _COLUMNS, *tiles.shape[1:])])
