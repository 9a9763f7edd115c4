"""Ripeness by colour, on photos whose classes end in fully_ripened or red, half_ripened, green."""

from collections import Counter
from pathlib import Path

import typer

from orchardeye import load_dataset
from orchardeye.classify.ripeness import skin_hues
from orchardeye.detect.loading import load_outliner
from orchardeye.robot.crops import load_crop

STAGES = {"fully_ripened": "ripe", "red": "ripe", "half_ripened": "half", "green": "green"}


def main(dataset: Path, split: str | None = None, crop: str = "tomato") -> None:
    photos, hues, outline = load_dataset(dataset), load_crop(crop).ripeness, load_outliner()
    stages = [next(STAGES[end] for end in STAGES if name.endswith(end)) for name in photos.names]
    counts = {"labelled outlines": Counter(), "our outlines": Counter()}
    for sample in (photos.subset(split) if split else photos).samples:
        picture = sample.picture()
        given = sample.masks() if sample.outlined.all() else None
        for tally, masks in zip(
            counts.values(), (given, outline(picture, sample.boxes)), strict=True
        ):
            if masks is not None:
                verdicts = map(hues.verdict, skin_hues(picture.rgb, sample.boxes, masks))
                tally.update(zip((stages[n] for n in sample.classes), verdicts, strict=True))
    for name, tally in counts.items():
        if answered := sum(n for (_, verdict), n in tally.items() if verdict != "unsure"):
            clear = tally["ripe", "ripe"] + tally["green", "unripe"]
            print(
                f"{name}: answers for {answered / tally.total():.1%} of {tally.total()}; right "
                f"{(clear + tally['half', 'unripe']) / answered:.1%} if half-ripe is unripe, "
                f"{clear / answered:.1%} if any answer for it is wrong\n  {sorted(tally.items())}"
            )


if __name__ == "__main__":
    typer.run(main)
