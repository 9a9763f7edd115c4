"""RetinaNet and SSD."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection.retinanet import RetinaNetHead
from torchvision.ops import box_convert

from orchardeye.detect.description import Description
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.layers import channels_first
from orchardeye.detect.train.network import Network
from orchardeye.detect.train.pyramid import CHANNELS, Backbone
from orchardeye.detect.train.torchvision_parts import AsItIs, anchors_for, in_float32, targets_for


class SingleShot(Network):
    def __init__(self, description: Description, pretrained: bool) -> None:
        super().__init__(description)
        # SSD takes a softmax over the classes and a background; RetinaNet has a sigmoid for each.
        self._softmax = description.recipe.family == "ssd"
        classes, anchors = len(description.names) + self._softmax, anchors_for(description.priors)
        backbone = Backbone(
            description.recipe.backbone or "", pretrained, 3, top_down=not self._softmax
        )
        if self._softmax:
            self.model = detection.ssd.SSD(
                backbone, anchors, (description.recipe.crop,) * 2, classes
            )
        else:
            head = RetinaNetHead(
                CHANNELS, anchors.num_anchors_per_location()[0], classes, _group_norm
            )
            self.model = detection.RetinaNet(backbone, classes, anchor_generator=anchors, head=head)
        self.model.transform = AsItIs()
        in_float32(self.model.backbone)
        in_float32(self.model.head)

    def loss(self, examples: Sequence[Example]) -> Tensor:
        pixels = self.tensor([example.pixels for example in examples])
        parts = self.model(
            channels_first(pixels), targets_for(examples, pixels.device, int(self._softmax))
        )
        return torch.stack(list(parts.values())).sum()

    def forward(self, pixels: Tensor) -> Tensor:
        images, _ = self.model.transform(channels_first(pixels), None)
        levels = list(self.model.backbone(images.tensors).values())
        outputs, (anchors,) = self.model.head(levels), self.model.anchor_generator(images, levels)
        corners = self.model.box_coder.decode_single(outputs["bbox_regression"][0], anchors)
        logits = outputs["cls_logits"][0]
        scores = logits.softmax(dim=1)[:, 1:] if self._softmax else logits.sigmoid()
        return torch.cat([box_convert(corners, "xyxy", "cxcywh"), scores], dim=1).t()[None]


def _group_norm(channels: int) -> nn.Module:
    return nn.GroupNorm(8, channels)
