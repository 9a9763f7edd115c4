"""Faster R-CNN and Mask R-CNN, on colour or with infrared."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.ops import MultiScaleRoIAlign

from orchardeye.detect.description import Description
from orchardeye.detect.detector import EVAL_MIN_SCORE
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.layers import channels_first
from orchardeye.detect.train.network import Network
from orchardeye.detect.train.pyramid import CHANNELS, LEVELS, Backbone
from orchardeye.detect.train.torchvision_parts import AsItIs, anchors_for, in_float32, targets_for

HEAD_WIDTH = 256
# The channels that each detector sees. Late fusion is two detectors, whose lists are merged.
STREAMS = {None: [(0, 3)], "early": [(0, 4)], "late": [(0, 3), (3, 4)]}


class Rcnn(Network):
    def __init__(self, description: Description, pretrained: bool) -> None:
        super().__init__(description)
        self._streams = STREAMS[description.recipe.infrared]
        self.models = nn.ModuleList(
            _model(description, pretrained, last - first) for first, last in self._streams
        )

    def _run(self, pixels: Tensor, targets: list[dict[str, Tensor]] | None) -> list:
        images = channels_first(pixels)
        pairs = zip(self.models, self._streams, strict=True)
        return [model(images[:, first:last], targets) for model, (first, last) in pairs]

    def loss(self, examples: Sequence[Example]) -> Tensor:
        pixels = self.tensor([example.pixels for example in examples])
        targets = targets_for(examples, pixels.device, 1, self.description.recipe.masks)
        return torch.stack(
            [part for parts in self._run(pixels, targets) for part in parts.values()]
        ).sum()

    def forward(self, pixels: Tensor) -> Tensor:
        rows = []
        for (found,) in self._run(pixels, None):
            columns = [
                found["boxes"],
                found["scores"][:, None],
                found["labels"][:, None].float() - 1,
            ]
            if "masks" in found:
                columns.append(found["masks"].flatten(1))
            rows.append(torch.cat(columns, dim=1))
        return torch.cat(rows)[None]


def _model(description: Description, pretrained: bool, channels: int) -> FasterRCNN:
    classes, most = len(description.names) + 1, description.priors.max_detections
    model = FasterRCNN(
        Backbone(description.recipe.backbone or "", pretrained, channels, top_down=True),
        rpn_anchor_generator=anchors_for(description.priors),
        rpn_pre_nms_top_n_train=400,
        rpn_post_nms_top_n_train=200,
        rpn_pre_nms_top_n_test=2 * most,
        rpn_post_nms_top_n_test=most,
        box_roi_pool=_pool(7),
        box_head=TwoMLPHead(CHANNELS * 7 * 7, HEAD_WIDTH),
        box_predictor=FastRCNNPredictor(HEAD_WIDTH, classes),
        box_batch_size_per_image=64,
        box_score_thresh=EVAL_MIN_SCORE,
        box_detections_per_img=most,
    )
    model.transform, heads = AsItIs(), model.roi_heads
    if description.recipe.masks:
        heads.mask_roi_pool = _pool(14)
        heads.mask_head = MaskRCNNHeads(CHANNELS, (CHANNELS,) * 3, 1)
        heads.mask_predictor = MaskRCNNPredictor(CHANNELS, CHANNELS, classes)
    for part in (model.backbone, model.rpn.head, heads.box_predictor):
        in_float32(part)
    return model


def _pool(side: int) -> MultiScaleRoIAlign:
    return MultiScaleRoIAlign(list(LEVELS), side, sampling_ratio=2)
