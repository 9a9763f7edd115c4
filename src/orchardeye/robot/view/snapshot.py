"""A frame and its scene, reduced to what a phone needs."""

from base64 import b64encode
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core import masks
from orchardeye.core.images import Size
from orchardeye.robot.depth import DepthView
from orchardeye.robot.frame import Frame
from orchardeye.robot.lens import Lens
from orchardeye.robot.scene import Scene

DEPTH_RANGE_M = (0.3, 3.0)
_COLOR_WIDTH = 960
_DEPTH_WIDTH = 280
_MAP_POINTS = 2000


def snapshot(frame: Frame, scene: Scene, depth_layer: bool) -> dict[str, Any]:
    """The scene's JSON, with a picture, outlines, and positions as seen from the camera."""
    lens = frame.camera.depth or frame.camera.color
    focal_px = frame.camera.color.fx * _DEPTH_WIDTH / frame.picture.size[0]
    step = max(1, int(lens.fx / focal_px / 1.2))  # Finer than the depth picture: no gaps open.
    points = _points(frame, step if depth_layer else step * 6)
    if depth_layer:
        picture = _depth_picture(frame, points)
    else:
        rgb = frame.picture.resized(_fitted(frame.picture.size, _COLOR_WIDTH))
        picture = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    content = scene.to_dict()
    for row, fruit in enumerate(content["fruits"]):
        fruit |= _overlay(frame, scene, row)
    return content | {
        "size": frame.picture.size,
        "picture": f"data:image/jpeg;base64,{b64encode(jpeg).decode()}",
        "depth_range_m": DEPTH_RANGE_M if depth_layer else None,
        "surfaces_cm": _flat(points[:: len(points) // _MAP_POINTS + 1, ::2] * 100),
    }


def _overlay(frame: Frame, scene: Scene, row: int) -> dict[str, Any]:
    fruit, found = scene.fruits[row], scene.detections
    outlines = [] if found.masks is None else masks.to_polygons(found.masks[row], found.boxes[row])
    overlay: dict[str, Any] = {"outlines": [_flat(line) for line in outlines]}
    if fruit.center_m is not None and fruit.pick_point_m is not None:
        rotation, origin = scene.camera_pose[:3, :3], scene.camera_pose[:3, 3]
        center, target = (np.stack([fruit.center_m, fruit.pick_point_m]) - origin) @ rotation
        overlay["map_m"] = center[::2].round(3).tolist()
        target_px = frame.camera.color.project(target) + 0.5
        if fruit.pickable and np.isfinite(target_px).all():
            overlay["target_px"] = target_px.round(1).tolist()
    return overlay


def _points(frame: Frame, step: int) -> NDArray:
    """The readings in every `step`-th row and column, in the colour camera's frame."""
    view, lens = DepthView.of(frame), frame.camera.depth or frame.camera.color
    points = _rays(lens, step) * (view.depth[::step, ::step].reshape(-1, 1) * view.scale_m)
    points = points.compress(points[:, 2] > 0, axis=0)
    return cv2.transform(points[None], view.to_color[:3])[0] if len(points) else points


@lru_cache(maxsize=2)
def _rays(lens: Lens, step: int) -> NDArray:
    grid = np.meshgrid(*(np.arange(0, side, step) for side in lens.size))
    return lens.rays(np.dstack(grid)).reshape(-1, 3)


def _depth_picture(frame: Frame, points: NDArray) -> NDArray:
    """Depth as the colour camera would see it, BGR: red near, blue far, black unknown."""
    size = _fitted(frame.picture.size, _DEPTH_WIDTH)
    pixels = (frame.camera.color.project(points) + 0.5) * size / frame.picture.size
    inside = ((pixels >= 0) & (pixels < size)).all(axis=1)
    columns, rows = pixels[inside].astype(int).T
    nearness = np.interp(points[inside, 2], DEPTH_RANGE_M, (255, 1)).astype(np.uint8)
    levels = np.zeros(size[::-1], np.uint8)
    np.maximum.at(levels.ravel(), rows * size[0] + columns, nearness)
    return cv2.applyColorMap(levels, cv2.COLORMAP_TURBO) * (levels > 0)[..., None]


def _flat(points: NDArray) -> list[int]:
    """Whole numbers in one list: thousands of small lists would set off the garbage collector."""
    return points.round().astype(int).ravel().tolist()


def _fitted(size: Size, width: int) -> Size:
    width = min(width, size[0])
    return width, max(1, round(size[1] * width / size[0]))
