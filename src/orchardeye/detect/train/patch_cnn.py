"""The orange-picking robot's small CNN, scoring patches that colour proposes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert, box_iou, roi_align

from orchardeye.detect.description import Description
from orchardeye.detect.train.color_proposals import ColorProposals
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.layers import channels_first
from orchardeye.detect.train.network import Network

PATCH = 128
FILTERS = 64
CONTEXT = 1.3
PATCHES_A_STEP = 64
PROPOSALS_A_SQUARE = 40


class PatchCnn(Network):
    def __init__(self, description: Description, pretrained: bool) -> None:
        super().__init__(description)
        self.propose = ColorProposals(description.priors)
        stages = [
            nn.Sequential(
                nn.Conv2d(inputs, FILTERS, 3, padding=1),
                nn.MaxPool2d(2),
                nn.ReLU(),
                nn.BatchNorm2d(FILTERS),
            )
            for inputs in (3, FILTERS, FILTERS, FILTERS)
        ]
        weighted_average = nn.Conv2d(FILTERS, FILTERS, PATCH // 16, groups=FILTERS, bias=False)
        nn.init.constant_(weighted_average.weight, (16 / PATCH) ** 2)
        self.classifier = nn.Sequential(
            *stages,
            weighted_average,
            nn.Flatten(),
            nn.Linear(FILTERS, 128),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(128, 1 + len(description.names)),
        )

    def _logits(self, pixels: Tensor, images: Tensor, squares: Tensor) -> Tensor:
        wider = torch.cat([squares[:, :2], squares[:, 2:] * CONTEXT], dim=1)
        regions = torch.cat([images[:, None].float(), box_convert(wider, "cxcywh", "xyxy")], dim=1)
        patches = roi_align(
            channels_first(pixels) / 255, regions, PATCH, sampling_ratio=1, aligned=True
        )
        return self.classifier(patches.contiguous(memory_format=torch.channels_last)).float()

    def forward(self, pixels: Tensor) -> Tensor:
        squares = self.propose(pixels, self.description.priors.max_detections // 2)[0]
        scores = self._logits(pixels, torch.zeros_like(squares[:, 0]), squares).softmax(dim=1)
        return torch.cat([squares, scores[:, 1:]], dim=1).t()[None]

    def loss(self, examples: Sequence[Example]) -> Tensor:
        pixels = self.tensor([example.pixels for example in examples])
        self.propose.learn(pixels, examples)
        rows = []
        for image, (example, proposed) in enumerate(
            zip(examples, self.propose(pixels, PROPOSALS_A_SQUARE), strict=True)
        ):
            truth = self.tensor(example.boxes).float()
            squares = torch.cat([proposed, box_convert(truth, "xyxy", "cxcywh")])
            overlaps = box_iou(box_convert(squares, "cxcywh", "xyxy"), truth)
            # The background is a first column that wins below an IoU of one half.
            matched = nn.functional.pad(overlaps, (1, 0), value=0.5).argmax(dim=1)
            labels = nn.functional.pad(self.tensor(example.classes) + 1, (1, 0))[matched]
            rows.append((torch.full_like(labels, image), squares, labels))
        images, squares, labels = map(torch.cat, zip(*rows, strict=True))
        chosen = torch.multinomial(1 + 2.0 * (labels > 0), PATCHES_A_STEP)
        return nn.functional.cross_entropy(
            self._logits(pixels, images[chosen], squares[chosen]), labels[chosen]
        )
