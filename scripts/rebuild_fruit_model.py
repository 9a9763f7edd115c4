"""Rebuilds weights/fruit from public data sets. Run it again after a kill, and it goes on."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from outline_practice import Windows, practise

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.saving import save_dataset
from orchardeye.cli.console import progress_bars
from orchardeye.core.model_folder import FLOAT_WEIGHTS, read_description, write_description
from orchardeye.core.progress import Progress
from orchardeye.detect.description import Description
from orchardeye.detect.labeling import add_outlines
from orchardeye.detect.synthetic.generation import synthesize
from orchardeye.detect.train.export import export
from orchardeye.detect.train.families import build_network
from orchardeye.detect.train.teacher import Teacher
from orchardeye.detect.training import train
from orchardeye.training.loop import LAST_WEIGHTS
from orchardeye.training.schedule import CHECKPOINT
from orchardeye.training.weights import read_weights, save_weights

# For each set: the share of its training photos that SAM outlines, and how often it is repeated.
SETS = {
    "apples-ripe": (0.2, 2),
    "apples-green": (0.2, 2),
    "pears": (0.2, 2),
    "tomatoes-labelimg": (1.0, 8),
}
TREE_FRUIT = (
    "Apple", "Apricot", "Avocado", "Clementine", "Grapefruit", "Guava", "Kaki", "Kumquats", "Lemon",
    "Limes", "Mandarine", "Mango", "Maracuja", "Nectarine", "Orange", "Passion", "Peach", "Plum",
    "Pomegranate", "Tangelo",
)  # fmt: skip
SYNTHETIC_PICTURES = 4000
EPOCHS = 20
OUTLINE_STEPS = 10_000
MIN_SCORE = 0.3
MAX_ZOOM = 1.25


def outlined(source: Path, share: float, cache: Path, progress: Progress) -> Dataset:
    if not cache.exists():
        dataset, rng = load_dataset(source), np.random.default_rng(0)
        chosen = [s for s in dataset.samples if s.split in ("train", None) and rng.random() < share]
        done = add_outlines(replace(dataset, samples=chosen), Teacher(), progress)
        others = [sample for sample in dataset.samples if sample not in chosen]
        save_dataset(replace(dataset, samples=[*done.samples, *others]), cache, "coco")
    return load_dataset(cache)


def synthetic(
    photos: list[Dataset], count: int, data: Path, cache: Path, progress: Progress
) -> Dataset:
    if not cache.exists():
        photos = [replace(d, samples=[s for s in d.samples if s.outlined.any()]) for d in photos]
        kinds = sorted((data / "fruits-360" / "Training").iterdir())
        cutouts = [kind for kind in kinds if kind.name.startswith(TREE_FRUIT)]
        fruitless = [data / "fruitless"]
        synthesize(photos, cache, cutouts, count, True, fruitless=fruitless, progress=progress)
    return load_dataset(cache)


def join(boxes: Path, outlines: Path, out: Path) -> None:
    """One model folder from a detector's folder and an outline network's weights."""
    about = read_description(boxes, Description)
    about = about.model_copy(update={"recipe": about.recipe.model_copy(update={"masks": True})})
    network = build_network(about, pretrained=False)
    outlining = {f"outlines.{name}": value for name, value in read_weights(outlines).items()}
    network.load_state_dict(read_weights(boxes / LAST_WEIGHTS) | outlining)
    save_weights(network, out / FLOAT_WEIGHTS)
    scaling = about.scaling.model_copy(update={"max_zoom": MAX_ZOOM})
    write_description(out, about.model_copy(update={"min_score": MIN_SCORE, "scaling": scaling}))


def main(
    data: Annotated[Path, typer.Argument(help="Holds the four sets, fruits-360 and fruitless.")],
    work: Annotated[Path, typer.Argument(help="For the steps; the result is its folder `fruit`.")],
    effort: Annotated[float, typer.Option(help="Scales the pictures made and the training.")] = 1,
) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("orchardeye").setLevel(logging.INFO)
    boxes, outlines = work / "boxes", work / "outlines" / FLOAT_WEIGHTS
    with progress_bars() as progress:
        sets = [outlined(data / n, share, work / n, progress) for n, (share, _) in SETS.items()]
        made = synthetic(
            sets, round(SYNTHETIC_PICTURES * effort), data, work / "synthetic", progress
        )
        real = [d for d, (_, times) in zip(sets, SETS.values(), strict=True) for _ in range(times)]
        train(
            [*real, made],
            boxes,
            "fruit",
            epochs=EPOCHS * effort,
            label="fruit",
            resume=True,
            progress=progress,
        )
        if not outlines.exists() or outlines.with_name(CHECKPOINT).exists():
            learned = [s for d in real for s in d.samples if s.split in ("train", None)]
            windows = Windows([*learned, *made.samples[::2]], progress)
            practise(windows, round(OUTLINE_STEPS * effort), outlines, progress)
        join(boxes, outlines, work / "joined")
        before, after = export(work / "joined", work / "fruit", sets, progress=progress)
    print(f"AP {before.ap:.4f} in float and {after.ap:.4f} in int8: {work / 'fruit'}")


if __name__ == "__main__":
    typer.run(main)
