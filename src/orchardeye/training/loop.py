"""The training loop of every recipe."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import nn

from orchardeye.core.progress import Progress
from orchardeye.training.curves import draw_curves
from orchardeye.training.feeding import fed
from orchardeye.training.schedule import CHECKPOINT, Schedule
from orchardeye.training.state import State
from orchardeye.training.team import Member, team
from orchardeye.training.weights import save_weights

log = logging.getLogger(__name__)

LAST_WEIGHTS = "last.safetensors"
CHECKPOINT_EVERY_S = 60
CLOSING_S = 3


@dataclass(frozen=True)
class Job:
    network: nn.Module
    """Has a method `loss(batch)`."""
    batches: Any
    """Gives a batch for any whole number as its index."""
    schedule: Schedule
    folder: Path
    validations: int


type Validate = Callable[[Any], dict[str, float]]
"""Scores a network. The first figure is the one to maximise."""


def fit(
    job: Job,
    validate: Validate,
    keep: Callable[[Any], None],
    processes: int | None,
    progress: Progress,
) -> None:
    """Train, or go on from the folder's checkpoint. `keep` gets each best network so far."""
    with team(processes, partial(_follow, job)) as member:
        state = _state(job, member)
        if not (job.folder / CHECKPOINT).exists():
            state.save(job.folder)
            keep(state.average)
        saved_at, losses, validation_s = time.time(), [], 0.0

        def reserve() -> float:
            return 1.5 * validation_s + CLOSING_S

        for loss in _steps(job, state, member, reserve):
            losses.append(loss)
            progress("Training", state.done, 1)
            if state.done * job.validations >= len(state.history) + 1 or state.done >= 1:
                began = time.time()
                _review(state, fmean(losses), validate, keep, job.folder)
                losses, validation_s = [], time.time() - began
            if not losses or time.time() - saved_at > CHECKPOINT_EVERY_S:
                state.save(job.folder)
                saved_at = time.time()
    (job.folder / CHECKPOINT).unlink()


def _follow(job: Job, member: Member) -> None:
    for _ in _steps(job, _state(job, member), member, reserve=float):
        pass


def _state(job: Job, member: Member) -> State:
    network = job.network.to(member.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    state = State(network, job.schedule)
    if (job.folder / CHECKPOINT).exists():
        state.restore(job.folder)
    return state


def _steps(job: Job, state: State, member: Member, reserve: Callable[[], float]) -> Iterator[float]:
    """Take steps until the run is done, `reserve()` seconds early, and yield each one's loss."""
    schedule, device = job.schedule, member.device
    losses = member.synchronized(_Loss(state.network.train()))
    keys = range(state.step * member.size + member.rank, 2**62, member.size)
    began, done_before = time.time(), state.done
    if state.done >= 1:
        return
    for key, batch in zip(keys, fed(job.batches, keys, member), strict=False):
        step_began = time.time()
        torch.manual_seed(hash((schedule.seed, key)))
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            loss = losses(batch)
        state.descend(loss, schedule.rate(state.done, state.step))
        now = time.time()
        allowed_s = max(1e-3, schedule.deadline - began - reserve() - (now - step_began))
        pace = max((1 - done_before) / allowed_s, 1 / schedule.seconds)
        by_clock = done_before + pace * (now - began)
        done = min(1, max(state.done, state.step / schedule.steps, by_clock))
        state.done = member.agreed(1 if _stalled(state.history, schedule.patience) else done)
        yield loss.item()
        if state.done >= 1:
            return


def _stalled(history: list[dict[str, float]], patience: int | None) -> bool:
    if not patience or len(history) <= patience:
        return False
    goal = next(name for name in history[0] if name not in ("step", "loss"))
    scores = [point[goal] for point in history]
    return max(scores[-patience:]) <= max(scores[:-patience])


def _review(
    state: State, loss: float, validate: Validate, keep: Callable[[Any], None], folder: Path
) -> None:
    figures = validate(state.average)
    goal = next(iter(figures))
    if all(figures[goal] >= earlier[goal] for earlier in state.history):
        keep(state.average)
    state.history.append({"step": state.step, "loss": loss} | figures)
    save_weights(state.average, folder / LAST_WEIGHTS)
    draw_curves(state.history, folder / "curves.png")
    scores = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
    log.info("%3.0f%%, step %d: loss %.3f, %s", state.done * 100, state.step, loss, scores)


def has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class _Loss(nn.Module):
    """DDP synchronises what passes through `forward`, and a network's own is for inference."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Any) -> torch.Tensor:
        return self.network.loss(batch)
