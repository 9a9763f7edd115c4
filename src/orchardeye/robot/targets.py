"""The stage that needs frames in order: ids, the robot's frame, verdicts and the picking order."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from orchardeye.core import boxes
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.robot.approach import Corridor
from orchardeye.robot.arm import Robot
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion import Located
from orchardeye.robot.grading import GRADES, Grader
from orchardeye.robot.lens import Lens
from orchardeye.robot.order import picking_order
from orchardeye.robot.rigid import rigid_transform
from orchardeye.robot.scene import CoordinateFrame, Fruit, Scene
from orchardeye.robot.tracking import MAX_TRACKS, Tracker
from orchardeye.robot.tracks import SIGHTING
from orchardeye.robot.vectors import moved

type ArmPose = Callable[[Any], ArrayLike]
"""From a frame's `time_s` to the flange's 4x4 pose in the robot's base."""

_FIELDS_WITHOUT_DEPTH = 7
MAX_AGE_S = 0.5
STALE = "the frame is too old to act on"
OUT_OF_REACH = "out of reach"
REFUTED = "its distance disagrees with earlier views"
TOO_WIDE = "wider than the gripper's opening"
BLOCKED = "no clear approach: something is in the way"
UNSEEN = "no clear approach: the camera did not see the space in front of it"


class Observation(NamedTuple):
    """All that one frame tells by itself, in the camera's frame."""

    name: str
    detections: Detections
    located: Located
    approaches: NDArray
    corridors: NDArray


class Targets:
    def __init__(
        self, robot: Robot, arm_pose: ArmPose | None, max_age_s: float, grader: Grader | None
    ):
        on_wrist = robot.mounting is not None and robot.mounting.kind == "wrist"
        if on_wrist and arm_pose is None:
            raise OrchardeyeError(
                "a camera on the wrist needs the flange's pose at each capture: "
                "give --arm-poses, or arm_pose in Python"
            )
        if arm_pose is not None and not on_wrist:
            raise OrchardeyeError("the arm's poses need a robot whose mounting is of kind wrist")
        self._robot, self._arm_pose, self._max_age_s = robot, arm_pose, max_age_s
        self._mounting = robot.mounting.matrix if robot.mounting else None
        self._tracker, self._grader = Tracker(), grader
        self._marks: dict[int, str | None] = {}

    def mark(self, fruit_id: int, reason: str | None) -> None:
        if not self._tracker.has_issued(fruit_id):
            raise OrchardeyeError(f"no fruit has the id {fruit_id!r}")
        self._tracker.mark(fruit_id)
        self._marks[fruit_id] = reason
        if len(self._marks) > MAX_TRACKS:
            del self._marks[next(iter(self._marks))]

    def scene(self, frame: Frame, observation: Observation, skipped: int = 0) -> Scene:
        coordinate_frame, pose = self._placement(frame)
        ids, seen, world_pose = self._track(frame, observation, pose)
        centers, diameters = seen["center"], seen["diameter"]
        pick_points = centers - observation.approaches * diameters[:, None] / 2
        at_robot = pick_points if self._mounting is None else moved(pose, pick_points)
        reasons = self._reasons(observation, ids, diameters, at_robot)
        grades = []
        if grader := self._grader:
            grades = grader.grades(frame.picture, observation.detections, ids.tolist())
            reasons = [old or grader.refusal(new) for old, new in zip(reasons, grades, strict=True)]
        order = _ordered(centers, diameters, reasons)

        detections = observation.detections
        rows: Iterable[Any] = zip(
            ids.tolist(),
            detections.labels,
            detections.scores.tolist(),
            detections.boxes.astype(float),
            observation.located.center_px,
            [reason is None for reason in reasons],
            reasons,
            moved(pose, centers),
            moved(pose, pick_points),
            diameters.tolist(),
            seen["sigma"].tolist(),
            observation.located.visible.tolist(),
            observation.approaches @ pose[:3, :3].T,
            [pose[:3, 1]] * len(ids),
            strict=True,
        )
        fruits = [
            Fruit(*(row if located else row[:_FIELDS_WITHOUT_DEPTH]))
            for row, located in zip(rows, (diameters > 0).tolist(), strict=True)
        ]
        for fruit, grade in zip(fruits, grades, strict=False):
            fruit.type, fruit.quality, fruit.ripeness = map(grade.get, GRADES)
        detections, age_s = detections[order], frame.age_s  # Last, so that no work ages it further.
        if age_s is not None and age_s > self._max_age_s:
            for fruit in fruits:
                fruit.pickable, fruit.reason = False, fruit.reason or STALE
        return Scene(
            observation.name,
            frame.time_s,
            coordinate_frame,
            [fruits[row] for row in order.tolist()],
            detections,
            pose,
            world_pose,
            age_s,
            None if age_s is None else frame.dropped + skipped,
        )

    def _placement(self, frame: Frame) -> tuple[CoordinateFrame, NDArray]:
        """The frame that results are given in, and the camera's pose in it."""
        if self._mounting is None:
            return ("camera", np.eye(4)) if frame.pose is None else ("world", frame.pose)
        if self._arm_pose is None:
            return "robot", self._mounting.copy()
        flange = rigid_transform(self._arm_pose(frame.time_s), "the result of arm_pose")
        return "robot", flange @ self._mounting

    def _track(
        self, frame: Frame, observation: Observation, pose: NDArray
    ) -> tuple[NDArray, NDArray, NDArray | None]:
        seen = _sightings(observation.located, observation.detections.boxes, frame.camera.color)
        if frame.time_s is None:
            return self._tracker.new_ids(len(seen)), seen, frame.pose
        if frame.pose is None:
            return self._tracker.update(seen, frame.time_s, pose, in_world=False)
        ids, seen, _ = self._tracker.update(seen, frame.time_s, frame.pose, in_world=True)
        return ids, seen, frame.pose

    def _reasons(
        self, observation: Observation, ids: NDArray, diameters: NDArray, pick_points: NDArray
    ) -> list[str | None]:
        reasons = np.full(len(ids), None)
        # Later verdicts overwrite earlier ones.
        reasons[observation.corridors == Corridor.UNSEEN.value] = UNSEEN
        reasons[observation.corridors == Corridor.BLOCKED.value] = BLOCKED
        reasons[diameters > (self._robot.gripper.opening_m or np.inf)] = TOO_WIDE
        if self._robot.reach:
            reasons[~self._robot.reach.covers(pick_points)] = OUT_OF_REACH
        reasons[np.isnan(diameters)] = REFUTED
        return [
            self._marks.get(fruit_id) or refusal or reason
            for fruit_id, refusal, reason in zip(
                ids.tolist(), observation.located.reason, reasons.tolist(), strict=True
            )
        ]


def _sightings(located: Located, found: NDArray, lens: Lens) -> NDArray:
    seen = np.empty(len(found), SIGHTING)
    seen["center"], seen["diameter"] = located.center_m, located.diameter_m
    seen["sigma"], seen["visible"] = located.sigma_m, located.visible
    rays = lens.rays(boxes.centers(found) - 0.5)
    lengths = np.linalg.norm(rays, axis=1)
    seen["ray"] = rays / lengths[:, None]
    # Off the axis, a pixel spans a smaller angle.
    seen["span"] = np.sqrt(boxes.areas(found).clip(1) / lengths**3) / lens.fx
    return seen


def _ordered(centers: NDArray, diameters: NDArray, reasons: list[str | None]) -> NDArray:
    """The pickable rows in picking order, and then the rest as they came."""
    free = np.array([reason is None for reason in reasons], bool)
    rows = np.flatnonzero(free)
    order = picking_order(centers[rows], diameters[rows])
    return np.concatenate([rows[order], np.flatnonzero(~free)])
