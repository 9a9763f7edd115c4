"""A frame and its scene, reduced to what a phone needs."""

from base64 import b64encode
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core import masks
from orchardeye.robot.frame import Frame
from orchardeye.robot.registration import registered_depth, sampled_points
from orchardeye.robot.scene import Scene

DEPTH_RANGE_M = (0.3, 3.0)
_COLOR_WIDTH = 960
_DEPTH_WIDTH = 240
_MAP_COLUMNS = 64
_OUTLINE_GRID = 64


def snapshot(frame: Frame, scene: Scene, depth_layer: bool) -> dict[str, Any]:
    """The scene's JSON, with a picture, outlines, and positions as seen from the camera."""
    picture = _depth_picture(frame) if depth_layer else _color_picture(frame)
    points = sampled_points(frame.depth, frame.camera, frame.depth.shape[1] // _MAP_COLUMNS + 1)
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    content = scene.to_dict()
    for row, fruit in enumerate(content["fruits"]):
        fruit |= _overlay(frame, scene, row)
    return content | {
        "size": frame.picture.size,
        "picture": f"data:image/jpeg;base64,{b64encode(jpeg).decode()}",
        "depth_range_m": DEPTH_RANGE_M if depth_layer else None,
        "surfaces_cm": _flat(points[:, ::2] * 100),
    }


def _overlay(frame: Frame, scene: Scene, row: int) -> dict[str, Any]:
    fruit, found = scene.fruits[row], scene.detections
    outlines = []
    if found.masks is not None:
        outlines = masks.to_polygons(found.masks[row], found.boxes[row], _OUTLINE_GRID)
    overlay: dict[str, Any] = {"outlines": [_flat(line) for line in outlines]}
    if fruit.center_m is not None and fruit.pick_point_m is not None:
        rotation, origin = scene.camera_pose[:3, :3], scene.camera_pose[:3, 3]
        center, target = (np.stack([fruit.center_m, fruit.pick_point_m]) - origin) @ rotation
        overlay["map_m"] = center[::2].round(3).tolist()
        target_px = frame.camera.color.project(target) + 0.5
        if fruit.pickable and np.isfinite(target_px).all():
            overlay["target_px"] = target_px.round(1).tolist()
    return overlay


def _color_picture(frame: Frame) -> NDArray:
    width, height = frame.picture.size
    scale = min(1, _COLOR_WIDTH / width)
    rgb = frame.picture.resized((round(width * scale), max(1, round(height * scale))))
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)


def _depth_picture(frame: Frame) -> NDArray:
    """BGR: red near, blue far, black unknown."""
    z = registered_depth(frame.depth, frame.camera, max(1, frame.picture.size[0] // _DEPTH_WIDTH))
    nearness = np.interp(z, DEPTH_RANGE_M, (255, 0)).astype(np.uint8)
    return cv2.applyColorMap(nearness, cv2.COLORMAP_TURBO) * np.isfinite(z)[..., None]


def _flat(points: NDArray) -> list[int]:
    """Whole numbers in one list: thousands of small lists would set off the garbage collector."""
    return points.round().astype(int).ravel().tolist()
