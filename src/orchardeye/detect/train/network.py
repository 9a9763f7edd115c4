"""What a detector family gives the trainer."""

from abc import abstractmethod
from collections.abc import Sequence

from numpy.typing import NDArray
from torch import Tensor, nn

from orchardeye.detect.description import Description
from orchardeye.detect.network_detector import NetworkDetector
from orchardeye.detect.train.example import Example
from orchardeye.training.arrays import on_device_of, runner


class Network(nn.Module):
    """`forward`, which is exported, takes `(1, H, W, C)` uint8 to a layout of `detect.outputs`."""

    def __init__(self, description: Description) -> None:
        super().__init__()
        self.description = description
        self.outlines: nn.Module | None = None

    @abstractmethod
    def loss(self, examples: Sequence[Example]) -> Tensor:
        """The mean loss of a batch of equally large examples."""

    def detector(self) -> NetworkDetector:
        outline = runner(self.outlines) if self.outlines else None
        return NetworkDetector.described(self.description, runner(self), outline)

    def tensor(self, array: NDArray | Sequence[NDArray]) -> Tensor:
        """An array, or a stack of them, on this network's device."""
        return on_device_of(self, array)
