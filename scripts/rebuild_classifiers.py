"""Rebuilds weights/fruit-type and weights/lemon-quality from public data sets."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import onnx
import typer
from numpy.typing import NDArray

from orchardeye.annotations.loading import load_dataset
from orchardeye.classify.description import CLASSIFIER_ONNX
from orchardeye.classify.evaluation import named_in
from orchardeye.classify.folders import load_image_set
from orchardeye.classify.image_sets import entries_of
from orchardeye.classify.pixels import around
from orchardeye.classify.recipe import load_recipe
from orchardeye.classify.training import train_classifier
from orchardeye.cli.console import progress_bars
from orchardeye.core.images import Picture, resize, write_image
from orchardeye.core.model_folder import write_description
from orchardeye.core.writing import new_folder
from orchardeye.detect.synthetic.cutouts import read_cutout

ALIASES = {
    "cactus fruit": "cactus fruit", "cantaloupe": "melon", "carambula": "carambola",
    "clementine": "mandarin", "cocos": "coconut", "dates": "date", "kaki": "persimmon",
    "kiwi": "kiwifruit", "kumquats": "kumquat", "limes": "lime", "mandarine": "mandarin",
    "maracuja": "passion fruit", "passion fruit": "passion fruit", "red grapefruit": "grapefruit",
    "satsumas": "mandarin",
}  # fmt: skip
ORCHARDS = {
    "apples-ripe": "apple", "apples-green": "apple", "pears": "pear", "tomatoes-labelimg": "tomato"
}  # fmt: skip
STUDIO_VIEWS, PASTED_VIEWS, ORCHARD_CROPS = 12, 16, 70
"""For each class of Fruits-360, the same on leaves, and for each orchard set."""
MIN_CROP_PX = 36
# Both are cut short of the backbone's twelve blocks, to keep the package small.
MODELS = {
    "fruit-type": {"blocks": 10, "side": 160, "epochs": 4},
    "lemon-quality": {"blocks": 8, "epochs": 3},
}

type Example = tuple[str, str, NDArray]
"""Split, type and pixels."""


def type_of(label: str) -> str:
    return named_in(label, ALIASES) or label.lower().split("_")[0]


def shop_photos(data: Path) -> Iterator[Example]:
    for path, label, split, _ in entries_of(load_image_set(data / "grocery-fruit")):
        yield str(split), type_of(label), Picture.of(path).rgb


def orchard_crops(data: Path, rng: np.random.Generator) -> Iterator[Example]:
    for name, fruit in ORCHARDS.items():
        orchard = load_dataset(data / name)
        for split, count in (("train", ORCHARD_CROPS), ("val", ORCHARD_CROPS // 3)):
            samples = [s for s in orchard.samples if (s.split or "train") == split]
            for index in rng.permutation(len(samples))[:count]:
                crops = around(samples[index].picture(), samples[index].boxes)
                if large := [crop for crop in crops if min(crop.shape[:2]) >= MIN_CROP_PX]:
                    yield split, fruit, large[rng.integers(len(large))]


def studio_views(data: Path, rng: np.random.Generator) -> Iterator[Example]:
    """Also on leaves, so that leaves do not mean apple, pear or tomato."""
    tiles = [s for name in ("apples-green", "pears") for s in load_dataset(data / name).samples]
    tiles = [tile for tile in tiles if tile.split == "train"]
    backdrops = [tiles[index].picture().rgb for index in rng.permutation(len(tiles))[:150]]
    views = defaultdict(list)
    for path, label, _, _ in entries_of(load_image_set(data / "fruits-360").subset("train")):
        views[label].append(path)
    for label, paths in views.items():
        shuffled = rng.permutation(paths)[: 2 + STUDIO_VIEWS + PASTED_VIEWS]
        for number, path in enumerate(shuffled):
            plain = 0 < number <= STUDIO_VIEWS + 1
            backdrop = backdrops[rng.integers(len(backdrops))]
            pixels = Picture.of(path).rgb if plain else pasted(read_cutout(path), backdrop, rng)
            yield "val" if number < 2 else "train", type_of(label), pixels


def pasted(cutout: NDArray, backdrop: NDArray, rng: np.random.Generator) -> NDArray:
    """As small, soft and unevenly lit as a fruit cut from a robot's frame."""
    side = int(rng.integers(MIN_CROP_PX, 110))
    top, left = rng.integers(np.subtract(backdrop.shape[:2], side))
    scene = backdrop[top : top + side, left : left + side].astype(float)
    width, height = (side * rng.uniform(0.65, 0.85) * rng.uniform(0.9, 1.1, 2)).astype(int).tolist()
    sprite = resize(cutout, (width, height)).astype(float)
    light = np.linspace(*rng.uniform(0.6, 1.4, 2), height)[:, None, None]
    skin = sprite[..., :3] * light + rng.uniform(0, 30)
    region = scene[(side - height) // 2 :, (side - width) // 2 :][:height, :width]
    region += (skin - region) * sprite[..., 3:] / 255
    return scene.clip(0, 255).astype(np.uint8)


def write_types(data: Path, folder: Path) -> None:
    rng = np.random.default_rng(0)
    examples = [*shop_photos(data), *orchard_crops(data, rng), *studio_views(data, rng)]
    with new_folder(folder) as draft:
        for number, (split, fruit, pixels) in enumerate(examples):
            write_image(draft / split / fruit / f"{number}.jpg", pixels)


def compacted(model: onnx.ModelProto) -> onnx.ModelProto:
    """Float tables stored as float16 and no notes of shapes, to keep each model under 5 MB."""
    del model.graph.value_info[:]
    for table in model.graph.initializer:
        if table.data_type == onnx.TensorProto.FLOAT and len(table.dims) > 1:
            name, values = table.name, onnx.numpy_helper.to_array(table)
            table.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.16"))
            widen = onnx.helper.make_node("Cast", [table.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model


def main(
    data: Annotated[Path, typer.Argument(help="Holds the sets that the cards name.")],
    work: Annotated[Path, typer.Argument(help="Gets a folder for each model.")],
    names: Annotated[list[str] | None, typer.Argument(help="By default, both.")] = None,
) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("orchardeye").setLevel(logging.INFO)
    for name in names or MODELS:
        images = work / "type-images" if name == "fruit-type" else data / name
        if name == "fruit-type" and not images.exists():
            write_types(data, images)
        recipe, run = load_recipe("default").model_copy(update=MODELS[name]), work / f"{name}-run"
        with progress_bars() as progress:
            about = train_classifier(images, run, recipe, resume=True, progress=progress)
        aliases = {alias: own for alias, own in ALIASES.items() if alias != own in about.names}
        request = about.request.model_copy(update={"paths": ()})
        with new_folder(work / name) as model:
            onnx.save(compacted(onnx.load(run / CLASSIFIER_ONNX)), model / CLASSIFIER_ONNX)
            write_description(
                model, about.model_copy(update={"aliases": aliases, "request": request})
            )


if __name__ == "__main__":
    typer.run(main)
