"""Float weights, stored as safetensors so that loading them runs no code."""

from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor, nn

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import read_bytes
from orchardeye.core.writing import write_bytes


def save_weights(network: nn.Module, path: Path) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    write_bytes(path, safetensors.torch.save(tensors))


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(read_bytes(path))
    except SafetensorError as error:
        raise OrchardeyeError(f"{path}: damaged or incomplete weights") from error


def load_weights(network: nn.Module, path: Path) -> None:
    try:
        network.load_state_dict(read_weights(path))
    except RuntimeError as error:
        raise OrchardeyeError(f"{path}: not the weights of the network described") from error


def start_from(network: nn.Module, weights: dict[str, Tensor]) -> None:
    """Take over the weights that fit. A one-class output is repeated for each new class."""
    fitting = {}
    for name, own in network.state_dict().items():
        given = weights.get(name)
        if (
            given is not None
            and given.shape[1:] == own.shape[1:]
            and given.shape[:1] in (own.shape[:1], (1,))
        ):
            fitting[name] = given.expand_as(own)
    network.load_state_dict(fitting, strict=False)
