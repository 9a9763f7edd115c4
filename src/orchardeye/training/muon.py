"""Muon for convolutional networks, which torch's own takes only as matrices."""

from typing import Any

import torch
from torch import Tensor

MIN_WIDTH = 16


class ConvolutionalMuon(torch.optim.AdamW):
    """Muon for the weights that mix many channels, and AdamW for all others, at one rate."""

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, weight_decay=weight_decay, fused=True)
        self._mixing = [
            weights
            for group in self.param_groups
            for weights in group["params"]
            if weights.ndim > 1 and min(weights.shape[:2]) >= MIN_WIDTH
        ]
        self._matrices = [_as_matrix(weights.detach()) for weights in self._mixing]
        self._muon = torch.optim.Muon(
            self._matrices, weight_decay=weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"
        )

    def step(self, closure: Any = None) -> Any:
        for weights, matrix in zip(self._mixing, self._matrices, strict=True):
            matrix.grad = None if weights.grad is None else _as_matrix(weights.grad)
            weights.grad = None
        self._muon.param_groups[0]["lr"] = self.param_groups[0]["lr"]
        self._muon.step()
        super().step()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"muon": self._muon.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._muon.load_state_dict(state_dict["muon"])


def _as_matrix(weights: Tensor) -> Tensor:
    """A view of the same memory; the training loop keeps convolutions channels last."""
    return weights.movedim(1, -1).view(len(weights), -1)
