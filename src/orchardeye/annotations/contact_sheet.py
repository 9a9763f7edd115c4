"""One picture of many images with their labels, to see at a glance that they fit."""

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.formats.sheets import clean_name
from orchardeye.core.detections import Detections
from orchardeye.core.drawing import PALETTE, draw_detections, draw_text
from orchardeye.core.errors import OrchardeyeError

_CELL, _GAP, _COLUMNS, _LINE = 384, 4, 5, 18
_GRAY = 48


def preview(sample: Sample, side: int) -> tuple[NDArray, float]:
    """The image fitted into a square, or plain grey if it cannot be read, and the scale used."""
    size = sample.size if all(sample.size) else (int(sample.boxes.max(initial=side)),) * 2
    scale = side / max(size)
    width, height = (max(1, round(length * scale)) for length in size)
    try:
        return sample.picture().resized((width, height)), scale
    except OrchardeyeError:
        return np.full((height, width, 3), _GRAY, np.uint8), scale


def contact_sheet(dataset: Dataset, count: int = 20) -> NDArray:
    """An RGB picture of images taken evenly from the set, above a key to the classes' colours."""
    picked = np.unique(np.linspace(0, len(dataset) - 1, min(count, len(dataset))).astype(int))
    samples = [dataset.samples[index] for index in picked]
    cells = [_cell(sample, dataset.names) for sample in samples]
    shown = sorted({index for sample in samples for index in sample.classes.tolist()})
    pitch = _CELL + _GAP
    height = max((len(cell) for cell in cells), default=0) + _GAP
    key_top = -(-len(cells) // _COLUMNS) * height
    sheet = np.zeros(
        (key_top + (len(shown) // _COLUMNS + 1) * _LINE, _COLUMNS * pitch, 3), np.uint8
    )
    for position, cell in enumerate(cells):
        top, left = position // _COLUMNS * height, position % _COLUMNS * pitch
        sheet[top : top + cell.shape[0], left : left + cell.shape[1]] = cell
    for position, index in enumerate(shown):
        corner = (position % _COLUMNS * pitch, key_top + (position // _COLUMNS + 1) * _LINE)
        draw_text(sheet, dataset.names[index], corner, PALETTE[index % len(PALETTE)])
    return sheet


def _cell(sample: Sample, names: tuple[str, ...]) -> NDArray:
    pixels, scale = preview(sample, _CELL)
    masks = sample.masks()
    labels = Detections(sample.boxes * scale, np.ones(len(masks)), sample.classes, names, masks)
    # Colours repeat beyond the palette, so then each object needs its name.
    captions = labels.labels if len(names) > len(PALETTE) else [""] * len(labels)
    cell = draw_detections(pixels, labels, captions)
    title = f"{sample.split}: {sample.path.name}" if sample.split else sample.path.name
    draw_text(cell, clean_name(title), (0, len(cell)), (255, 255, 255))
    return cell
