"""Someone who follows the docs: the files that they bring, and how they run each example."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
from annotations.builders import coco, files
from classify.swatches import write_set
from picking.balls import photograph
from picking.test_calibration import write_session
from product.commands import exit_status
from sources.recordings import flat, jpeg, raw_calibration, write_mkv
from sources.standin import pyk4a
from toy import disc_set

from orchardeye import Recorder
from orchardeye.core.model_folder import shipped_models
from orchardeye.robot.handeye.board import Board

ROOT = Path(__file__).resolve().parents[2]
BALLS = [(-0.15, 0, 0.7), (0.1, 0.05, 0.8)]
CHANGED = {
    r"--minutes \S+": r"\g<0> --epochs 1",
    r"--epochs \S+": "--epochs 1",
    r"--(count|folds) \S+": r"--\1 2",
    r"minutes=\d+": r"\g<0>, epochs=1",
    r"0\.0\.0\.0:8750": "127.0.0.1:0",
    # The default classifier would download its pretrained weights.
    r"classify (train|folds)": r"\g<0> --model two-conv",
    r"train_classifier\([^)]*": r"\g<0>, model='two-conv'",
}


def discs(format="coco", count=6):
    return disc_set(Path(".toy"), count, format=format)


def labels(path):
    discs("voc").rename(path)
    for file in list(path.glob("*/*")):
        file.rename(file.with_stem(f"tree{file.stem}"))


def photos(path):
    shutil.copytree(discs(count=1) / "images", path)
    shutil.copy(path / "0.png", path / "a.jpg")


def truth(path):
    shutil.copy(discs() / "annotations/instances.json", path)


def results(path):
    found = {"image_id": 1, "category_id": 1, "bbox": [20, 20, 30, 30], "score": 0.9}
    files(Path(), {str(path): [found]})


def predictions(path):
    found = coco({"score": 0.9}, images=["tree0.png"], categories={1: "orange"}, size=(128, 128))
    files(Path(), {str(path): found})


def recording(path):
    Recorder(path).record(photograph(BALLS, time_s=n / 30)[0] for n in range(2))


def session(path):
    Board(35).save(path / "board.png")
    write_session(path, "wrist", path / "board.png")


def robot(path):
    shutil.copy(ROOT / "configs/robot.yaml", path)


# What the examples take for granted. Each is made just before the first example that reads it.
BROUGHT = {
    r"my-fruit": lambda path: write_set(path, (("train", 4), ("val", 1))),
    r"my-\w+|orchard": labels,
    r"photo\.jpg": lambda path: path.write_bytes(jpeg((64, 64))),
    r"photos": photos,
    r"\w+-photos": lambda path: write_set(path, (("train", 1),)),
    r"truth\.json": truth,
    r"results\.json": results,
    r"theirs\.json": predictions,
    r"runs/\w+": lambda path: shutil.copytree(shipped_models()["fruit"], path),
    r"row-?\d": recording,
    r"row-?\d\.mkv": lambda path: write_mkv(path, ["cd"]),
    r"session": session,
    r"arm\.csv": lambda path: shutil.copy("session/arm.csv", path),
    r"robot\.yaml": robot,
    r"wrist\.yaml": lambda path: path.write_text(
        (ROOT / "configs/robot.yaml").read_text().replace("kind: fixed", "kind: wrist")
    ),
    r"camera\.json": lambda path: photograph(BALLS)[0].camera.save(path),
}


def bring(example):
    inputs = re.sub(r"(--out|--draw|--report|record \S+) \S+", "", example)
    for name in re.findall(r"[\w./-]+", inputs):
        for pattern, make in BROUGHT.items():
            if (found := re.match(rf"({pattern})(?=/|$)", name)) and not Path(found[0]).exists():
                make(Path(found[0]))
                shutil.rmtree(".toy", ignore_errors=True)


def given_names():
    """The variables that Python examples leave to the reader."""
    frame, detections = photograph(BALLS)
    return {
        "arm": Mock(flange_pose_at=lambda time_s: np.eye(4)),
        "frame": frame,
        "detections": detections,
        "rgb_or_jpeg_bytes": frame.color,
        "uint16_array": frame.depth,
    }


def run_command(line):
    words = shlex.split(line, comments=True)
    if words[0] == "python":
        subprocess.run([sys.executable, ROOT / words[1], "--help"], check=True)
        return
    assert words[0] == "orchardeye", "neither a command to run, nor listed as one to skip"
    assert exit_status(words) == 0


def follow(examples, folder):
    """Run a page's `(language, text)` examples in order, with cameras that end after a moment."""
    from orchardeye.robot.sim.source import SimSource
    from orchardeye.robot.sources.live import LiveSource
    from orchardeye.robot.view import server

    def briefly(source, frames):
        endless = source.__iter__
        return patch.object(source, "__iter__", lambda self: islice(endless(self), frames))

    os.chdir(folder)
    sys.modules["pyk4a"] = pyk4a
    images = [(jpeg((1280, 720)), flat((320, 288), 900))]
    pyk4a.UNITS[:] = [pyk4a.Unit(raw_calibration(), images, serial) for serial in ("11", "12")]
    names, any_port = given_names(), patch.object(server, "DEFAULT_ADDRESS", "127.0.0.1:0")
    with briefly(SimSource, 1), briefly(LiveSource, 2), any_port:
        for language, text in examples:
            bring(text)
            for written, quicker in CHANGED.items():
                text = re.sub(written, quicker, text)
            try:
                run_command(text) if language == "sh" else exec(text, names)
            except Exception as error:
                error.add_note(f"In the example:\n{text}")
                raise
