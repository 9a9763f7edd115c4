"""Exact ray casting of ellipsoids and discs, which shares no code with fusion or the simulator."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from orchardeye.core.detections import Detections
from orchardeye.robot.camera import Camera
from orchardeye.robot.frame import Frame
from orchardeye.robot.lens import Lens

PINHOLE = Camera(Lens(640, 360, 600, 600, 319.5, 179.5))
BESIDE = np.eye(4)
BESIDE[:3, :3], BESIDE[:3, 3] = (
    cv2.Rodrigues(np.array([-0.09, 0.01, 0]))[0],
    (-0.032, -0.002, 0.004),
)
RAW = Camera(PINHOLE.color, Lens(400, 320, 360, 360, 203, 170, (-0.1, 0.02)), BESIDE)
ORANGE, GREEN, BACKDROP = (235, 130, 20), (50, 120, 45), (70, 90, 60)


@dataclass
class Ball:
    center: tuple
    diameter: float = 0.075
    height: float = 1.0
    color: tuple = ORANGE

    def hit(self, origin, rays):
        stretch = np.array([1, self.height, 1]) * self.diameter / 2
        start, along = (origin - self.center) / stretch, rays / stretch
        a, b = np.vecdot(along, along), along @ start
        with np.errstate(invalid="ignore"):
            return (-b - np.sqrt(b * b - a * (start @ start - 1))) / a


@dataclass
class Leaf:
    center: tuple
    half_size: tuple = (0.05, 0.012)
    color: tuple = GREEN

    def hit(self, origin, rays):
        along = (self.center[2] - origin[2]) / rays[..., 2]
        offsets = (origin + along[..., None] * rays - self.center)[..., :2] / self.half_size
        return np.where(np.vecdot(offsets, offsets) < 1, along, np.nan)


ROW = [
    Ball((x, y, 1 + 0.15 * np.sin(20 * x + 9 * y)), 0.075 + 0.008 * np.cos(30 * x))
    for x in (-0.36, -0.18, 0, 0.18, 0.36)
    for y in (-0.17, 0, 0.17)
]


@cache
def rays_of(lens):
    pixels = np.dstack(np.meshgrid(np.arange(lens.width), np.arange(lens.height))).astype(float)
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    criteria = (cv2.TERM_CRITERIA_COUNT, 30 if any(lens.distortion) else 1, 0)
    flat = cv2.undistortPoints(
        pixels.reshape(-1, 1, 2), matrix, np.array(lens.distortion), criteria=criteria
    )
    return np.dstack([flat.reshape(pixels.shape), np.ones(pixels.shape[:2])])


def cast(things, lens, pose, wall_m):
    """Z, and the index of the thing in each pixel: -1 for the wall."""
    rays = rays_of(lens) @ pose[:3, :3].T
    z, owner = np.full(rays.shape[:2], float(wall_m)), np.full(rays.shape[:2], -1)
    for index, thing in enumerate(things):
        rows, columns = np.nonzero(np.isfinite(thing.hit(pose[:3, 3], rays[::3, ::3])))
        if len(rows):
            near = tuple(slice(max(0, 3 * n.min() - 9), 3 * n.max() + 9) for n in (rows, columns))
            reach = thing.hit(pose[:3, 3], rays[near])
            owner[near][reach < z[near]] = index
            z[near] = np.fmin(z[near], reach)
    return z, owner


def photograph(things, camera=PINHOLE, wall_m=2.0, turn_deg=(0, 0, 0), edit=None, noise_m=0.002):
    """A frame, boxes around what shows of each ball, and the owner of each colour pixel.

    `turn_deg` turns the depth camera without telling the calibration. `edit(z, owner)` changes
    the depth image in place.
    """
    z, owner = cast(things, camera.color, np.eye(4), wall_m)
    rgb = np.array([thing.color for thing in things] + [BACKDROP], np.uint8)[owner]
    pose, depth_owner = np.eye(4), owner
    pose[:3, :3] = cv2.Rodrigues(np.radians(turn_deg))[0]
    if camera.depth:
        pose = pose @ camera.depth_to_color
    if camera.depth or any(turn_deg):
        z, depth_owner = cast(things, camera.depth or camera.color, pose, wall_m)
    if edit:
        edit(z, depth_owner)
    z = np.where(z > 0, z + np.random.default_rng(0).normal(0, noise_m, z.shape), 0)
    shown = [np.nonzero(owner == n) for n, thing in enumerate(things) if isinstance(thing, Ball)]
    boxes = [(x.min(), y.min(), x.max() + 1, y.max() + 1) for y, x in shown]
    depth = np.round(z / camera.depth_scale_m).astype(np.uint16)
    return Frame(rgb, depth, camera), detections_of(boxes), owner


def detections_of(boxes):
    count = len(boxes)
    return Detections(
        np.array(boxes, float).reshape(-1, 4), np.ones(count), np.zeros(count, int), ("fruit",)
    )
