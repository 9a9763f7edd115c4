"""From torch to ONNX, and from float to int8."""

import logging
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout

import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = os.environ["NNCF_CI"] = "1"  # Either silences NNCF.
import nncf

nncf.set_log_level(logging.ERROR)
logging.getLogger("torch.onnx").setLevel(logging.ERROR)

INPUT = "pixels"


def to_onnx(module: nn.Module, example: Tensor, free_axes: Mapping[int, object]) -> onnx.ModelProto:
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            (example,),
            input_names=[INPUT],
            dynamic_shapes=(free_axes,),
            verbose=False,
        )
    model = program.model_proto  # type: ignore[union-attr]
    # The exporter notes stack traces, and so this computer's paths, all over the graph.
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del part.metadata_props[:]
    return model


def to_int8(model: onnx.ModelProto, calibration: Iterable[NDArray]) -> onnx.ModelProto:
    """Quantise the convolutions. Decoding stays in float: a coordinate needs more than 8 bits."""
    inputs = [{INPUT: pixels} for pixels in calibration]
    with redirect_stdout(sys.stderr):
        return nncf.quantize(
            model,
            nncf.Dataset(inputs),
            subset_size=len(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            ignored_scope=nncf.Scope(names=_after_last_convolutions(model.graph), validate=False),
        )


def _after_last_convolutions(graph: onnx.GraphProto) -> list[str]:
    feeding: set[str] = set()
    tail = []
    for node in reversed(graph.node):
        if node.op_type == "Conv" or feeding.intersection(node.output):
            feeding.update(node.input)
        else:
            tail.append(node.name)
    return tail
