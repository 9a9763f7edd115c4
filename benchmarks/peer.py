"""What people glue together: OpenCV, Ultralytics' YOLO26n as int8, and a median in each box."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from timeit import timeit

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye import Frame

os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    OPENVINO_TELEMETRY_OPTOUT="1",
    ORT_DISABLE_TELEMETRY="1",
    NNCF_CI="1",
)

HEIGHT, WIDTH = 544, 960
EXPORT = "yolo26n_openvino_model"


def export(folder: Path, frames: Sequence[Frame]) -> None:
    """Stock YOLO26n with its 80 classes. Random weights do not change the network's speed."""
    import nncf
    import onnx
    import openvino as ov
    import torch
    import yaml
    from ultralytics import YOLO

    inputs = [
        cv2.resize(frame.picture.rgb, (WIDTH, HEIGHT)).transpose(2, 0, 1)[None] / np.float32(255)
        for frame in frames
    ]
    model = YOLO("yolo26n.yaml")
    with torch.no_grad():  # Settle batch norm, or the signal dies out and int8 has no ranges.
        for _ in range(40):
            model.model.train()(torch.from_numpy(inputs[0][..., :160, :160].copy()))
    model.save(folder / "yolo26n.pt")
    exported = YOLO(folder / "yolo26n.pt").export(
        format="onnx", imgsz=(HEIGHT, WIDTH), simplify=False
    )
    # convert_model joins sigmoid and multiply into Swish, which makes int8 a third faster.
    graph = ov.convert_model(exported)
    operations = graph.get_ordered_ops()
    last = max(n for n, op in enumerate(operations) if op.get_type_name() == "Convolution")
    decoding = nncf.Scope(
        names=[op.get_friendly_name() for op in operations[last + 1 :]], validate=False
    )
    candidates = [
        nncf.quantize(graph, nncf.Dataset(inputs), preset=preset, ignored_scope=decoding)
        for preset in nncf.QuantizationPreset
    ]
    compiled = [ov.compile_model(c, "CPU") for c in candidates]
    seconds = [[timeit(partial(c, inputs[0]), number=3) for c in compiled] for _ in range(9)]
    quantized = candidates[np.median(seconds, axis=0).argmin()]  # Which one depends on the CPU.
    ov.save_model(quantized, folder / EXPORT / "yolo26n.xml", compress_to_fp16=False)
    notes = {note.key: note.value for note in onnx.load(exported).metadata_props}
    (folder / EXPORT / "metadata.yaml").write_text(yaml.safe_dump(notes))


class Peer:
    def __init__(self, folder: Path, register: Callable[[NDArray], NDArray] | None) -> None:
        from ultralytics import YOLO

        self._model = YOLO(folder / EXPORT, task="detect")
        self._register = register

    def locate(self, frame: Frame, boxes: NDArray) -> NDArray:
        """Random weights find nothing, so the depth step is given the boxes that we found."""
        bgr = cv2.imdecode(np.frombuffer(frame.color, np.uint8), cv2.IMREAD_COLOR)
        self._model.predict(bgr, imgsz=(HEIGHT, WIDTH), verbose=False)[0].boxes.xyxy.numpy()
        lens = frame.camera.color
        depth = self._register(frame.depth) if self._register else frame.depth
        points = []
        for left, top, right, bottom in boxes.astype(int).tolist():
            patch = depth[top:bottom, left:right]
            if len(readings := patch[patch > 0]):
                z = np.median(readings) * frame.camera.depth_scale_m
                x, y = (left + right) / 2 - lens.cx, (top + bottom) / 2 - lens.cy
                points.append((x * z / lens.fx, y * z / lens.fy, z))
        return np.array(points)
