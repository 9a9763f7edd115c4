"""Frames in, picking targets out."""

import os
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import count
from threading import Lock

from orchardeye.core.detections import Detections, named_for
from orchardeye.core.errors import OrchardeyeError
from orchardeye.detect.loading import load_outliner
from orchardeye.robot.approach import find_approaches
from orchardeye.robot.arm import Robot
from orchardeye.robot.crops import Crop, load_crop
from orchardeye.robot.finding import Given, GivenDetections, Model, PerThreadCount, Weights
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion import locate_fruit
from orchardeye.robot.grading import Grader, Judge
from orchardeye.robot.scene import Scene
from orchardeye.robot.streaming import process_in_order
from orchardeye.robot.targets import MAX_AGE_S, ArmPose, Observation, Targets

MAX_FRUIT = 2000
"""In one frame."""
MAX_THREADS = 8


class Picker:
    """Finds fruit, locates them, and says which to pick, how, and in what order.

    Args:
        crop: A name from `configs/crops.yaml`, or a `Crop`. It sets the range of sizes.
        weights: A model, or any `Detector`. By default, the shipped one.
        robot: A `robot.yaml`, or a `Robot`.
        arm_pose: For a camera on the wrist: from a frame's `time_s` to the flange's 4x4 pose.
        detections: In place of a model: a COCO file, or `Detections` by frame name.
        fruit_type, quality: A classifier for each, to attach its answer to every fruit.
        ripeness: True to judge it by the crop's colours, or a classifier.
        threads: The cores to use. By default all, up to eight.
        max_age_s: Nothing in a live frame older than this is pickable.
    """

    def __init__(
        self,
        crop: str | Crop | None = None,
        weights: Weights = None,
        robot: str | os.PathLike[str] | Robot | None = None,
        arm_pose: ArmPose | None = None,
        detections: Given | None = None,
        *,
        fruit_type: Judge = None,
        quality: Judge = None,
        ripeness: Judge | bool = False,
        threads: int | None = None,
        max_age_s: float = MAX_AGE_S,
    ):
        if weights is not None and detections is not None:
            raise OrchardeyeError("give either weights or detections, not both")
        if threads is not None and threads < 1:
            raise OrchardeyeError(f"threads must be at least 1, not {threads}")
        self.crop = crop if isinstance(crop, Crop) else load_crop(crop)
        self.robot = Robot.load(robot) if isinstance(robot, str | os.PathLike) else robot or Robot()
        self.threads = threads or min(os.process_cpu_count() or 1, MAX_THREADS)
        wanted, only = (fruit_type, quality, ripeness), self.robot.pick_only
        grader = Grader(wanted, self.crop, only, self.threads) if any(wanted) or only else None
        self._targets = Targets(self.robot, arm_pose, max_age_s, grader)
        self._finder = Model(weights) if detections is None else GivenDetections(detections)
        self._outliner = PerThreadCount(load_outliner)
        self._numbers, self._in_order = count(), Lock()

    def locate(self, frame: Frame, detections: Detections | None = None) -> Scene:
        """One frame, on all cores. `detections` stand in for the model's."""
        if not isinstance(frame, Frame):
            raise OrchardeyeError(f"expected a Frame, got a {type(frame).__name__}")
        observation = self._observe(frame, next(self._numbers), self.threads, detections)
        self._finder.finish()
        with self._in_order:
            return self._targets.scene(frame, observation)

    def stream(self, frames: Iterable[Frame]) -> Generator[Scene]:
        """A scene for each frame, in order, with neighbouring frames on a core each.

        Only frames from a live camera are ever skipped: those that aged while the caller was away.
        """
        with closing(self.stream_pairs(frames)) as pairs:
            for _, scene in pairs:
                yield scene

    def stream_pairs(self, frames: Iterable[Frame]) -> Generator[tuple[Frame, Scene]]:
        """As `stream`, with each scene's frame."""
        # A spare thread fills the gaps in which another waits for the GIL or for its turn.
        workers = self.threads + (self.threads > 1)
        with closing(process_in_order(self._observe, frames, workers)) as results:
            for frame, observation, skipped in results:
                # Done only now, so that what the caller has just marked takes effect at once.
                with self._in_order:
                    scene = self._targets.scene(frame, observation, skipped)
                yield frame, scene
        self._finder.finish()

    def mark_picked(self, fruit_id: int) -> None:
        """Never offer this fruit again."""
        self._targets.mark(fruit_id, "marked as picked")

    def mark_failed(self, fruit_id: int) -> None:
        """An attempt on this fruit failed: do not offer it again, until `unmark`."""
        self._targets.mark(fruit_id, "marked as failed")

    def unmark(self, fruit_id: int) -> None:
        self._targets.mark(fruit_id, None)

    def _observe(
        self, frame: Frame, number: int, threads: int = 1, detections: Detections | None = None
    ) -> Observation:
        name = frame.name or f"{number:06d}"
        if detections is None:
            detections = self._finder.find(frame, name, threads)
        if len(detections) > MAX_FRUIT:
            raise OrchardeyeError(
                f"frame {name}: {len(detections)} detections; the limit is {MAX_FRUIT}"
            )
        if detections.masks is None and len(detections):
            masks = self._outliner(threads)(frame.picture, detections.boxes)
            detections = replace(detections, masks=masks)
        names = named_for(self.crop.name, detections.names)
        located = locate_fruit(frame, detections, self.crop)
        approaches, corridors = find_approaches(frame, located, self.robot.gripper)
        return Observation(name, replace(detections, names=names), located, approaches, corridors)
