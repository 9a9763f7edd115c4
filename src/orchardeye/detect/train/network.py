"""What a detector family gives the trainer."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from orchardeye.core.detections import Detections
from orchardeye.detect.description import Description
from orchardeye.detect.network_detector import NetworkDetector
from orchardeye.detect.train.example import Example


class Network(nn.Module):
    def __init__(self, description: Description) -> None:
        super().__init__()
        self.description = description

    @abstractmethod
    def loss(self, examples: Sequence[Example]) -> Tensor:
        """The mean loss of a batch of equally large examples."""

    @abstractmethod
    def find(self, pixels: NDArray, min_score: float) -> Detections:
        """See `Finder`."""

    def detector(self) -> NetworkDetector:
        self.eval()
        about = self.description
        return NetworkDetector(
            torch.no_grad(self.find), about.names, about.scaling, about.min_score
        )

    def tensor(self, array: NDArray | Sequence[NDArray]) -> Tensor:
        """An array, or a stack of them, on this network's device."""
        return torch.from_numpy(np.ascontiguousarray(array)).to(next(self.parameters()).device)
