"""The fruit along one recording."""

from contextlib import closing
from dataclasses import dataclass, field
from heapq import heappush, heappushpop
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, silent
from orchardeye.robot.arm import Robot
from orchardeye.robot.crops import Crop
from orchardeye.robot.picker import Picker
from orchardeye.robot.scene import Fruit
from orchardeye.robot.sources import open_source
from orchardeye.robot.survey.merging import MappedFruit, without_doubles
from orchardeye.robot.vectors import moved

type MapFrame = Literal["world", "first camera", "camera"]
"""`first camera` without poses; `camera` for unrelated stills, each in its own."""

RARE, UNSURE = 1 / 6, 2.5
"""Against the usual number of sightings, and the usual sigma."""
VIEWS_KEPT = 15


@dataclass(frozen=True)
class Settings:
    crop: Crop
    weights: str | None = None
    detections: Path | None = None
    robot: Robot = field(default_factory=Robot)

    def picker(self, threads: int | None) -> Picker:
        robot = self.robot.model_copy(update={"pick_only": None})  # A survey grades nothing.
        if robot.mounting and robot.mounting.kind == "wrist":
            # A recording does not say where the base was, so only the gripper can be judged.
            robot = Robot(gripper=robot.gripper)
        return Picker(self.crop, self.weights, robot, None, self.detections, threads=threads)


class Recording(BaseModel):
    """What is saved of a finished recording."""

    version: Literal[1] = 1
    source: str
    frames: int
    coordinate_frame: MapFrame
    down: tuple[float, float, float]
    """Which way is down in its pictures."""
    fruits: list[MappedFruit]


def attempt(
    source: str, settings: Settings, threads: int | None, progress: Progress = silent
) -> Recording | str:
    """The recording's result, or else the cause of its failure."""
    try:
        return survey_recording(source, settings, threads, progress)
    except OrchardeyeError as error:
        return str(error)
    except Exception as error:  # Whatever one recording does to a decoder, the others go on.
        return f"{source}: {error!r}"


def survey_recording(
    source: str, settings: Settings, threads: int | None = None, progress: Progress = silent
) -> Recording:
    views: dict[int, _Views] = {}
    count, origin, down = 0, None, np.zeros(3)
    coordinate_frame: MapFrame = "camera"
    with open_source(source) as frames:
        if frames.live:
            raise OrchardeyeError(f"{source}: a survey reads recordings; run `record` first")
        with closing(settings.picker(threads).stream_pairs(frames)) as pairs:
            for count, (frame, scene) in enumerate(pairs, 1):
                pose = np.eye(4) if scene.world_pose is None else scene.world_pose
                if frame.pose is not None:
                    coordinate_frame = "world"
                elif frame.time_s is not None:
                    origin = np.linalg.inv(pose) if origin is None else origin
                    coordinate_frame, pose = "first camera", origin @ pose
                to_map = pose @ np.linalg.inv(scene.camera_pose)
                for fruit in scene.fruits:
                    if fruit.id not in views:
                        views[fruit.id] = _Views(fruit.label)
                    views[fruit.id].add(fruit, to_map)
                down += (pose[:3, 1] - down) / count
                progress(Path(source).name, count, frames.count or count + 1)
    progress(Path(source).name, count, count)
    fruits = [fruit.mapped(source) for fruit in views.values() if fruit.surest]
    if coordinate_frame != "camera":
        fruits = without_doubles(fruits)
    if settings.detections is None:
        fruits = without_flickers(fruits)
    return Recording(
        source=source,
        frames=count,
        coordinate_frame=coordinate_frame,
        down=(down[0], down[1], down[2]),
        fruits=fruits,
    )


def without_flickers(fruits: list[MappedFruit]) -> list[MappedFruit]:
    """What shows far less often than most fruit, and fits far worse, is the detector's mistake."""
    if not fruits:
        return fruits
    sightings, sigma_m = np.median([(f.sightings, f.sigma_m) for f in fruits], axis=0)
    return [f for f in fruits if f.sightings >= RARE * sightings or f.sigma_m < UNSURE * sigma_m]


@dataclass(slots=True)
class _Views:
    """One id's sightings. The median of the surest few is deaf to the odd wrong one."""

    label: str
    count: int = 0
    pickable: bool = False
    surest: list[tuple[float, ...]] = field(default_factory=list)
    """A heap of minus sigma, diameter, x, y and z."""

    def add(self, fruit: Fruit, to_map: NDArray) -> None:
        self.count += 1
        self.pickable |= fruit.pickable
        if fruit.center_m is not None and fruit.diameter_m and fruit.sigma_m:
            keep = heappush if len(self.surest) < VIEWS_KEPT else heappushpop
            center = moved(to_map, fruit.center_m).tolist()
            keep(self.surest, (-fruit.sigma_m, fruit.diameter_m, *center))

    def mapped(self, source: str) -> MappedFruit:
        minus_sigma, diameter, *center = np.median(self.surest, axis=0).round(5).tolist()
        return MappedFruit(
            recording=source,
            label=self.label,
            center_m=center,
            diameter_m=diameter,
            sigma_m=-minus_sigma,
            sightings=self.count,
            pickable=self.pickable,
        )
