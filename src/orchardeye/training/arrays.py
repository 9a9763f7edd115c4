"""Between numpy and a network on whichever device it is."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


def runner(module: nn.Module) -> Callable[[NDArray], NDArray]:
    """The module as a function on arrays, like an exported model."""
    module.eval()

    @torch.no_grad()
    def run(pixels: NDArray) -> NDArray:
        return module(on_device_of(module, pixels)).cpu().numpy()

    return run


def on_device_of(module: nn.Module, array: NDArray | Sequence[NDArray]) -> Tensor:
    if isinstance(array, Sequence):  # Stacking is quicker on the device.
        return torch.stack([on_device_of(module, part) for part in array])
    return torch.from_numpy(np.ascontiguousarray(array)).to(next(module.parameters()).device)
