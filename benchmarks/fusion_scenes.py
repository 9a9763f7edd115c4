"""The simulated scenes on which fusion is measured."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from orchardeye.core import boxes
from orchardeye.core.detections import Detections
from orchardeye.robot.camera import Camera
from orchardeye.robot.frame import Frame
from orchardeye.robot.lens import Lens
from orchardeye.robot.sim.canopy import Canopy, Growth
from orchardeye.robot.sim.render import Truth, render
from orchardeye.robot.sim.sensor import Sensor

APPLES = Growth(distance_m=(0.8, 1.4), leaves_per_m=1100)
GREEN = replace(APPLES, blush=(0.36, 0.52, 0.2), ground=(0.45, 0.58, 0.22))
ORANGES = replace(APPLES, blush=(0.95, 0.5, 0.08), height=(0.93, 1.07), taper=0, tilt=1)
PLUMS = replace(APPLES, blush=(0.3, 0.1, 0.35), diameter_m=(0.03, 0.045), height=(0.95, 1.15))
PEARS = replace(APPLES, blush=(0.6, 0.6, 0.2), diameter_m=(0.055, 0.075), height=(1.15, 1.45))
ALIGNED = Sensor()
OFF = Sensor(misalignment_deg=(-0.3, 0.4))
PINHOLE_720P = Camera(Lens(1280, 720, 640, 640, 640, 360))


@dataclass
class Case:
    name: str
    growth: Growth = APPLES
    sensor: Sensor = OFF
    crop: str = "apple"
    loose: bool = False
    """Boxes around the whole fruit, 10% too large and jittered by 3%; else tight on what shows."""

    def scenes(self, seeds: range) -> Iterator[tuple[Frame, Truth, Detections]]:
        for seed in seeds:
            frame, truth = render(Canopy(seed, growth=self.growth), self.sensor)
            truth = truth[truth.visible > 0.15]
            found = truth.detections(whole=self.loose)
            if self.loose:
                growth = np.random.default_rng(seed).normal(
                    (-0.05, -0.05, 0.05, 0.05), 0.03, (len(found), 4)
                )
                moved = found.boxes + growth * np.tile(boxes.sizes(found.boxes), 2)
                found = replace(found, boxes=boxes.clipped(moved, frame.picture.size))
            yield frame, truth, found

    def counted(self, truth: Truth) -> np.ndarray:
        """The fruit that are 40% visible and have their centre in the depth camera's view."""
        camera = self.sensor.camera
        lens, centers = camera.depth or camera.color, truth.center_m
        if camera.depth:
            centers = (centers - camera.depth_to_color[:3, 3]) @ camera.depth_to_color[:3, :3]
        pixels = lens.project(centers)
        return (truth.visible >= 0.4) & ((pixels >= 0) & (pixels < lens.size)).all(axis=1)


CASES = [
    Case("Apples, aligned", sensor=ALIGNED),
    Case("Apples"),
    Case("Registered depth", sensor=replace(OFF, registered=True)),
    Case("Loose boxes", loose=True),
    Case("Twice the noise and blur", sensor=replace(OFF, noise_m=0.004, blur_px=0.9)),
    Case("Night", sensor=replace(OFF, night=True)),
    Case("Green apples", GREEN),
    Case("Green apples, loose boxes", GREEN, loose=True),
    Case("Oranges, 720p", ORANGES, replace(OFF, camera=PINHOLE_720P, noise_m=0.004), "orange"),
    Case("Plums", PLUMS, crop="plum"),
    Case("Pears", replace(PEARS, taper=0.3), crop="pear"),
]
