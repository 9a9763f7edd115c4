"""Lasting ids and survey counts along a simulated row, with true boxes and with the detector.

The true count is of the fruit that are at least 25% visible, inside the depth camera's view, in
some frame. A fruit keeps its id if it has the same one, and no other fruit's, whenever located.
The two ways to tell which fruit that is differ where one box holds two fruit.
"""

import argparse
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from orchardeye import Picker, Recorder, open_source
from orchardeye.annotations.predictions import write_detections
from orchardeye.core import boxes
from orchardeye.robot.crops import load_crop
from orchardeye.robot.pairing import cheapest_pairs
from orchardeye.robot.sim.canopy import Canopy
from orchardeye.robot.sim.render import render
from orchardeye.robot.sim.sensor import Sensor, kinect
from orchardeye.robot.survey.recording import Settings, survey_recording
from orchardeye.robot.vectors import moved

SPEED_M_S = 0.3
MIN_VISIBLE = 0.25


def drive(canopy, folder: Path, step_m: float, frames: int, posed: bool):
    """Record a drive over rough ground. Returns each frame's truth."""
    sensor, truths = Sensor(kinect(960)), []

    def captures():
        for index in range(frames):
            x, pose = (index - frames / 2) * step_m, np.eye(4)
            pose[:3, :3] = Rotation.from_rotvec(
                np.sin(x * np.array([31, 17, 23])), True
            ).as_matrix()
            pose[:2, 3] = x, 0.01 * np.sin(40 * x)
            frame, truth = render(canopy, sensor, pose, index * step_m / SPEED_M_S, seed=index)
            in_depth = truth.center_m @ np.linalg.inv(sensor.camera.depth_to_color)[:3, :3].T
            pixels = sensor.camera.depth.project(in_depth - sensor.camera.depth_to_color[:3, 3])
            in_view = ((pixels > 0) & (pixels < sensor.camera.depth.size)).all(axis=1)
            truths.append((replace(truth, owner=None), in_view))
            yield replace(frame, ir=None, pose=pose if posed else None)

    Recorder(folder).record(captures())
    return truths


def kept_shares(scenes, truths) -> list[float]:
    """When a located fruit is taken for the true one at its place, and for the one in its box."""
    by_place, by_box = set(), set()
    for scene, (truth, _) in zip(scenes, truths, strict=True):
        rows = [row for row, fruit in enumerate(scene.fruits) if fruit.located]
        centers = np.reshape([scene.fruits[row].center_m for row in rows], (-1, 3))
        apart = cdist(centers, moved(scene.camera_pose, truth.center_m))
        overlaps = boxes.iou(scene.detections.boxes[rows], truth.boxes)
        for links, costs in (
            (by_place, np.where(apart < truth.diameter_m / 2, apart, np.inf)),
            (by_box, np.where(overlaps > 0.5, -overlaps, np.inf)),
        ):
            for row, true_row in zip(*cheapest_pairs(costs), strict=True):
                links.add((truth.ids[true_row], scene.fruits[rows[row]].id))
    return [one_to_one(by_place), one_to_one(by_box)]


def one_to_one(links: set[tuple[int, int]]) -> float:
    fruit, ids = map(Counter, zip(*links, strict=True))
    return sum(fruit[own] == ids[given] == 1 for own, given in links) / len(fruit)


def measure(folder: Path, truths) -> None:
    coco, shown = folder.with_suffix(".json"), [t[t.visible >= MIN_VISIBLE] for t, _ in truths]
    found = [(Path(f"{n:06d}.jpg"), (960, 540), t.detections()) for n, t in enumerate(shown)]
    write_detections(coco, found)
    countable = {id for t, in_view in truths for id in t.ids[in_view & (t.visible >= MIN_VISIBLE)]}
    for name, given in ("true boxes", coco), ("detector", None):
        with open_source(folder) as frames:
            kept = kept_shares(Picker("apple", detections=given).stream(frames), truths)
        start = time.perf_counter()
        count = len(survey_recording(str(folder), Settings(load_crop("apple"), None, given)).fruits)
        print(
            f"  {name}: {kept[0]:.1%} keep their id by place, {kept[1]:.1%} by box; "
            f"counted {count} of {len(countable)} "
            f"({count / len(countable) - 1:+.1%}) in {time.perf_counter() - start:.1f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100)
    canopy = Canopy(parser.parse_args().seed, length_m=7)
    with tempfile.TemporaryDirectory() as scratch:
        for title, step_m, frames, posed in (
            ("With poses, 60 mm steps", 0.06, 60, True),
            ("Without poses, 30 frames a second at 0.3 m/s", 0.01, 150, False),
        ):
            print(title)
            folder = Path(scratch) / f"{frames}"
            measure(folder, drive(canopy, folder, step_m, frames, posed))


if __name__ == "__main__":
    main()
