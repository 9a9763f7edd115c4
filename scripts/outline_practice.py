"""Trains the outline network on its own, where it sees ten times the fruit in the same time."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Sample
from orchardeye.core import boxes, masks
from orchardeye.core.images import resize
from orchardeye.core.progress import Progress, tracked
from orchardeye.detect.outliner import SIDE
from orchardeye.detect.train.outline_network import MIN_SIDE, OutlineNetwork
from orchardeye.detect.train.photometry import vary_light
from orchardeye.training.loop import Job, fit
from orchardeye.training.schedule import Schedule
from orchardeye.training.weights import save_weights

BATCH = 128
VIEWS = 5
BRIDGED = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))
"""In cells of a mask: people draw an outline across a stalk or a calyx, and not around it."""


def practise(windows: Windows, steps: int, out: Path, progress: Progress) -> None:
    """Leave the network's weights in the file `out`."""

    @torch.no_grad()
    def validate(network: OutlineNetwork) -> dict[str, float]:
        return {"fit": -float(np.mean([network.loss(windows[key]).item() for key in range(20)]))}

    schedule = Schedule(steps, math.inf, math.inf, "muon", 0.008, 0.03, seed=0)
    job = Job(OutlineNetwork(), windows, schedule, out.parent, validations=4)
    fit(job, validate, partial(save_weights, path=out), 1, progress)


class Windows:
    """Batches of windows and their masks, each fruit in several boxes, lights and resolutions."""

    def __init__(self, samples: Sequence[Sample], progress: Progress) -> None:
        rng = np.random.default_rng(0)
        cut = [
            pair for s in tracked(samples, "Cutting windows", progress) for pair in _views(s, rng)
        ]
        self.patches, self.truth = map(np.concatenate, zip(*cut, strict=True))

    def __getitem__(self, key: int) -> tuple[NDArray, NDArray]:
        rng = np.random.default_rng(key)
        rows = rng.integers(len(self.patches), size=BATCH)
        patches, truth = self.patches[rows], self.truth[rows]
        for part in np.split(patches, 8):
            part.flat = vary_light(part.reshape(-1, SIDE, 3), rng, keep_color=False)
        turns, mirrored = rng.integers(4), slice(None, None, rng.choice([-1, 1]))
        patches, truth = (np.rot90(x, turns, (1, 2))[:, mirrored] for x in (patches, truth))
        return patches, truth / np.float32(255)


def _views(sample: Sample, rng: np.random.Generator) -> list[tuple[NDArray, NDArray]]:
    rows = sample.outlined & (boxes.sizes(sample.boxes).max(axis=1) >= MIN_SIDE)
    if not rows.any():
        return []
    labelled, outlines = sample.boxes[rows], [_bridged(mask) for mask in sample.masks()[rows]]
    tight = np.array([_tight(mask, box) for mask, box in zip(outlines, labelled, strict=True)])
    rgb, views = sample.picture().rgb, []
    for _ in range(VIEWS):
        seen = np.where(rng.random((len(tight), 1)) < 0.7, tight, labelled)
        spread = rng.uniform(0.01, 0.07, (len(seen), 1)) * np.tile(boxes.sizes(seen), 2)
        seen = seen + rng.normal(size=seen.shape).clip(-3, 3) * spread
        size = tuple(round(side) for side in np.multiply(sample.size, rng.choice([0.6, 1, 1])))
        windows = boxes.scaled(masks.windows(seen), sample.size, size)
        truth = [masks.moved(*held, SIDE) for held in zip(outlines, labelled, seen, strict=True)]
        views.append((masks.sample_all(resize(rgb, size), windows, SIDE), np.array(truth)))
    return views


def _bridged(mask: NDArray) -> NDArray:
    return cv2.morphologyEx(np.pad(mask, 8), cv2.MORPH_CLOSE, BRIDGED)[8:-8, 8:-8]


def _tight(mask: NDArray, box: NDArray) -> NDArray:
    corners = np.concatenate(masks.to_polygons(mask, box, masks.GRID * 2) or [box.reshape(2, 2)])
    return np.concatenate([corners.min(axis=0), corners.max(axis=0)])
