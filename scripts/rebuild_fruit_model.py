"""Rebuilds weights/fruit from public data sets. Run it again after a kill, and it goes on."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.saving import save_dataset
from orchardeye.cli.console import progress_bars
from orchardeye.core.progress import Progress
from orchardeye.detect.labeling import add_outlines
from orchardeye.detect.synthetic.generation import synthesize
from orchardeye.detect.train.export import export
from orchardeye.detect.train.teacher import Teacher
from orchardeye.detect.training import train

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


def outlined(source: Path, share: float, cache: Path, progress: Progress) -> Dataset:
    if not cache.exists():
        dataset, rng = load_dataset(source), np.random.default_rng(0)
        chosen = [s for s in dataset.samples if s.split in ("train", None) and rng.random() < share]
        done = add_outlines(replace(dataset, samples=chosen), Teacher(), progress)
        others = [sample for sample in dataset.samples if sample not in chosen]
        save_dataset(replace(dataset, samples=[*done.samples, *others]), cache, "coco")
    return load_dataset(cache)


def main(
    data: Annotated[Path, typer.Argument(help="Holds the four sets and fruits-360.")],
    work: Annotated[Path, typer.Argument(help="For the steps; the result is its folder `fruit`.")],
    epochs: float = 8.2,
    minutes: float | None = None,
) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("orchardeye").setLevel(logging.INFO)
    with progress_bars() as progress:
        sets = {
            name: outlined(data / name, share, work / name, progress)
            for name, (share, _) in SETS.items()
        }
        if not (work / "synthetic").exists():
            photos = [
                replace(d, samples=[s for s in d.samples if s.outlined.any()])
                for d in sets.values()
            ]
            kinds = sorted((data / "fruits-360" / "Training").iterdir())
            cutouts = [kind for kind in kinds if kind.name.startswith(TREE_FRUIT)]
            synthesize(
                photos,
                work / "synthetic",
                cutouts,
                SYNTHETIC_PICTURES,
                recolor=True,
                progress=progress,
            )
        repeated = [sets[name] for name, (_, times) in SETS.items() for _ in range(times)]
        sources = [*repeated, load_dataset(work / "synthetic")]
        trained = work / "trained"
        train(
            sources,
            trained,
            "fruit",
            minutes=minutes,
            epochs=epochs,
            label="fruit",
            resume=True,
            progress=progress,
        )
        before, after = export(trained, work / "fruit", list(sets.values()), progress=progress)
    print(f"AP {before.ap:.4f} in float and {after.ap:.4f} in int8: {work / 'fruit'}")


if __name__ == "__main__":
    typer.run(main)
