"""A canopy, a sensor and a pose give a frame and the truth about its fruit."""

from dataclasses import dataclass, fields, replace
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from orchardeye.core import masks as box_masks
from orchardeye.core.detections import Detections
from orchardeye.core.images import encode
from orchardeye.robot.frame import Frame
from orchardeye.robot.sim.backdrop import backdrop_colors
from orchardeye.robot.sim.canopy import Canopy
from orchardeye.robot.sim.lighting import lit_colors
from orchardeye.robot.sim.mesh import BACKDROP, Mesh
from orchardeye.robot.sim.sensor import Sensor, draw, measure

SIGHT_M = 1.8
"""How far along the row, either way, a camera that faces it can see."""


@dataclass(frozen=True, eq=False)
class Truth:
    """Parallel arrays for the fruit of which any pixel shows. Indexing filters them."""

    ids: NDArray
    center_m: NDArray
    """In the colour camera's frame."""
    diameter_m: NDArray
    visible: NDArray
    """The share of the whole outline's area that shows."""
    boxes: NDArray
    """Around the part that shows."""
    whole_boxes: NDArray
    """Around the whole fruit, as far as the image reaches."""
    owner: NDArray
    """`(H, W)`: what each colour pixel shows; see `sim.mesh`."""

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: NDArray | slice) -> Self:
        columns = [field.name for field in fields(self) if field.name != "owner"]
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def detections(self, whole: bool = False, masks: bool = False) -> Detections:
        """What a perfect detector would report."""
        boxes, count = self.whole_boxes if whole else self.boxes, len(self)
        grids = self.masks(boxes) if masks else None
        return Detections(boxes, np.ones(count), np.zeros(count, int), ("fruit",), grids)

    def masks(self, boxes: NDArray, side: int = 32) -> NDArray:
        """Each fruit's visible part, over a box for each; see `core.masks`."""
        grids = np.zeros((len(self), side, side), np.uint8)
        for row, window in enumerate(box_masks.windows(boxes)):
            x0, y0, x1, y1 = (window + np.array([-2, -2, 3, 3])).clip(0).astype(int)
            shown = (self.owner[y0:y1, x0:x1] == self.ids[row]) * np.uint8(255)
            grids[row] = box_masks.sample(shown, window - (x0, y0, x0, y0), side)
        return grids


def render(
    canopy: Canopy,
    sensor: Sensor | None = None,
    pose: NDArray | None = None,
    time_s: float | None = None,
    seed: int = 0,
) -> tuple[Frame, Truth]:
    """`pose` is the colour camera's in the world, and `seed` that of the sensor's noise."""
    sensor, place = sensor or Sensor(), np.eye(4) if pose is None else np.asarray(pose, float)
    rng, lens = np.random.default_rng([canopy.seed, seed]), sensor.camera.color
    ahead = place[0, 3] + 2 * place[0, 2]
    mesh = canopy.mesh(min(place[0, 3], ahead - SIGHT_M), max(place[0, 3], ahead + SIGHT_M))
    raster, pixels = draw(mesh, lit_colors(mesh, place[:3, 3], sensor.night), lens, place)
    behind = backdrop_colors(lens, place) * (0.04 if sensor.night else 1)
    cv2.copyTo(raster.values, (raster.vertex >= 0).view(np.uint8), behind)
    depth, ir = measure(mesh, sensor, place, rng)
    color = encode(_photographed(behind, 6 if sensor.night else 2.5, rng), ".jpg")
    frame = Frame(color, depth, sensor.camera, time_s=time_s, ir=ir, pose=pose)
    owner = np.append(mesh.owners, np.int32(BACKDROP))[raster.vertex]
    return frame, _truth(canopy, place, mesh, pixels, owner)


def _photographed(light: NDArray, grain: float, rng: Generator) -> NDArray:
    noise = grain * rng.standard_normal((*light.shape[:2], 1), np.float32)
    levels = cv2.GaussianBlur(light, (0, 0), 0.7) * 255 + noise
    return cv2.convertScaleAbs(levels.clip(0))


def _truth(canopy: Canopy, pose: NDArray, mesh: Mesh, pixels: NDArray, owner: NDArray) -> Truth:
    rows, columns = np.nonzero(owner >= 0)
    shown_by, shown = owner[rows, columns], np.stack([columns, rows], axis=1)
    ids, areas = np.unique(shown_by, return_counts=True)
    boxes, whole_boxes = np.zeros((2, len(ids), 4))
    visible = np.zeros(len(ids))
    for row, fruit in enumerate(ids):
        own, skin = shown[shown_by == fruit], pixels[mesh.owners == fruit] + 0.5
        skin = skin[np.isfinite(skin[:, 0])].astype(np.float32)
        boxes[row] = *own.min(axis=0), *own.max(axis=0) + 1
        whole_boxes[row] = *skin.min(axis=0), *skin.max(axis=0)
        visible[row] = min(1, areas[row] / cv2.contourArea(cv2.convexHull(skin)))
    centers = (canopy.centers_m[ids] - pose[:3, 3]) @ pose[:3, :3]
    whole_boxes = whole_boxes.clip(0, owner.shape[::-1] * 2)
    return Truth(ids, centers, canopy.diameters_m[ids], visible, boxes, whole_boxes, owner)
