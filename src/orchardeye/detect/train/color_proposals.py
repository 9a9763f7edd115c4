"""Where fruit may be, from colour alone: round patches that look more like fruit than their rim."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d

from orchardeye.core import boxes
from orchardeye.detect.description import Priors
from orchardeye.detect.train.example import Example

BINS = 16
STEP = 2
SIZES = 7


class ColorProposals(nn.Module):
    sides: Tensor
    counts: Tensor
    """How often each colour was seen on the background, and on fruit."""

    def __init__(self, priors: Priors) -> None:
        super().__init__()
        self.register_buffer("counts", torch.ones(2, BINS**3))
        halves = np.geomspace(*priors.sides, SIZES) / STEP / 2
        self._radii = sorted({max(1, round(half)) for half in halves.tolist()})
        self.register_buffer("sides", torch.tensor(self._radii) * 2.0 + 1)

    @torch.no_grad()
    def learn(self, pixels: Tensor, examples: Sequence[Example]) -> None:
        on_fruit = torch.zeros(pixels.shape[:3], dtype=torch.long, device=pixels.device)
        for image, example in zip(on_fruit, examples, strict=True):
            cores = boxes.from_centers(
                boxes.centers(example.boxes), boxes.sizes(example.boxes) * 0.6
            )
            for left, top, right, bottom in cores.round().astype(int).tolist():
                image[top:bottom, left:right] = 1
        cells = on_fruit[:, ::STEP, ::STEP] * BINS**3 + _bins(pixels)
        self.counts += torch.bincount(cells.flatten(), minlength=2 * BINS**3).view(2, -1)

    @torch.no_grad()
    def forward(self, pixels: Tensor, count: int) -> Tensor:
        """The best `count` squares in each image: `(B, count, 4)` as centre and size."""
        shares = self.counts / self.counts.sum(dim=1, keepdim=True)
        fruity = (shares[1] / (shares[1] + 4 * shares[0]))[_bins(pixels)][:, None]
        contrast = torch.cat(
            [
                _mean(fruity, round(0.7 * r)) - _mean(fruity, round(1.4 * r + 0.5))
                for r in self._radii
            ],
            1,
        )
        peaks = contrast * (contrast >= max_pool2d(contrast, 5, 1, 2))
        best = peaks.flatten(1).topk(count).indices
        height, width = peaks.shape[2], peaks.shape[3]
        sides = self.sides[best // (height * width)]
        cells = [best % width + 0.5, best // width % height + 0.5, sides, sides]
        return torch.stack(cells, dim=2) * STEP


def _bins(pixels: Tensor) -> Tensor:
    red, green, blue = (pixels[:, ::STEP, ::STEP].long() // (256 // BINS)).unbind(3)
    return (red * BINS + green) * BINS + blue


def _mean(image: Tensor, radius: int) -> Tensor:
    side = 2 * radius + 1
    return avg_pool2d(avg_pool2d(image, (1, side), 1, (0, radius)), (side, 1), 1, (radius, 0))
