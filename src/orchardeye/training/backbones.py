"""Networks from timm."""

import logging
from typing import Any

import torch
from torch import nn

from orchardeye.core.errors import OrchardeyeError
from orchardeye.training import hub  # noqa: F401

# isort: split
import timm

logging.getLogger("timm").setLevel(logging.ERROR)  # It warns of the classifier that we leave out.


def timm_model(name: str, pretrained: bool, **options: Any) -> Any:
    """Only timm's own names, so that a model folder cannot point at another hub or a file."""
    if not timm.is_model(name):
        raise OrchardeyeError(f"{name}: timm has no such backbone")
    try:
        model = timm.create_model(name, pretrained=pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise OrchardeyeError(f"{name}: cannot get this backbone: {error}") from error
    for layer in model.modules():
        if (
            type(layer) is nn.Conv2d
            and layer.groups > 1
            and (layer.kernel_size[0], layer.stride[0]) != (3, 1)
        ):
            layer.__class__ = _Float32Convolution
    return model


class _Float32Convolution(nn.Conv2d):
    """On a CPU, the bfloat16 gradients of wide or strided depthwise layers take half of a step."""

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        if not features.is_cpu:
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)
