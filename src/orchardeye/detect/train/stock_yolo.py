"""Ultralytics' own YOLOs, on our data path and in our loop."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor, nn

from orchardeye.detect.description import STRIDE, Description, Scaling
from orchardeye.detect.network_detector import NetworkDetector
from orchardeye.detect.train import ultralytics_bridge as bridge
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.layers import channels_first
from orchardeye.detect.train.network import Network
from orchardeye.training.arrays import runner
from orchardeye.training.weights import start_from


class StockYolo(Network):
    def __init__(self, description: Description, pretrained: bool) -> None:
        source = description.recipe.backbone or ""
        layers = description.layers or bridge.layers_of(source)
        super().__init__(description.model_copy(update={"layers": layers}))
        self.dense = _Dense(bridge.build(layers, len(description.names), source))
        if pretrained and source.lower().endswith(".pt"):
            start_from(self.dense.model, bridge.read_checkpoint(Path(source))[0].state_dict())

    def forward(self, pixels: Tensor) -> Tensor:
        return self.dense(pixels)

    def loss(self, examples: Sequence[Example]) -> Tensor:
        pixels = self.tensor([example.pixels for example in examples])
        predictions = self.dense.model(channels_first(pixels) / 255)
        return bridge.yolo_loss(self.dense.model.model[-1], predictions, examples)


def load_ultralytics_pt(path: Path) -> NetworkDetector:
    model, side = bridge.read_checkpoint(path)
    side += -side % max(STRIDE, int(model.stride.max()))
    names = tuple(map(str, model.names.values()))
    # A checkpoint stripped for end-to-end use has only the head that lists its detections.
    listed = model.model[-1].cv2 is None
    return NetworkDetector(
        runner(_Dense(model)), names, Scaling(canvas=(side, side)), listed=listed
    )


class _Dense(nn.Module):
    def __init__(self, model: bridge.Model) -> None:
        super().__init__()
        self.model = model
        head = model.model[-1]
        head.end2end, head.export, head.dynamic = False, True, True

    def forward(self, pixels: Tensor) -> Tensor:
        output = self.model(channels_first(pixels) / 255)
        return output[0] if isinstance(output, tuple) else output
