"""What the shipped classifiers say of images that they were and were not made for."""

from collections import Counter
from pathlib import Path

import numpy as np
import typer

from orchardeye import load_classifier, load_dataset
from orchardeye.classify.pixels import around
from orchardeye.core.images import Picture, find_images, resize
from orchardeye.detect.synthetic.cutouts import read_cutout

COUNT = 150
CITRUS = ("Lemon", "Limes")


def some(items, rng):
    return [items[index] for index in rng.permutation(len(items))[:COUNT]]


def orchard(folder, rng):
    """Squares around fruit, and squares of leaves that touch no box."""
    dataset, fruit, leaves = load_dataset(folder), [], []
    for sample in (dataset.subset("val").samples or dataset.samples)[:40]:
        picture, boxes = sample.picture(), sample.boxes
        fruit += [crop for crop in around(picture, boxes) if min(crop.shape[:2]) >= 36]
        for side in rng.integers(48, 160, 10):
            corner = rng.integers(np.subtract(picture.size, side))
            if not ((boxes[:, :2] < corner + side) & (boxes[:, 2:] > corner)).all(axis=1).any():
                leaves.append(picture.rgb[corner[1] :, corner[0] :][:side, :side])
    return some(fruit, rng), leaves


def on_concrete(cutouts, backdrops, rng):
    """Other fruit on the lemons' own backdrop, so that only the fruit gives them away."""
    for path in cutouts:
        scene = Picture.of(backdrops[rng.integers(len(backdrops))]).resized((160, 160)).copy()
        sprite = resize(read_cutout(path), (110, 110)).astype(float)
        region = scene[25:135, 25:135]
        region[:] = region + (sprite[..., :3] - region) * sprite[..., 3:] / 255
        yield scene


def main(data: Path, models: list[str], everyday: Path | None = None) -> None:
    rng = np.random.default_rng(0)

    def others(folder):
        found = find_images([data / folder])
        return some([path for path in found if not path.parent.name.startswith(CITRUS)], rng)

    names = ("apples-ripe", "apples-green", "pears", "tomatoes-masks")
    trees = {name: orchard(data / name, rng) for name in names}
    concrete = find_images([data / "lemon-quality/val/empty_background"])
    sets = {
        "lemon-quality val": find_images([data / "lemon-quality/val"]),
        "foliage": some([leaf for _, leaves in trees.values() for leaf in leaves], rng),
        **{f"{name}, on the plant": fruit for name, (fruit, _) in trees.items()},
        **{name: others(name) for name in ("fruits-360/Test", "grocery-fruit/val")},
        "fresh-rotten/val": others("fresh-rotten/val"),
        "other fruit on concrete": list(on_concrete(others("fruits-360/Test"), concrete, rng)),
    } | ({"everyday": some(find_images([everyday]), rng)} if everyday else {})
    for model in models:
        classifier = load_classifier(model)
        for name, images in sets.items():
            labels = Counter(classifier(image).label for image in images)
            answers = ", ".join(
                f"{label} {n / len(images):.1%}" for label, n in labels.most_common(4)
            )
            print(f"{model} | {name} | {len(images)} | {answers}", flush=True)


if __name__ == "__main__":
    typer.run(main)
