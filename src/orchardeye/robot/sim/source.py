"""The `sim` source: a camera that drives along a simulated row."""

from collections.abc import Iterator

import numpy as np

from orchardeye.robot.frame import Frame
from orchardeye.robot.sim.canopy import Canopy
from orchardeye.robot.sim.render import Truth, render
from orchardeye.robot.sim.sensor import Sensor
from orchardeye.robot.sources.base import Source


class SimSource(Source):
    """`frames` frames with times and poses, on a drive that is centred on the row."""

    count: int

    def __init__(
        self,
        canopy: Canopy | None = None,
        sensor: Sensor | None = None,
        frames: int = 30,
        speed_m_s: float = 0.3,
        fps: float = 10,
    ):
        self.canopy, self.sensor = canopy or Canopy(), sensor or Sensor()
        self.count, self.speed_m_s, self.fps = frames, speed_m_s, fps

    def __iter__(self) -> Iterator[Frame]:
        return (frame for frame, _ in self.with_truth())

    def with_truth(self) -> Iterator[tuple[Frame, Truth]]:
        for index in range(self.count):
            pose = np.eye(4)
            pose[0, 3] = (index - (self.count - 1) / 2) / self.fps * self.speed_m_s
            yield render(self.canopy, self.sensor, pose, index / self.fps, seed=index)
