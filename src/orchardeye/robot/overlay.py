"""A scene drawn on its frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.core.drawing import Color, draw_detections, draw_text
from orchardeye.robot.frame import Frame
from orchardeye.robot.scene import Fruit, Scene
from orchardeye.robot.vectors import moved

PICKABLE: Color = (0, 229, 255)
LOCATED: Color = (255, 235, 59)
REFUSED: Color = (255, 64, 200)
ARROW_M = 0.06


def draw_scene(frame: Frame, scene: Scene) -> NDArray:
    """RGB, with outlines, ids, sizes and ranges, and an arrow along each clear approach."""
    to_camera = np.linalg.inv(scene.camera_pose)
    colors = [_color(fruit) for fruit in scene.fruits]
    captions = [_caption(fruit, to_camera) for fruit in scene.fruits]
    canvas = draw_detections(frame.picture.rgb, scene.detections, captions, colors)
    thickness = max(1, round(max(canvas.shape) / 1000))
    for fruit in scene.pickable:
        path = np.array([fruit.pose(ARROW_M)[:3, 3], fruit.pose()[:3, 3]])
        pixels = frame.camera.color.project(moved(to_camera, path))
        if np.isfinite(pixels).all():
            start, end = pixels.round().astype(int).tolist()
            cv2.line(canvas, start, end, PICKABLE, thickness, cv2.LINE_AA)
            cv2.circle(canvas, end, 2 * thickness, (255, 255, 255), cv2.FILLED, cv2.LINE_AA)
    legend = {PICKABLE: "pickable", LOCATED: "located, not pickable", REFUSED: "not located"}
    for line, (color, meaning) in enumerate(legend.items(), 1):
        bottom = line * max(16, max(canvas.shape) // 100)
        draw_text(canvas, f"{colors.count(color)} {meaning}", (4, bottom), color)
    return canvas


def _color(fruit: Fruit) -> Color:
    return PICKABLE if fruit.pickable else LOCATED if fruit.located else REFUSED


def _caption(fruit: Fruit, to_camera: NDArray) -> str:
    if fruit.center_m is None or fruit.diameter_m is None:
        return f"#{fruit.id}"
    depth_m = moved(to_camera, fruit.center_m)[2]
    return f"#{fruit.id} {fruit.diameter_m * 1000:.0f} mm {depth_m:.2f} m"
