"""Noise made to mislead a network."""

from collections.abc import Callable

import torch
from torch import Tensor


def attacked(
    pixels: Tensor,
    loss: Callable[[Tensor], Tensor],
    strength: float,
    steps: int = 1,
    random_start: bool = False,
) -> Tensor:
    """Pixels moved by at most `strength` levels of 255 towards a higher loss.

    One step is the fast gradient sign method (FGSM); several are projected gradient descent.
    """
    pixels = pixels.float()
    moved = pixels + (2 * torch.rand_like(pixels) - 1) * strength if random_start else pixels
    for _ in range(steps):
        with torch.enable_grad():
            moved = moved.detach().requires_grad_()
            (slope,) = torch.autograd.grad(loss(moved), moved)
        moved = moved.detach() + strength * min(1, 2 / steps) * slope.sign()
        moved = moved.clamp(pixels - strength, pixels + strength).clamp(0, 255)
    return moved
