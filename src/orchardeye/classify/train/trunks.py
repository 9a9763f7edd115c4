"""The networks, each from normalised pixels up to its last hidden layer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from orchardeye.classify.recipe import Recipe
from orchardeye.core.errors import OrchardeyeError
from orchardeye.training.backbones import timm, timm_model


def build_trunk(recipe: Recipe, side: int, pretrained: bool) -> nn.Module:
    if recipe.backbone:
        trunk = _backbone(recipe, recipe.backbone, side, pretrained)
    else:
        trunk = _untrained(recipe, side)
    for layer in trunk.modules():
        if hasattr(layer, "fused_attn"):
            # On a CPU, the fused kernel's gradients make a step a third slower.
            layer.fused_attn = torch.cuda.is_available()  # type: ignore[assignment]
    return trunk


def _backbone(recipe: Recipe, name: str, side: int, pretrained: bool) -> nn.Module:
    sized = getattr(timm.get_pretrained_cfg(name.partition(".")[0]), "fixed_input_size", False)
    model: Any = timm_model(
        name, pretrained, num_classes=0, **({"img_size": side} if sized else {})
    )
    if recipe.blocks:
        if not isinstance(model, timm.models.VisionTransformer):
            raise OrchardeyeError(f"{name}: blocks applies to a plain Vision Transformer only")
        model.blocks = model.blocks[: recipe.blocks]
    weights = list(model.parameters())
    for early in weights[: round(recipe.frozen * len(weights))]:
        early.requires_grad_(False)
    return model


@torch.no_grad()
def _untrained(recipe: Recipe, side: int) -> nn.Module:
    trunk = nn.Sequential(*_FROM_SCRATCH[recipe.network](side, recipe.dropout))
    trunk.eval()(torch.zeros(1, 3, side, side))  # Gives the lazy layers their sizes.
    for layer in trunk:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            # With torch's smaller default, no signal gets through ten plain layers.
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return trunk.train()


def _convolutions(*filters: int, kernel: int = 3) -> list[nn.Module]:
    """Convolutions with ReLU, and then one pooling."""
    layers: list[nn.Module] = []
    for count in filters:
        layers += [nn.LazyConv2d(count, kernel, padding=kernel // 2), nn.ReLU(inplace=True)]
    return [*layers, nn.MaxPool2d(2)]


def _dense(*units: int, dropout: float) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for count in units:
        layers += [nn.Dropout(dropout if layers else 0), nn.LazyLinear(count), nn.ReLU()]
    return [nn.Flatten(), *layers]


def _normalized(filters: int, stride: int = 1) -> list[nn.Module]:
    convolution = nn.LazyConv2d(filters, 3, stride, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(filters), nn.ReLU(inplace=True)]


class _Shortcut(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def _two_conv(side: int, dropout: float) -> list[nn.Module]:
    return [*_convolutions(16), *_convolutions(32), *_dense(128, dropout=dropout)]


def _seven_conv(side: int, dropout: float) -> list[nn.Module]:
    groups = (_convolutions(16, 16), _convolutions(32, 32), _convolutions(64, 64, 64))
    return [*(layer for group in groups for layer in group), *_dense(256, 128, dropout=dropout)]


def _plain_cnn(side: int, dropout: float) -> list[nn.Module]:
    layers = [layer for filters in (16, 32, 64, 128) for layer in _convolutions(filters)]
    return [*layers, *_dense(256, dropout=dropout)]


def _residual(side: int, dropout: float) -> list[nn.Module]:
    layers = _normalized(16, stride=2)
    for filters in (32, 64, 128):
        block = _Shortcut(*_normalized(filters), *_normalized(filters))
        layers += [*_normalized(filters, stride=2), block]
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()]


def _flat_vit(side: int, dropout: float) -> list[nn.Module]:
    sizes = {"img_size": side, "patch_size": 20, "embed_dim": 64, "depth": 4, "num_heads": 4}
    tokens = timm_model(
        "vit_tiny_patch16_224", False, class_token=False, global_pool="", num_classes=0, **sizes
    )
    return [tokens, *_dense(500, 250, dropout=dropout)]


_FROM_SCRATCH: dict[str, Callable[[int, float], list[nn.Module]]] = {
    "two-conv": _two_conv,
    "seven-conv": _seven_conv,
    "residual": _residual,
    "plain-cnn": _plain_cnn,
    "flat-vit": _flat_vit,
}
