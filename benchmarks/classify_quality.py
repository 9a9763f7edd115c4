"""One quality model for all fruit against one for each fruit, by grouped cross-validation."""

import time
from pathlib import Path

import typer

from orchardeye import cross_validate
from orchardeye.classify.folders import load_image_set
from orchardeye.classify.image_sets import entries_of


def main(
    dataset: Path, recipe: str, folds: int = 3, epochs: float = 5, group: str | None = None
) -> None:
    images = load_image_set(dataset)
    fruit_in = {e.path: images.class_attributes[e.label]["fruit"] for e in entries_of(images)}
    fruits = sorted(set(fruit_in.values()))
    options = {"folds": folds, "epochs": epochs, "group": group, "target": "quality"}
    print("| Models | Core-minutes | All |", " | ".join(fruits), "|")
    for name, choices in (("general", [None]), ("one for each fruit", fruits)):
        began = time.process_time()
        outcomes = [
            outcome
            for only in choices
            for outcome in cross_validate(images, recipe, only=only, **options).pooled.outcomes
        ]
        parts = [outcomes, *([o for o in outcomes if fruit_in[o.image] == f] for f in fruits)]
        shares = [f"{sum(o.truth == o.best for o in part) / len(part):.1%}" for part in parts]
        minutes = (time.process_time() - began) / 60
        print(f"| {name} | {minutes:.1f} |", " | ".join(shares), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
