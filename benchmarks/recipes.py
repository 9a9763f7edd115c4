"""Trains recipes on one data set, each on one core with the same epochs, and scores them.

All start from ImageNet weights or from nothing, never from the shipped model. Finished runs in
WORK are reused, so a second call only scores and times them.
"""

import argparse
import time
from pathlib import Path

import torch

from orchardeye import evaluate, load_dataset, load_detector, train
from orchardeye.annotations.dataset import Dataset
from orchardeye.detect.detector import EVAL_MIN_SCORE
from orchardeye.detect.recipe import load_recipe

HEADER = "| Recipe | Training, core-minutes | AP | AP50 | Mask AP | ms an image |"


def row(dataset: Dataset, name: str, epochs: float, work: Path) -> str:
    folder, cost = work / name, work / f"{name}.minutes"
    recipe = load_recipe(name).model_copy(update={"start": None})
    if not cost.exists():
        began = time.process_time()
        train(dataset, folder, recipe, epochs=epochs, resume=True)
        cost.write_text(f"{(time.process_time() - began) / 60:.1f}")
    detector, held_out = load_detector(folder), dataset.subset("val")
    found = [detector(sample.picture(), EVAL_MIN_SCORE) for sample in held_out.samples]
    result = evaluate(held_out, found, masks=recipe.masks)
    began = time.process_time()
    for sample in held_out.samples[:10]:
        detector(sample.picture())
    each_ms = (time.process_time() - began) * 100
    mask_ap = f"{result.masks.ap:.3f}" if result.masks else ""
    scores = f"{result.ap:.3f} | {result.ap50:.3f} | {mask_ap}"
    return f"| `{name}` | {cost.read_text()} | {scores} | {each_ms:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--epochs", type=float, default=6)
    options = parser.parse_args()
    torch.set_num_threads(1)
    dataset = load_dataset(options.dataset)
    print(HEADER)
    for name in options.recipes:
        print(row(dataset, name, options.epochs, options.work), flush=True)


if __name__ == "__main__":
    main()
