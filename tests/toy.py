"""Toy pictures whose truth is known exactly: bright discs on a dark, noisy ground."""

import cv2
import numpy as np

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.saving import save_dataset
from orchardeye.core.images import write_image

COLORS = {"orange": (250, 140, 20), "plum": (150, 40, 200)}


def ring(center, radius):
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return np.add(center, radius * np.c_[np.cos(angles), np.sin(angles)])


def disc_set(folder, count=12, names=("orange",), side=128, format="coco"):
    """Save a set with outlines, infrared and no splits, and return its folder."""
    rng = np.random.default_rng(0)
    samples = []
    for index in range(count):
        rgb = rng.integers(20, 70, (side, side, 3), np.uint8)
        cells = rng.permutation([(1, 1), (1, 3), (3, 1), (3, 3)])[: 1 + index % 3]
        centers = cells * side / 4 + rng.uniform(-8, 8, cells.shape)
        radii, classes = (
            rng.uniform(12, 20, (len(cells), 1)),
            rng.integers(len(names), size=len(cells)),
        )
        outlines = [[ring(*circle)] for circle in zip(centers, radii, strict=True)]
        for (points,), kind in zip(outlines, classes, strict=True):
            corners = np.round((points - 0.5) * 16).astype(np.int32)
            cv2.fillPoly(rgb, [corners], COLORS[names[kind]], shift=4)
        path, ir_path = (folder / kind / f"{index}.png" for kind in ("raw", "raw-ir"))
        write_image(path, rgb)
        write_image(ir_path, rgb[..., 0].astype(np.uint16) * 9)
        boxes = np.hstack([centers - radii, centers + radii])
        samples.append(
            Sample(path, (side, side), boxes, classes, outlines=outlines, ir_path=ir_path)
        )
    save_dataset(Dataset(names, samples), folder / "set", format)
    return folder / "set"
