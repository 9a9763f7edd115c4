"""What our torchvision families share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList

from orchardeye.core import masks
from orchardeye.detect.description import Priors
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.pyramid import LEVELS

SIZES_A_LEVEL = 2


class AsItIs(nn.Module):
    """Replaces torchvision's resizing, which our data path has done, and its pasting of masks."""

    def forward(self, pixels: Tensor, targets: Any) -> tuple[ImageList, Any]:
        return ImageList(pixels, [(pixels.shape[2], pixels.shape[3])] * len(pixels)), targets

    def postprocess(self, detections: Any, *_: object) -> Any:
        return detections


def anchors_for(priors: Priors) -> AnchorGenerator:
    sizes = np.geomspace(*priors.sides, len(LEVELS) * SIZES_A_LEVEL).reshape(len(LEVELS), -1)
    return AnchorGenerator(tuple(map(tuple, sizes.tolist())), (priors.aspects,) * len(LEVELS))


def targets_for(
    examples: Sequence[Example], device: torch.device, first_label: int, with_masks: bool = False
) -> list[dict[str, Tensor]]:
    """`first_label` is 1 for the models whose label 0 is the background."""
    targets = []
    for example in examples:
        target: dict[str, Any] = {
            "boxes": example.boxes.astype(np.float32),
            "labels": example.classes.astype(np.int64) + first_label,
        }
        if with_masks:
            height, width = example.pixels.shape[:2]
            target["masks"] = np.zeros((len(example.boxes), height, width), np.uint8)
            for whole, mask, box in zip(target["masks"], example.masks, example.boxes, strict=True):
                region, coverage = masks.paste(mask, box, (width, height))
                whole[region] = coverage >= masks.INSIDE
        targets.append(
            {name: torch.from_numpy(column).to(device) for name, column in target.items()}
        )
    return targets


def in_float32(part: nn.Module) -> None:
    """Keep a part's outputs out of bfloat16, in which torchvision would also make its anchors."""
    part.register_forward_hook(_as_float)


def _as_float(_: nn.Module, __: object, output: Any) -> Any:
    if isinstance(output, Tensor):
        return output.float()
    if isinstance(output, dict):
        return type(output)((key, value.float()) for key, value in output.items())
    return type(output)(_as_float(_, __, part) for part in output)
