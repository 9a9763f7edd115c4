"""A picture that sprites are laid on, which keeps track of how much of each fruit still shows."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes, masks
from orchardeye.core.detections import Detections

MIN_VISIBLE = 0.15
MIN_VISIBLE_GUESSED = 0.4
"""For a fruit without an outline, what seems to show of its box may be leaves."""
MIN_SIDE = 5

type Region = tuple[slice, slice]


@dataclass
class _Fruit:
    showing: NDArray
    """Coverage, over the whole canvas."""
    whole_area: float
    label_box: NDArray | None
    """The box that a photographed fruit came with."""
    outlined: bool


class Canvas:
    def __init__(self, rgb: NDArray) -> None:
        self.rgb = rgb
        self._fruit: list[_Fruit] = []

    def placed(
        self, sprite: NDArray, center: NDArray, angle_deg: float
    ) -> tuple[Region, NDArray] | None:
        """The region that a turned RGBA sprite touches at `center`, and its pixels there."""
        size = np.array(sprite.shape[1::-1])
        turn = cv2.getRotationMatrix2D(((size[0] - 1) / 2, (size[1] - 1) / 2), angle_deg, 1)
        reach = abs(turn[:, :2]) @ size / 2 + 2
        left, top = np.maximum(center - reach, 0).astype(int)
        right, bottom = np.minimum(center + reach, self.rgb.shape[1::-1]).astype(int)
        if right <= left or bottom <= top:
            return None
        turn[:, 2] += center - size / 2 - (left, top)
        # Transparent but not black around the edge, or turning would leave a dark seam.
        sprite = sprite.copy()
        sprite[[0, -1], :, 3] = sprite[:, [0, -1], 3] = 0
        turned = cv2.warpAffine(
            sprite, turn, (right - left, bottom - top), borderMode=cv2.BORDER_REPLICATE
        )
        return (slice(top, bottom), slice(left, right)), turned

    def paint(self, region: Region, rgb: NDArray, coverage: NDArray) -> None:
        weight = coverage * np.float32(1 / 255)
        self.rgb[region] = cv2.blendLinear(rgb, self.rgb[region], weight, 1 - weight)

    def cover(self, region: Region, rgb: NDArray, coverage: NDArray) -> None:
        """Paint something that hides the fruit behind it."""
        self.paint(region, rgb, coverage)
        for fruit in self._fruit:
            fruit.showing[region] = cv2.subtract(fruit.showing[region], coverage)

    def lay(self, sprite: NDArray, center: NDArray, angle_deg: float) -> None:
        if placement := self.placed(sprite, center, angle_deg):
            region, turned = placement
            self.cover(region, turned[..., :3], turned[..., 3])

    def shade(self, sprite: NDArray, center: NDArray, angle_deg: float, darkness: float) -> None:
        """The soft shadow of an RGBA sprite."""
        blur = max(sprite.shape) // 24 + 1
        alpha = cv2.blur(np.pad(sprite[..., 3], blur + 1), (2 * blur + 1,) * 2)
        if placement := self.placed(cv2.merge([alpha] * 4), center, angle_deg):
            region, turned = placement
            self.paint(
                region, np.zeros_like(self.rgb[region]), turned[..., 3] * np.float32(darkness)
            )

    def add_fruit(
        self,
        region: Region,
        coverage: NDArray,
        whole_area: float,
        label_box: NDArray | None = None,
        outlined: bool = True,
    ) -> None:
        showing = np.zeros(self.rgb.shape[:2], np.uint8)
        showing[region] = coverage
        self._fruit.append(_Fruit(showing, whole_area, label_box, outlined))

    def truth(self, label: str) -> Detections:
        """The fruit that can still be seen. One whose outline is unknown has an empty mask."""
        rows = []
        for fruit in self._fruit:
            inside = (fruit.showing >= masks.INSIDE).view(np.uint8)
            visible = cv2.countNonZero(inside) / max(1, fruit.whole_area)
            box = boxes.from_xywh(np.array(cv2.boundingRect(inside), float))
            if (
                visible < (MIN_VISIBLE if fruit.outlined else MIN_VISIBLE_GUESSED)
                or boxes.sizes(box).min() < MIN_SIDE
            ):
                continue
            if fruit.label_box is not None and visible > 0.9:
                box = boxes.clipped(fruit.label_box, self.rgb.shape[1::-1])
            rows.append((box, masks.sample(fruit.showing, masks.windows(box)) * fruit.outlined))
        if not rows:
            return Detections.empty((label,))
        corners, outlines = map(np.array, zip(*rows, strict=True))
        return Detections(corners, np.ones(len(rows)), np.zeros(len(rows), int), (label,), outlines)
