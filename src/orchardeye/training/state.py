"""All that a run must remember to go on after a kill."""

import copy
import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.writing import staged
from orchardeye.training.muon import ConvolutionalMuon
from orchardeye.training.schedule import CHECKPOINT, Schedule

OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "adamw": partial(torch.optim.AdamW, fused=True),
    "muon": ConvolutionalMuon,
    "rmsprop": partial(torch.optim.RMSprop, alpha=0.9),
}
MAX_AVERAGE_DECAY = 0.998


class State:
    def __init__(self, network: nn.Module, schedule: Schedule) -> None:
        self.network = network
        self._clip_value = schedule.clip_value
        self.average = copy.deepcopy(network).eval()
        """A moving average of the weights; this is what is validated and saved."""
        trained = [weights for weights in network.parameters() if weights.requires_grad]
        groups = [
            {"params": [weights for weights in trained if weights.ndim > 1]},
            {"params": [weights for weights in trained if weights.ndim <= 1], "weight_decay": 0},
        ]
        self.optimizer = OPTIMIZERS[schedule.optimizer](groups, weight_decay=schedule.weight_decay)
        self.step = 0
        self.done = 0.0
        self.history: list[dict[str, float]] = []

    @torch.no_grad()
    def descend(self, loss: torch.Tensor, rate: float) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.step += 1
        if not nn.utils.clip_grad_norm_(self.network.parameters(), 10.0).isfinite():
            return
        if self._clip_value:
            nn.utils.clip_grad_value_(self.network.parameters(), self._clip_value)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        decay = min(MAX_AVERAGE_DECAY, self.step / (self.step + 12))
        get_ema_multi_avg_fn(decay)(_floats(self.average), _floats(self.network), None)

    def save(self, folder: Path) -> None:
        content = {
            name: getattr(self, name).state_dict() for name in ("network", "average", "optimizer")
        }
        with staged(folder / CHECKPOINT) as draft, draft.open("wb") as file:
            torch.save(content | {"position": (self.step, self.done, self.history)}, file)

    def restore(self, folder: Path) -> None:
        path = folder / CHECKPOINT
        try:
            content = torch.load(path, map_location="cpu", weights_only=True)
            for name in ("network", "average", "optimizer"):
                getattr(self, name).load_state_dict(content[name])
            self.step, self.done, self.history = content["position"]
        except (OSError, EOFError, RuntimeError, KeyError, pickle.UnpicklingError) as error:
            raise OrchardeyeError(f"{path}: damaged, or not a checkpoint of this model") from error


def _floats(network: nn.Module) -> list[torch.Tensor]:
    return [values for values in network.state_dict().values() if values.is_floating_point()]
