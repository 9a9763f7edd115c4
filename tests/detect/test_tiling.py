import cv2
import numpy as np
import pytest

from orchardeye import Detections
from orchardeye.core import boxes
from orchardeye.core.images import Picture
from orchardeye.detect.tiling import Tiled


class Squares:
    """Finds patches of the pure colours, cut ones too, if they are at least 10 px wide."""

    names, min_score = ("fruit",), 0.5

    def __call__(self, image, min_score=None):
        rgb = Picture.of(image).rgb
        parts = [cv2.connectedComponentsWithStats(rgb[..., n] // 128)[2][1:, :4] for n in range(3)]
        found = boxes.from_xywh(np.concatenate(parts).astype(float))
        found = found[boxes.sizes(found).min(axis=1) >= 10]
        return Detections(found, np.full(len(found), 0.9), np.zeros(len(found), int), self.names)


@pytest.mark.parametrize("side", [12, 70, 125, 200, 340])
def test_each_fruit_is_one_box_wherever_the_seams_fall(side):
    rgb, truth = np.zeros((1500, 2000, 3), np.uint8), []
    for left in range(5, 2000 - 2 * side, 2 * side + 47):
        for top in range(5 + left % 40, 1500 - side, side + 61):
            for channel in (0, 1):  # Two that touch.
                x = left + channel * side
                rgb[top : top + side, x : x + side, channel] = 255
                truth.append((x, top, x + side, top + side))
    found = Tiled(Squares())(rgb)
    assert len(found) == len(truth)
    assert boxes.iou(np.array(truth, float), found.boxes).max(axis=1).min() > 0.85


def test_a_small_or_empty_photo_needs_no_tiles():
    assert len(Tiled(Squares())(np.zeros((30, 50, 3), np.uint8))) == 0
