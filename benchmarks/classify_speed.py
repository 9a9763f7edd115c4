"""Images a second from files to labels: ours, and timm with the same backbone at the same size."""

import os
import time
from collections import defaultdict
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import torch
import typer
from PIL import Image

from orchardeye import load_classifier
from orchardeye.core.images import find_images
from orchardeye.training.backbones import timm


def timm_predictor(about):
    """Its speed does not depend on its weights, so none are fetched."""
    recipe = about.recipe
    options = {"img_size": about.side} if "vit" in recipe.backbone else {}
    options |= {"depth": recipe.blocks} if recipe.blocks else {}
    model = timm.create_model(recipe.backbone, num_classes=len(about.names), **options)
    model = model.eval().to(memory_format=torch.channels_last)
    transform = timm.data.create_transform((3, about.side, about.side), crop_pct=1)

    def predict(files, bfloat16):
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            batches = (
                torch.stack([transform(Image.open(file).convert("RGB")) for file in chunk])
                for chunk in batched(files, 32, strict=False)
            )
            return [model(batch).softmax(dim=1).argmax(dim=1) for batch in batches]

    return predict


def main(images: Path, weights: str | None = None, count: int = 64, rounds: int = 3) -> None:
    torch.set_num_threads(os.process_cpu_count())
    files, ours = find_images([images])[:count], load_classifier(weights)
    peer = timm_predictor(ours.about)
    entrants = {
        "orchardeye": lambda chosen: list(ours.predict(chosen)),
        "timm": partial(peer, bfloat16=False),
        "timm, bfloat16": partial(peer, bfloat16=True),
    }
    times = defaultdict(list)
    for _ in range(rounds + 1):
        for name, predict in entrants.items():
            began, cpu_began = time.perf_counter(), time.process_time()
            predict(files)
            times[name].append((time.perf_counter() - began, time.process_time() - cpu_began))
    for name, (_, *warm) in times.items():
        wall, cpu = np.median(warm, axis=0) / len(files)
        print(f"{name}: {1 / wall:.0f} images/s, {1000 * cpu:.1f} ms of CPU each")


if __name__ == "__main__":
    typer.run(main)
