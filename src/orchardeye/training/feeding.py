"""Gets batches to the training loop: made on the spot on a CPU, and by workers for a GPU."""

import os
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from orchardeye.training.team import Member

MAX_WORKERS = 14


def fed(batches: Any, keys: range, member: Member) -> Iterator[Any]:
    workers = min(MAX_WORKERS, (os.process_cpu_count() or 1) // member.size - 1)
    if member.device.type != "cuda" or workers < 1:
        return map(batches.__getitem__, keys)
    loader = torch.utils.data.DataLoader(
        batches,
        batch_size=None,
        sampler=keys,
        num_workers=workers,
        collate_fn=pack,
        pin_memory=True,
    )
    return (unpack(*packed) for packed in loader)


def pack(batch: Any) -> tuple[bytes, Tensor, Tensor]:
    """A batch's arrays as one tensor, which travels in shared memory and not through a pipe."""
    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(batch, 5, buffer_callback=buffers.append)
    parts = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
    ends = torch.tensor([len(part) for part in parts]).cumsum(0)
    return rest, ends, torch.from_numpy(np.concatenate([np.zeros(0, np.uint8), *parts]))


def unpack(rest: bytes, ends: Tensor, joined: Tensor) -> Any:
    return pickle.loads(rest, buffers=np.split(joined.numpy(), ends.tolist())[:-1])
