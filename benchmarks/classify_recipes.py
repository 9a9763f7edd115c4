"""Trains classifier recipes on one set and scores each on held-out images, a table row apiece."""

import resource
import time
from pathlib import Path

import typer

from orchardeye import evaluate_classifier, train_classifier


def main(
    dataset: Path,
    work: Path,
    recipes: list[str],
    epochs: float | None = None,
    minutes: float | None = None,
) -> None:
    print("| Recipe | Side | Core-minutes | Accuracy | F1 | Mistakes | By attribute | Peak GB |")
    for recipe in recipes:
        out, began = work / Path(recipe).stem, time.process_time()
        about = train_classifier(dataset, out, recipe, epochs=epochs, minutes=minutes)
        spent = (time.process_time() - began) / 60
        result = evaluate_classifier(dataset, out)
        attributes = ", ".join(f"{name} {share:.2%}" for name, share in result.attributes.items())
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"| {recipe} | {about.side} | {spent:.1f} | {result.accuracy:.2%} | {result.f1:.2%} |"
            f" {len(result.mistakes)} of {len(result.outcomes)} | {attributes} | {memory:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
