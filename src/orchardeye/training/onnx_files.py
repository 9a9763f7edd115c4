"""From torch to ONNX, and from float to int8."""

import io
import logging
import os
import warnings
from collections.abc import Iterable
from contextlib import redirect_stdout

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import nn

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = os.environ["NNCF_CI"] = "1"  # Either silences NNCF.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # NNCF gathers its statistics on ONNX Runtime.
import nncf

nncf.set_log_level(logging.ERROR)
for _name in ("torch.onnx", "torch.utils.cpp_extension"):
    logging.getLogger(_name).setLevel(logging.ERROR)

INPUT = "pixels"


def to_onnx(module: nn.Module, example: NDArray, any_size: bool) -> onnx.ModelProto:
    """`any_size` leaves the input's height and width open."""
    file = io.BytesIO()
    free_axes = {INPUT: {1: "height", 2: "width"}} if any_size else None
    # The tracing exporter: torchvision's detectors have branches written for it.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            (torch.from_numpy(example),),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            dynamic_axes=free_axes,
            dynamo=False,
            # Otherwise equal weights, as in MNet's frozen halves, become aliases that NNCF refuses.
            keep_initializers_as_inputs=True,
        )
    model = onnx.load_from_string(file.getvalue())
    del model.graph.input[1:]
    return model


def to_int8(
    model: onnx.ModelProto, calibration: Iterable[NDArray], finds_boxes: bool
) -> onnx.ModelProto:
    """Quantise the convolutions. Decoding stays in float: a coordinate needs more than 8 bits."""
    inputs = [{INPUT: pixels} for pixels in calibration]
    with redirect_stdout(io.StringIO()):
        quantized = nncf.quantize(
            model,
            nncf.Dataset(inputs),
            subset_size=len(inputs),
            # Symmetric ranges: on CPUs with AMX, OpenVINO runs layers with a zero point in float.
            preset=nncf.QuantizationPreset.PERFORMANCE,
            ignored_scope=nncf.Scope(
                names=_kept_in_float(model.graph, finds_boxes), validate=False
            ),
        )
    # OpenVINO drops a scale of exactly 1, as pixels can have, and then runs that layer in float.
    scales = {node.input[1] for node in quantized.graph.node if node.op_type == "QuantizeLinear"}
    for scale in quantized.graph.initializer:
        if scale.name in scales and (ones := onnx.numpy_helper.to_array(scale)).tolist() == 1:
            scale.CopyFrom(onnx.numpy_helper.from_array(np.asarray(ones * 0.9999), scale.name))
    return quantized


def with_int8_weights(model: onnx.ModelProto, spared: str) -> onnx.ModelProto:
    """Quantise only dense layers' weights, but for nodes that match `spared`. It needs no images.

    OpenVINO then scales the activations as they come. A Transformer is as fast that way as under
    `to_int8`, and its features are four times nearer to the float ones.
    """
    with redirect_stdout(io.StringIO()):
        return nncf.compress_weights(
            model,
            mode=nncf.CompressWeightsMode.INT8_ASYM,
            # Convolutions gain no speed, and OpenVINO then gave wrong answers for MNet's twins.
            ignored_scope=nncf.Scope(patterns=[spared], types=["Conv"], validate=False),
        )


def _kept_in_float(graph: onnx.GraphProto, finds_boxes: bool) -> list[str]:
    """All but the convolutions and the layers between them.

    A detector's output layers stay too: quantising them costs 0.015 AP.
    """
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    suppressions = [node for node in graph.node if node.op_type in ("NonMaxSuppression", "If")]
    themselves = {node.name for node in convolutions}
    after_first = _beyond(graph, convolutions) | themselves
    before_last = _beyond(graph, convolutions, backwards=True) | (
        set() if finds_boxes else themselves
    )
    quantized = after_first & before_last - _beyond(graph, suppressions)
    return [node.name for node in graph.node if node.name not in quantized]


def _beyond(
    graph: onnx.GraphProto, starts: list[onnx.NodeProto], backwards: bool = False
) -> set[str]:
    """The nodes that take the output of `starts`, however indirectly; or those that feed them."""
    near, far = ("output", "input") if backwards else ("input", "output")
    tensors = {tensor for node in starts for tensor in getattr(node, far)} - {""}
    names = set()
    for node in reversed(graph.node) if backwards else graph.node:
        if tensors.intersection(getattr(node, near)):
            tensors.update(getattr(node, far))
            names.add(node.name)
    return names
