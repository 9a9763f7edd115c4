"""Lasting ids and survey counts along a simulated row, with true boxes and with the detector.

The true count is of the fruit that are at least 25% visible, inside the depth camera's view, in
some frame. A fruit keeps its id if it has the same one, and no other fruit's, whenever located.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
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


def kept_share(scenes, truths) -> float:
    ids, owners = defaultdict(set), defaultdict(set)
    for scene, (truth, _) in zip(scenes, truths, strict=True):
        overlaps = boxes.iou(scene.detections.boxes, truth.boxes)
        pairs = cheapest_pairs(np.where(overlaps > 0.5, -overlaps, np.inf))
        for row, true_row in zip(*pairs, strict=True):
            if scene.fruits[row].located:
                ids[truth.ids[true_row]].add(scene.fruits[row].id)
                owners[scene.fruits[row].id].add(truth.ids[true_row])
    return np.mean([len(own) == len(owners[min(own)]) == 1 for own in ids.values()])


def measure(folder: Path, truths) -> None:
    coco, shown = folder.with_suffix(".json"), [t[t.visible >= MIN_VISIBLE] for t, _ in truths]
    found = [(Path(f"{n:06d}.jpg"), (960, 540), t.detections()) for n, t in enumerate(shown)]
    write_detections(coco, found)
    countable = {id for t, in_view in truths for id in t.ids[in_view & (t.visible >= MIN_VISIBLE)]}
    for name, given in ("true boxes", coco), ("detector", None):
        with open_source(folder) as frames:
            kept = kept_share(Picker("apple", detections=given).stream(frames), truths)
        start = time.perf_counter()
        count = len(survey_recording(str(folder), Settings(load_crop("apple"), None, given)).fruits)
        print(
            f"  {name}: {kept:.1%} keep their id; counted {count} of {len(countable)} "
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
