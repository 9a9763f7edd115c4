"""Balls and flat plates before a wall, ray-cast through a pinhole: exactly known geometry."""

import json
from typing import NamedTuple

import numpy as np

from orchardeye import Camera, Detections, Frame
from orchardeye.core import masks
from orchardeye.robot.lens import Lens
from orchardeye.robot.recording import Recorder

WIDTH, HEIGHT, FOCAL = 480, 270, 400
CAMERA = Camera(Lens(WIDTH, HEIGHT, FOCAL, FOCAL, (WIDTH - 1) / 2, (HEIGHT - 1) / 2))
DIAMETER = 0.08
_ROWS, _COLUMNS = np.indices((HEIGHT, WIDTH), dtype=np.float32)
X, Y = (_COLUMNS - (WIDTH - 1) / 2) / FOCAL, (_ROWS - (HEIGHT - 1) / 2) / FOCAL


class Plate(NamedTuple):
    """Faces the camera. A dark one gives no depth."""

    x0: float
    y0: float
    x1: float
    y1: float
    z: float
    dark: bool = False


def photograph(centers, plates=(), eye=(0, 0, 0), wall_m=2.0, **frame_fields):
    """A frame, and detections whose scores are a thousandth of their balls' row numbers."""
    z, owner = np.full(X.shape, wall_m or 50.0, np.float32), np.full(X.shape, -1)
    for number, center in enumerate(np.reshape(centers, (-1, 3)) - eye):
        near = (abs(X[0] - center[0] / center[2]) < 0.1).nonzero()[0]
        x, y = X[:, near], Y[:, near]
        along, length = x * center[0] + y * center[1] + center[2], x * x + y * y + 1
        root = along**2 - length * (center @ center - DIAMETER**2 / 4)
        hit = np.where(root > 0, (along - np.sqrt(abs(root))) / length, np.inf)
        owner[:, near] = np.where(hit < z[:, near], number, owner[:, near])
        z[:, near] = np.minimum(hit, z[:, near])
    blank = z > 10
    for plate in plates:
        x, y = X * plate.z + eye[0], Y * plate.z + eye[1]
        hit = (plate.x0 < x) & (x < plate.x1) & (plate.y0 < y) & (y < plate.y1) & (plate.z < z)
        z[hit], owner[hit], blank[hit] = plate.z, -1, plate.dark
    color = np.where(owner[..., None] < 0, np.uint8([40, 90, 40]), np.uint8([210, 40, 40]))
    depth = np.where(blank, 0, z * 1000).round().astype(np.uint16)
    return Frame(color, depth, CAMERA, **frame_fields), _detections(owner)


def _detections(owner):
    numbers = np.flatnonzero(np.bincount(owner[owner >= 0]) > 200)
    boxes, grids = np.zeros((len(numbers), 4)), np.zeros((len(numbers), 32, 32), np.uint8)
    for row, number in enumerate(numbers):
        shown = owner == number
        across, down = shown.any(axis=0).nonzero()[0], shown.any(axis=1).nonzero()[0]
        boxes[row] = across[0], down[0], across[-1] + 1, down[-1] + 1
        grids[row] = masks.sample(shown * np.uint8(255), masks.windows(boxes[row]), 32)
    return Detections(boxes, numbers / 1000, np.zeros(len(numbers), int), ("fruit",), grids)


def number_of(fruit):
    return round(fruit.score * 1000)


def shifted(*position):
    pose = np.eye(4)
    pose[:3, 3] = position
    return pose


def row_of_balls(count, length_m, seed=0):
    rng, centers = np.random.default_rng(seed), []
    while len(centers) < count:
        center = rng.uniform((0, -0.2, 0.9), (length_m, 0.2, 1.1))
        if all(np.linalg.norm(center[:2] - other[:2]) > 0.11 for other in centers):
            centers.append(center)
    return np.array(centers)


def write_drive(folder, centers, places, posed=True):
    """An RGB-D folder of a drive along x. Returns the detections by frame name."""
    shots = [
        photograph(
            centers,
            eye=(x, 0, 0),
            time_s=index / 10,
            pose=shifted(x, 0, 0) if posed else None,
            name=f"{folder.name}-{index:03d}",
        )
        for index, x in enumerate(places)
    ]
    Recorder(folder).record(frame for frame, _ in shots)
    return {frame.name: found for frame, found in shots}


def write_coco(path, by_name, label="fruit", size=(WIDTH, HEIGHT)):
    images = [
        {"id": number, "file_name": f"{name}.png", "width": size[0], "height": size[1]}
        for number, name in enumerate(by_name)
    ]
    annotations = [
        {"image_id": number, "category_id": 1, "bbox": [x0, y0, x1 - x0, y1 - y0]}
        for number, found in enumerate(by_name.values())
        for x0, y0, x1, y1 in found.boxes.tolist()
    ]
    categories = [{"id": 1, "name": label}]
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return path
