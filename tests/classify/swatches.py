"""Tiny sets in which the fruit is a colour and a bad one has a dark spot."""

import cv2
import numpy as np

from orchardeye.classify.recipe import Recipe
from orchardeye.core.images import write_image

COLORS = {"Apple": (200, 30, 30), "Lime": (60, 190, 40)}
TINY = Recipe(network="two-conv", side=32, batch=16, epochs=8, learning_rate=0.003)


def swatch(fruit, quality="Good", seed=0):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(200, 256, (8, 8, 3), np.uint8).repeat(4, axis=0).repeat(4, axis=1)
    center = rng.integers(14, 19, 2).tolist()
    cv2.circle(pixels, center, 12, COLORS[fruit], cv2.FILLED)
    if quality == "Bad":
        cv2.circle(pixels, center, 7, (20, 15, 10), cv2.FILLED)
    return pixels


def write_set(root, counts=(("train", 12), ("val", 4)), layout="{split}/{fruit}_{quality}"):
    number = 0
    for split, count in counts:
        for fruit in COLORS:
            for quality in ("Good", "Bad"):
                folder = root / layout.format(split=split, fruit=fruit, quality=quality)
                for index in range(count):
                    number += 1
                    name = f"tree{index % 6}_{number}.png"
                    write_image(folder / name, swatch(fruit, quality, number))
    return root
