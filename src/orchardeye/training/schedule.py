"""How long a run lasts, and how its learning rate changes on the way."""

import math
from dataclasses import dataclass
from typing import Literal

CHECKPOINT = "checkpoint.pt"
"""Lies in a run's folder until the run is finished."""
WARM_UP = 0.03
FINAL_RATE = 0.02


@dataclass(frozen=True)
class Schedule:
    """A run ends after `steps` or `seconds`, or by `deadline`: whichever is first."""

    steps: float
    seconds: float
    """Of training, over all of its stretches."""
    deadline: float
    """When the loop must have returned, in seconds since the epoch."""
    optimizer: Literal["adamw", "rmsprop"]
    learning_rate: float
    weight_decay: float
    seed: int

    def rate(self, done: float, step: int) -> float:
        """A linear warm-up and a cosine decay, over the share `done` of the run."""
        warmth = min(1, max(done / WARM_UP, (step + 1) / 200), (step + 1) / 10)
        decay = FINAL_RATE + (1 - FINAL_RATE) * (1 + math.cos(math.pi * done)) / 2
        return self.learning_rate * warmth * decay
