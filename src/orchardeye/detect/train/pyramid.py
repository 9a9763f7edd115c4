"""A timm backbone as torchvision's detectors take it."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torchvision.ops import FeaturePyramidNetwork

from orchardeye.training.backbones import timm_model

CHANNELS = 64
LEVELS = ("0", "1", "2")
"""At strides 8, 16 and 32."""


class Backbone(nn.Module):
    """Takes pixels from 0 to 255. `top_down` adds a feature pyramid, which SSD does without."""

    def __init__(self, name: str, pretrained: bool, channels: int, top_down: bool) -> None:
        super().__init__()
        self.trunk = timm_model(
            name, pretrained, features_only=True, in_chans=channels, out_indices=(-3, -2, -1)
        )
        for key in ("mean", "std"):
            rgb = torch.tensor(self.trunk.pretrained_cfg[key]) * 255
            values = torch.cat([rgb, rgb.mean()[None]])[-1 if channels == 1 else 0 :][:channels]
            self.register_buffer(key, values.view(-1, 1, 1))
        widths = self.trunk.feature_info.channels()
        self.pyramid = FeaturePyramidNetwork(widths, CHANNELS) if top_down else nn.Identity()
        self.out_channels = CHANNELS if top_down else widths

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        levels = self.trunk((pixels - self.get_buffer("mean")) / self.get_buffer("std"))
        if getattr(self.trunk, "output_fmt", "NCHW") == "NHWC":
            levels = [level.permute(0, 3, 1, 2) for level in levels]
        return self.pyramid(OrderedDict(zip(LEVELS, levels, strict=True)))
