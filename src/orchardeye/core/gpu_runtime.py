"""Runs ONNX models on an NVIDIA GPU, through ONNX Runtime."""

import logging
import os
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It must be set before the import.
import onnxruntime as ort

log = logging.getLogger(__name__)

PROVIDER = "CUDAExecutionProvider"
_FATAL_ONLY = 4


class GpuRuntime:
    def __init__(self, session: ort.InferenceSession) -> None:
        self._session, self._input = session, session.get_inputs()[0].name
        self.metadata: dict[str, str] = session.get_modelmeta().custom_metadata_map

    def __call__(self, inputs: NDArray) -> NDArray:
        return self._session.run(None, {self._input: inputs})[0]


def on_gpu(path: Path, threads: int) -> GpuRuntime | None:
    """None, with a notice of the cause, if the GPU cannot run this model."""
    if PROVIDER not in ort.get_available_providers():
        _notice("the CPU build of onnxruntime has overwritten onnxruntime-gpu; reinstall that")
        return None
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    ort.set_default_logger_severity(_FATAL_ONLY)
    try:
        with redirect_stdout(sys.stderr):  # It prints what it cannot load.
            ort.preload_dlls()
        session = ort.InferenceSession(path, options, [PROVIDER], enable_fallback=False)
    except Exception as error:  # Its errors share no other base class.
        _notice(" ".join(str(error).split()))
        return None
    if PROVIDER not in session.get_providers():
        _notice("CUDA's libraries or NVIDIA's driver do not load")
        return None
    return GpuRuntime(session)


@cache
def _notice(cause: str) -> None:
    log.warning("Running on the CPU, not the GPU: %s", cause)
