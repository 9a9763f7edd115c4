"""Writes simulated night scenes with infrared as a data set, for `recipes.py` to compare on."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.saving import save_dataset
from orchardeye.core.images import write_image
from orchardeye.robot.sim.canopy import Canopy
from orchardeye.robot.sim.render import render
from orchardeye.robot.sim.sensor import Sensor, kinect

TRAINING, VALIDATION = 60, 20
MIN_VISIBLE = 0.15


def underexposed(rgb: NDArray, seed: int) -> NDArray:
    """With a twentieth of the light: the camera's gain raises the picture and its noise alike."""
    noise = np.random.default_rng(seed).normal(0, 4, rgb.shape)
    return ((rgb / 20 + noise) * 10).clip(0, 255).astype(np.uint8)


def scene(seed: int, folder: Path, dim: bool) -> Sample:
    sensor = Sensor(camera=kinect(width=800), registered=True, night=True)
    frame, truth = render(Canopy(seed=seed), sensor, seed=seed)
    path, ir_path = folder / f"{seed}.jpg", folder / "ir" / f"{seed}.png"
    write_image(path, underexposed(frame.picture.rgb, seed) if dim else frame.picture.rgb)
    write_image(ir_path, frame.ir)
    fruit = truth[truth.visible >= MIN_VISIBLE].detections()
    split = "train" if seed < TRAINING else "val"
    return Sample(
        path, frame.picture.size, fruit.boxes, fruit.classes, split=split, ir_path=ir_path
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--dim", action="store_true", help="without the robot's bright lamp")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        samples = [scene(seed, Path(scratch), options.dim) for seed in range(TRAINING + VALIDATION)]
        save_dataset(Dataset(("fruit",), samples), options.out, "yolo")
