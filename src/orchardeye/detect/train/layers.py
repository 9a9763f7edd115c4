"""Building blocks of our own networks: plain convolutions and ReLU, which int8 runs fastest."""

from torch import Tensor, nn


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def doubled(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2.0)


def channels_first(pixels: Tensor) -> Tensor:
    """`(B, H, W, C)` uint8 as `(B, C, H, W)` floats from 0 to 255."""
    return pixels.float().permute(0, 3, 1, 2)
