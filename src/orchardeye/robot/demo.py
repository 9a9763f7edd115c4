"""The real detector and fusion on a simulated canopy, measured against its truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes
from orchardeye.core.images import write_image
from orchardeye.core.progress import Progress, silent
from orchardeye.core.writing import write_text
from orchardeye.robot.overlay import draw_scene
from orchardeye.robot.pairing import cheapest_pairs
from orchardeye.robot.picker import Picker
from orchardeye.robot.scene import Scene
from orchardeye.robot.sim.canopy import Canopy
from orchardeye.robot.sim.render import Truth, render

MIN_VISIBLE = 0.4
_MIN_IOU = 0.4


@dataclass(frozen=True)
class DemoResult:
    """About the fruit that are at least `MIN_VISIBLE` visible."""

    fruit: int
    found: int
    pickable: int
    center_errors_m: NDArray
    """One for each fruit that was located."""
    diameter_errors_m: NDArray
    picture: Path


def run_demo(out: Path, progress: Progress = silent) -> DemoResult:
    """Writes `demo.png` and `demo.json` into the folder `out`."""
    task = "Rendering a canopy and finding its fruit"
    progress(task, 0, 3)
    frame, truth = render(Canopy())
    progress(task, 1, 3)
    scene = Picker(crop="apple").locate(frame)
    progress(task, 2, 3)
    write_image(out / "demo.png", draw_scene(frame, scene))
    write_text(out / "demo.json", scene.to_json() + "\n")
    progress(task, 3, 3)
    return _measured(scene, truth[truth.visible >= MIN_VISIBLE], out / "demo.png")


def _measured(scene: Scene, truth: Truth, picture: Path) -> DemoResult:
    # Paired by box, so that a wrong position counts as an error and not as a miss.
    overlaps = boxes.iou(scene.detections.boxes, truth.boxes)
    rows, true_rows = cheapest_pairs(np.where(overlaps > _MIN_IOU, -overlaps, np.inf))
    found = [scene.fruits[row] for row in rows]
    located = [fruit for fruit in found if fruit.located]
    true = truth[np.array(true_rows, int)[[fruit.located for fruit in found]]]
    centers = np.array([fruit.center_m for fruit in located]).reshape(-1, 3)
    return DemoResult(
        fruit=len(truth),
        found=len(found),
        pickable=sum(fruit.pickable for fruit in found),
        center_errors_m=np.linalg.norm(centers - true.center_m, axis=1),
        diameter_errors_m=np.abs(
            np.array([fruit.diameter_m for fruit in located]) - true.diameter_m
        ),
        picture=picture,
    )
