"""Runs ONNX models on OpenVINO, which is imported here and nowhere else."""

import os
from pathlib import Path
from threading import Lock

from numpy.typing import NDArray

from orchardeye.core.errors import OrchardeyeError

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # Importing OpenVINO sends an event otherwise.
import openvino as ov

# Its first call imports numpy under a lock, and two threads that make it together deadlock.
ov.Type.u8.to_dtype()

type Shape = tuple[int, ...]


class CpuRuntime:
    """A model compiled for one shape is a seventh faster. The first input's shape gets one, since a
    camera never sends another; all other shapes share a general one.
    """

    def __init__(self, path: Path, threads: int = 1, rounded: bool = False) -> None:
        self._core = ov.Core()
        try:
            self._model = self._core.read_model(path)
        except RuntimeError as error:
            raise OrchardeyeError(f"{path}: not an ONNX model that OpenVINO can run") from error
        streams = max(1, (os.process_cpu_count() or 1) // threads)
        # Xeons with matrix units have both formats. Elsewhere, int8 weights do well under f32.
        formats = set(self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"))
        bfloat16 = rounded and {"BF16", "FP16"} <= formats
        self._settings = {
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": streams * threads,
            "ENABLE_CPU_PINNING": False,
            # The default, bf16 where the CPU has it, would round box coordinates to 4 pixels.
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
        }
        self._lock = Lock()
        self._compiled: dict[Shape | None, ov.CompiledModel] = {}
        self._idle: dict[Shape | None, list[ov.InferRequest]] = {}

    @property
    def metadata(self) -> dict[str, str]:
        noted = self._model.has_rt_info("framework")
        return self._model.get_rt_info("framework").value if noted else {}

    def __call__(self, inputs: NDArray) -> NDArray:
        with self._lock:
            shape = inputs.shape if inputs.shape in self._compiled or not self._compiled else None
            if shape not in self._compiled:
                self._compiled[shape], self._idle[shape] = self._compile(shape), []
            idle = self._idle[shape]
            request = idle.pop() if idle else self._compiled[shape].create_infer_request()
        output = request.infer([inputs], share_inputs=True)[0]
        idle.append(request)
        return output

    def _compile(self, shape: Shape | None) -> ov.CompiledModel:
        model = self._model.clone()
        if shape:
            model.reshape(list(shape))
        return self._core.compile_model(model, "CPU", self._settings)
