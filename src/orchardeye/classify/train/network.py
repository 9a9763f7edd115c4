"""A classifier in torch: one branch for all classes, or one for each attribute."""

from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from orchardeye.classify.description import Description
from orchardeye.classify.train.attack import attacked
from orchardeye.classify.train.gaussians import Distance
from orchardeye.classify.train.trunks import build_trunk
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.model_folder import FLOAT_WEIGHTS, read_description
from orchardeye.training.arrays import on_device_of
from orchardeye.training.weights import load_weights


class Branch(nn.Module):
    answers: Tensor
    """For each class, the output of this branch that is right."""
    mean: Tensor
    deviation: Tensor

    def __init__(self, about: Description, answers: NDArray, pretrained: bool) -> None:
        super().__init__()
        self.trunk = build_trunk(about.recipe, about.side, pretrained)
        self.register_buffer("answers", torch.from_numpy(answers))
        statistics: Any = getattr(self.trunk, "pretrained_cfg", {})
        for name, key in (("mean", "mean"), ("deviation", "std")):
            levels = 255 * torch.tensor(statistics.get(key, (0.5, 0.5, 0.5)))
            self.register_buffer(name, levels[:, None, None])
        with torch.no_grad():
            width = self.eval().features(torch.zeros(1, about.side, about.side, 3)).shape[1]
        self.dropout = nn.Dropout(about.recipe.dropout)
        self.head = nn.Linear(width, int(answers.max()) + 1)

    def features(self, pixels: Tensor) -> Tensor:
        return self.trunk((pixels.float().permute(0, 3, 1, 2) - self.mean) / self.deviation)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.dropout(self.features(pixels))).float()


class Network(nn.Module):
    """Takes `(B, side, side, 3)` RGB levels. `forward` is what is exported."""

    def __init__(self, about: Description, pretrained: bool) -> None:
        super().__init__()
        self.about = about
        columns = (
            about.columns.values() if about.recipe.per_attribute else [range(len(about.names))]
        )
        branches = [
            Branch(about, np.unique(values, return_inverse=True)[1], pretrained)
            for values in columns
        ]
        self.branches: Any = nn.ModuleList(branches)
        width = sum(branch.head.in_features for branch in branches)
        self.distance = Distance(width, len(about.names))

    def features(self, pixels: Tensor) -> list[Tensor]:
        return [branch.features(pixels) for branch in self.branches]

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.features(pixels)
        parts = [
            branch.head(own)[:, branch.answers]
            for branch, own in zip(self.branches, features, strict=True)
        ]
        logits = sum(parts[1:], parts[0])
        return torch.cat([logits, self.distance(torch.cat(features, dim=1))], dim=1)

    def cross_entropy(self, pixels: Tensor, classes: Tensor, smoothing: float = 0) -> Tensor:
        """The branches share no weights, so they learn as they would apart."""
        loss = partial(nn.functional.cross_entropy, label_smoothing=smoothing)
        return torch.stack([loss(b(pixels), b.answers[classes]) for b in self.branches]).sum()

    def loss(self, batch: tuple[NDArray, NDArray]) -> Tensor:
        pixels, classes = (on_device_of(self, array) for array in batch)
        if strength := self.about.recipe.adversarial:
            half = len(pixels) // 2
            aim = partial(self.cross_entropy, classes=classes[:half])
            # Without the random start, a network learns to spoil its gradient, not to resist.
            noisy = attacked(pixels[:half], aim, strength, random_start=True)
            pixels = torch.cat([noisy, pixels[half:].float()])
        return self.cross_entropy(pixels, classes, self.about.recipe.smoothing)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
                layer.eval()
        return self


def load_network(folder: Path) -> Network:
    about = read_description(folder, Description)
    if not (folder / FLOAT_WEIGHTS).exists():
        raise OrchardeyeError(f"{folder}: this needs {FLOAT_WEIGHTS}, which the model lacks")
    network = Network(about, pretrained=False)
    load_weights(network, folder / FLOAT_WEIGHTS)
    return network.eval()
