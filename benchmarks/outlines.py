"""Mean IoU of our outlines with a set's own, in the image's pixels."""

from pathlib import Path
from statistics import fmean

import numpy as np
import typer
from numpy.typing import NDArray

from orchardeye import load_dataset, load_detector
from orchardeye.core import boxes, masks


def pixels(mask: NDArray, box: NDArray, size: tuple[int, int]) -> NDArray:
    image = np.zeros(size[::-1], bool)
    region, coverage = masks.paste(mask, box, size)
    image[region] = coverage >= 128
    return image


def overlap(one: NDArray, other: NDArray) -> float:
    return (one & other).sum() / max(1, (one | other).sum())


def main(dataset: Path, weights: str | None = None, split: str = "val") -> None:
    detector, given, found = load_detector(weights), [], []
    for sample in load_dataset(dataset).subset(split).samples:
        picture = sample.picture()
        ours, seen = detector.outliner(picture, sample.boxes), detector(picture)
        matches = boxes.iou(sample.boxes, seen.boxes)
        for box, truth, own, match in zip(sample.boxes, sample.masks(), ours, matches, strict=True):
            true = pixels(truth, box, sample.size)
            given.append(overlap(true, pixels(own, box, sample.size)))
            if match.max(initial=0) >= 0.5:
                best = match.argmax()
                found.append(overlap(true, pixels(seen.masks[best], seen.boxes[best], sample.size)))
    print(f"{fmean(given):.3f} for {len(given)} given boxes")
    print(f"{fmean(found):.3f} for the {len(found)} fruit found")


if __name__ == "__main__":
    typer.run(main)
