"""Our YOLO: a MobileNetV4 trunk, a top-down neck and one plain head at each stride."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from orchardeye.core.errors import OrchardeyeError
from orchardeye.detect.description import Description
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.layers import channels_first, conv, doubled
from orchardeye.detect.train.network import Network
from orchardeye.detect.train.outline_network import OutlineNetwork, training_patches
from orchardeye.detect.train.ultralytics_bridge import yolo_loss
from orchardeye.training.backbones import timm_model

STRIDES = (8, 16, 32)
NECK = 64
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

    def forward(self, pixels: Tensor) -> Tensor:
        """From `(B, H, W, 3)` uint8 to the dense layout of `detect.outputs`."""
        outputs = []
        for level, features in enumerate(self._towers(pixels)):
            rows, columns = (
                torch.arange(n, device=pixels.device) + 0.5 for n in features.shape[2:]
            )
            cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy"))
            before, after = self.distances[level](features).chunk(2, dim=1)
            box = torch.cat([cells + (after - before) / 2, before + after], dim=1) * STRIDES[level]
            scores = self.classifiers[level](features).sigmoid()
            outputs.append(torch.cat([box, scores], dim=1).flatten(2))
        return torch.cat(outputs, dim=2)

    def loss(self, examples: Sequence[Example]) -> Tensor:
        pixels = self.tensor([example.pixels for example in examples])
        levels = self._towers(pixels)
        predictions = {
            name: torch.cat([head(x).flatten(2) for head, x in zip(heads, levels, strict=True)], 2)
            for name, heads in (("boxes", self.distances), ("scores", self.classifiers))
        }
        head = SimpleNamespace(
            nc=len(self.description.names), reg_max=1, stride=torch.tensor(STRIDES).float()
        )
        loss = yolo_loss(head, predictions | {"feats": levels}, examples)
        if isinstance(self.outlines, OutlineNetwork):
            patches, truth = training_patches(examples)
            if len(patches):
                logits = self.outlines.logits(self.tensor(patches))
                error = nn.functional.binary_cross_entropy_with_logits(logits, self.tensor(truth))
                loss = loss + OUTLINE_GAIN * error
        return loss


@torch.no_grad()
def _take_raw_pixels(trunk: Any) -> None:
    """Fold the input's normalisation into the first layer, which saves a pass over each frame."""
    mean, std = (
        torch.tensor(trunk.pretrained_cfg[key]).view(3, 1, 1) * 255 for key in ("mean", "std")
    )
    trunk.conv_stem.weight /= std
    trunk.bn1.running_mean += (trunk.conv_stem.weight * mean).sum(dim=(1, 2, 3))


def _output_channels(stage: nn.Module) -> int:
    return [layer for layer in stage.modules() if isinstance(layer, nn.Conv2d)][-1].out_channels


def _output(inputs: int, outputs: int, bias: float) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, 1)
    nn.init.constant_(layer.get_parameter("bias"), bias)
    return layer
