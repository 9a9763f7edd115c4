"""Writes simulated night scenes with infrared as a data set, for `recipes.py` to compare on."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.saving import save_dataset
from orchardeye.core.images import write_image
from orchardeye.robot.sim.canopy import Canopy
from orchardeye.robot.sim.render import render
from orchardeye.robot.sim.sensor import Sensor, kinect

TRAINING, VALIDATION = 60, 20
MIN_VISIBLE = 0.15


def scene(seed: int, folder: Path) -> Sample:
    sensor = Sensor(camera=kinect(width=800), registered=True, night=True)
    frame, truth = render(Canopy(seed=seed), sensor, seed=seed)
    path, ir_path = folder / f"{seed}.jpg", folder / "ir" / f"{seed}.png"
    write_image(path, frame.picture.rgb)
    write_image(ir_path, frame.ir)
    fruit = truth[truth.visible >= MIN_VISIBLE].detections()
    split = "train" if seed < TRAINING else "val"
    return Sample(
        path, frame.picture.size, fruit.boxes, fruit.classes, split=split, ir_path=ir_path
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    with TemporaryDirectory() as scratch:
        samples = [scene(seed, Path(scratch)) for seed in range(TRAINING + VALIDATION)]
        save_dataset(Dataset(("fruit",), samples), out, "yolo")
