"""Runs ONNX models: on an NVIDIA GPU if `[gpu]` is installed and finds one, else on the CPU."""

from importlib.metadata import distributions
from pathlib import Path
from typing import Protocol

from numpy.typing import NDArray


class Runtime(Protocol):
    """A model with one input. Several threads may call it at once."""

    @property
    def metadata(self) -> dict[str, str]:
        """The notes that the file's exporter left in it."""

    def __call__(self, inputs: NDArray) -> NDArray:
        """The model's first output."""


def load_runtime(path: Path, threads: int = 1, rounded: bool = False) -> Runtime:
    """Each call of the model uses `threads` cores. `rounded` allows bfloat16 where it is faster."""
    if has_gpu_extra():
        from orchardeye.core.gpu_runtime import on_gpu

        if runtime := on_gpu(path, threads):
            return runtime
    from orchardeye.core.cpu_runtime import CpuRuntime

    return CpuRuntime(path, threads, rounded)


def has_gpu_extra() -> bool:
    # `[train]` brings the CPU build, which has the same import name.
    return any(True for _ in distributions(name="onnxruntime-gpu"))
