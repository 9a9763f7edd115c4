"""The processes that train together: one for each GPU, or a single one."""

import multiprocessing
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import distributed, nn


@dataclass(frozen=True)
class Member:
    """One of `size` processes. Rank 0 alone validates and writes files."""

    rank: int
    size: int

    @property
    def device(self) -> torch.device:
        gpus = torch.cuda.device_count()
        return torch.device("cuda", self.rank % gpus) if gpus else torch.device("cpu")

    def synchronized(self, module: nn.Module) -> nn.Module:
        if self.size == 1:
            return module
        return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True)

    def agreed(self, value: float) -> float:
        """Rank 0's value, in every process."""
        if self.size == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.broadcast(shared, 0)
        return shared.item()


@contextmanager
def team(size: int | None, follow: Callable[[Member], None]) -> Iterator[Member]:
    """Be rank 0, while each other rank runs a copy of `follow` in a process of its own."""
    size = size or max(1, torch.cuda.device_count())
    if size == 1:
        yield Member(0, 1)
        return
    # Plain pickling copies the tensors; multiprocessing's own would share them between ranks.
    job = pickle.dumps(follow)
    with TemporaryDirectory() as folder:
        meeting = Path(folder, "meeting").as_uri()
        spawn = multiprocessing.get_context("spawn")
        others = [
            spawn.Process(target=_follow, args=(job, Member(rank, size), meeting))
            for rank in range(1, size)
        ]
        try:
            for other in others:
                other.start()
            with _joined(Member(0, size), meeting) as member:
                yield member
        finally:
            for other in filter(spawn.Process.is_alive, others):
                other.kill()
                other.join()


def _follow(job: bytes, member: Member, meeting: str) -> None:
    with _joined(member, meeting):
        pickle.loads(job)(member)


@contextmanager
def _joined(member: Member, meeting: str) -> Iterator[Member]:
    for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(variable, "lo")  # Otherwise they listen on the network.
    if member.device.type == "cuda":
        torch.cuda.set_device(member.device)
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // member.size))
    backend = distributed.get_default_backend_for_device(member.device)
    distributed.init_process_group(backend, meeting, rank=member.rank, world_size=member.size)
    try:
        yield member
    finally:
        distributed.destroy_process_group()
        torch.set_num_threads(threads)
