"""The network behind `detect.outliner`."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from orchardeye.core import boxes, masks
from orchardeye.detect.outliner import SIDE
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.layers import channels_first, conv, doubled
from orchardeye.training.arrays import on_device_of

PATCHES_A_STEP = 128
BOX_JITTER = 0.06
MIN_SIDE = 10


class OutlineNetwork(nn.Module):
    """A small U-Net."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = conv(3, 16, 4, 2)
        self.middle = nn.Sequential(conv(16, 32, stride=2), conv(32, 32))
        self.coarse = nn.Sequential(conv(32, 64, stride=2), conv(64, 64), conv(64, 32, 1))
        self.merge_middle = nn.Sequential(conv(32, 32), conv(32, 16, 1))
        self.merge_fine = nn.Sequential(
            conv(16, 16), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2)
        )

    def logits(self, patches: Tensor) -> Tensor:
        fine = self.fine(channels_first(patches))
        middle = self.middle(fine)
        middle = self.merge_middle(middle + doubled(self.coarse(middle)))
        return self.merge_fine(fine + doubled(middle))[:, 0].float()

    def forward(self, patches: Tensor) -> Tensor:
        return self.logits(patches).sigmoid()

    def loss(self, batch: tuple[NDArray, NDArray]) -> Tensor:
        """For windows and their masks, which run from 0 to 1."""
        patches, truth = (on_device_of(self, array) for array in batch)
        return nn.functional.binary_cross_entropy_with_logits(self.logits(patches), truth)


def training_patches(examples: Sequence[Example]) -> tuple[NDArray, NDArray]:
    """Windows and their masks, around boxes that are as inexact as a detector's.

    Always the same number, or none: each new shape costs the CPU backend memory and time.
    """
    fruit = [
        (example, row)
        for example in examples
        for row in np.flatnonzero(
            example.outlined & (boxes.sizes(example.boxes).max(1) >= MIN_SIDE)
        )
    ]
    patches, truth = [], []
    if fruit:
        chosen = np.resize(torch.randperm(len(fruit)).numpy(), PATCHES_A_STEP)
        jitters = (torch.randn(PATCHES_A_STEP, 4).clamp(-3, 3) * BOX_JITTER).numpy()
        for index, jitter in zip(chosen, jitters, strict=True):
            example, row = fruit[index]
            box = example.boxes[row]
            seen = box + jitter * np.tile(boxes.sizes(box), 2)
            patches.append(masks.sample(example.pixels, masks.windows(seen), SIDE))
            truth.append(masks.moved(example.masks[row], box, seen, SIDE))
    return np.array(patches), np.array(truth, np.float32) / 255
