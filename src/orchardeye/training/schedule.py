"""How long a run lasts, and how its learning rate changes on the way."""

import math
from dataclasses import dataclass
from typing import Literal

CHECKPOINT = "checkpoint.pt"
"""Lies in a run's folder until the run is finished."""
FINAL_RATE = 0.02
LONG_RUN_STEPS = 200 / 0.03
"""A longer run warms up as quickly as one of this length."""

type Optimizer = Literal["adam", "adamw", "muon", "rmsprop"]


@dataclass(frozen=True)
class Schedule:
    """A run ends after `steps` or `seconds`, or by `deadline`: whichever is first."""

    steps: float
    seconds: float
    """Of training, over all of its stretches."""
    deadline: float
    """When the loop must have returned, in seconds since the epoch."""
    optimizer: Optimizer
    learning_rate: float
    weight_decay: float
    seed: int
    warm_up: float = 0.03
    """The share of the run over which the rate rises."""
    clip_value: float | None = None
    """A limit on each gradient, beside the one on their norm."""
    patience: int | None = None
    """Stop after this many validations that beat no earlier one."""

    def rate(self, done: float, step: int) -> float:
        """A linear warm-up and a cosine decay, over the share `done` of the run."""
        rise = max(done, (step + 1) / LONG_RUN_STEPS) / self.warm_up
        warmth = min(1, rise, (step + 1) / 10)
        late = max(0, done - self.warm_up) / (1 - self.warm_up)
        decay = FINAL_RATE + (1 - FINAL_RATE) * (1 + math.cos(math.pi * late)) / 2
        return self.learning_rate * warmth * decay
