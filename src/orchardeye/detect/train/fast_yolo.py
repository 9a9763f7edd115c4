"""Our YOLO: a MobileNetV4 trunk, a top-down neck and one plain head at each stride."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.linalg
import torch
from torch import Tensor, nn

from orchardeye.core.errors import OrchardeyeError
from orchardeye.detect.description import Description
from orchardeye.detect.synthetic.texture import blotches
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.layers import channels_first, conv, doubled
from orchardeye.detect.train.network import Network
from orchardeye.detect.train.outline_network import OutlineNetwork, training_patches
from orchardeye.detect.train.ultralytics_bridge import yolo_loss
from orchardeye.training.backbones import timm_model

STRIDES = (8, 16, 32)
NECK = 64
COARSE_BLOCKS = 3
"""At stride 32. The trunk's later ones tell kinds of object apart, and add little to fruit."""
OUTLINE_GAIN = 4.0


class FastYolo(Network):
    def __init__(self, description: Description, pretrained: bool) -> None:
        super().__init__(description)
        backbone = description.recipe.backbone or ""
        if not backbone.startswith("mobilenetv4_conv_"):
            raise OrchardeyeError(
                f"the yolo family needs a mobilenetv4_conv backbone, not {backbone!r}"
            )
        trunk = timm_model(backbone, pretrained)
        _take_raw_pixels(trunk)
        _halve_first_layer(trunk)
        del trunk.blocks[3][COARSE_BLOCKS:]
        # The first layers find edges and colours: dear to train, and no better for it.
        self.stem = nn.Sequential(trunk.conv_stem, trunk.bn1, trunk.blocks[0]).requires_grad_(False)
        self.stages = trunk.blocks[1:4]
        widths = [_output_channels(stage) for stage in self.stages]
        self.laterals = nn.ModuleList(conv(width, NECK, 1) for width in widths)
        self.blends = nn.ModuleList(conv(NECK, width) for width in (48, NECK, NECK))
        self.towers = nn.ModuleList(conv(width, width) for width in (48, NECK, NECK))
        self.distances = nn.ModuleList(_output(width, 4, 2.0) for width in (48, NECK, NECK))
        classes = len(description.names)
        self.classifiers = nn.ModuleList(
            _output(width, classes, -5.0) for width in (48, NECK, NECK)
        )
        self.outlines = OutlineNetwork() if description.recipe.masks else None

    def _towers(self, pixels: Tensor) -> list[Tensor]:
        features = self.stem.eval()(channels_first(pixels))
        levels = [features := stage(features) for stage in self.stages]
        for level in reversed(range(len(levels))):
            merged = self.laterals[level](levels[level])
            if level + 1 < len(levels):
                merged = merged + doubled(levels[level + 1])
            levels[level] = self.blends[level](merged)
        return [tower(level) for tower, level in zip(self.towers, levels, strict=True)]

    def _heads(self, levels: list[Tensor]) -> list[Tensor]:
        """Each cell's distances to the four sides of its box, in cells, and its logits."""
        return [
            torch.cat([head(x).flatten(2) for head, x in zip(heads, levels, strict=True)], dim=2)
            for heads in (self.distances, self.classifiers)
        ]

    def forward(self, pixels: Tensor) -> Tensor:
        """From `(B, H, W, 3)` uint8 to the dense layout of `detect.outputs`."""
        levels = self._towers(pixels)
        distances, logits = self._heads(levels)
        before, after = distances.chunk(2, dim=1)
        cells = torch.cat(list(map(_cells, levels, STRIDES, strict=True)), dim=1)
        box = torch.cat([cells[:2] + (after - before) / 2, before + after], dim=1) * cells[2:]
        return torch.cat([box, logits.sigmoid()], dim=1)

    def loss(self, examples: Sequence[Example]) -> Tensor:
        levels = self._towers(self.tensor([example.pixels for example in examples]))
        distances, logits = self._heads(levels)
        head = SimpleNamespace(
            nc=len(self.description.names), reg_max=1, stride=torch.tensor(STRIDES).float()
        )
        loss = yolo_loss(head, {"boxes": distances, "scores": logits, "feats": levels}, examples)
        if isinstance(self.outlines, OutlineNetwork):
            patches, truth = training_patches(examples)
            if len(patches):
                loss = loss + OUTLINE_GAIN * self.outlines.loss((patches, truth))
        return loss


def _cells(level: Tensor, stride: int) -> Tensor:
    """Rows of x, y and stride, with a column for the middle of each cell."""
    rows, columns = (torch.arange(n, device=level.device) + 0.5 for n in level.shape[2:])
    x, y = torch.meshgrid(columns, rows, indexing="xy")
    return torch.stack([x, y, torch.full_like(x, stride)]).flatten(1)


@torch.no_grad()
def _take_raw_pixels(trunk: Any) -> None:
    """Fold the input's normalisation into the first layer, which saves a pass over each frame."""
    mean, std = (
        torch.tensor(trunk.pretrained_cfg[key]).view(3, 1, 1) * 255 for key in ("mean", "std")
    )
    trunk.conv_stem.weight /= std
    trunk.bn1.running_mean += (trunk.conv_stem.weight * mean).sum(dim=(1, 2, 3))


@torch.no_grad()
def _halve_first_layer(trunk: Any) -> None:
    """Keep the half of its filters that best predicts the rest, and fold that into the next layer.

    These two layers see the most pixels, and would take a fifth of a frame's time.
    """
    rng, second = np.random.default_rng(0), trunk.blocks[0][0]
    noise = [[blotches((256, 256), size, rng) for _ in range(4)] for size in (2, 5, 12, 40)]
    waves = torch.tensor(np.array(noise)).cumsum(0) * torch.tensor([8, 8, 8, 20]).view(4, 1, 1)
    pixels = (110 + waves[:, :3] + waves[:, 3:]).clip(0, 255)
    responses = trunk.bn1.eval()(trunk.conv_stem(pixels)).transpose(0, 1).flatten(1).double()
    mean = responses.mean(dim=1)
    varying = (responses.T - mean)[::5]
    influence = second.conv.weight.norm(dim=(2, 3)).norm(dim=0)
    kept = scipy.linalg.qr(varying * influence, mode="r", pivoting=True)[1][
        : len(mean) // 2
    ].tolist()
    mixing = torch.linalg.lstsq(varying[:, kept], varying).solution
    offset = (mean - mean[kept] @ mixing).float()
    second.bn1.running_mean -= torch.einsum("oihw,i->o", second.conv.weight, offset)
    second.conv.weight.data = torch.einsum("oihw,ki->okhw", second.conv.weight, mixing.float())
    norm = trunk.bn1
    for kind in (
        trunk.conv_stem.weight,
        norm.weight,
        norm.bias,
        norm.running_mean,
        norm.running_var,
    ):
        kind.data = kind[kept]


def _output_channels(stage: nn.Module) -> int:
    return [layer for layer in stage.modules() if isinstance(layer, nn.Conv2d)][-1].out_channels


def _output(inputs: int, outputs: int, bias: float) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, 1)
    nn.init.constant_(layer.get_parameter("bias"), bias)
    return layer
