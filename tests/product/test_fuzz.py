"""Every reader, on damaged copies of a good file: it reads them, or raises `OrchardeyeError`.

FUZZ_ROUNDS sets how many copies each file gets.
"""

import base64
import json
import os
import random
import re
from contextlib import suppress
from importlib.resources import files as package_files

import pytest
from annotations.builders import coco, files, jpeg, labelme, voc
from sources.recordings import raw_calibration, write_folder, write_mkv

from orchardeye import OrchardeyeError, Picker, Robot, load_dataset, open_source
from orchardeye.annotations.checking import check_dataset
from orchardeye.annotations.predictions import read_detections
from orchardeye.annotations.saving import save_dataset
from orchardeye.classify.folders import load_image_set
from orchardeye.core.model_folder import read_description, shipped_models
from orchardeye.detect.description import Description
from orchardeye.detect.evaluation.comparison import compare
from orchardeye.detect.recipe import load_recipe
from orchardeye.robot.arm_poses import ArmLog
from orchardeye.robot.crops import load_crop

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 25))
CONFIGS = package_files("orchardeye.configs")
ODD_VALUES = [
    *("", "0", "-1", "0.5", "1e999", "1e-300", "1e30", "NaN", "9" * 25, "null", "true"),
    *('""', '"x"', '"\\u0000"', '"\\ud800"', "[]", "{}", "[[]]", "[1]", "[null]", "[" * 3000),
]
VALUE = re.compile(rb'\[[^\[\]]*\]|\{[^{}]*\}|"[^"]*"|[\w.+-]+')
POSES = "0,0,0,0,0,0,1"


def damaged(content, chance):
    start = chance.randrange(len(content))
    if content.isascii() and chance.random() < 0.8:
        start, stop = (VALUE.search(content, start) or VALUE.search(content)).span()
        return content[:start] + chance.choice(ODD_VALUES).encode() + content[stop:]
    start = chance.choice([start, start % 700])  # Headers hold most of the structure.
    before, after = content[:start], content[start:]
    return before + chance.choice(
        [b"", chance.randbytes(2) + after[2:], after[7:], after[:9] + after]
    )


def annotated(folder):
    dataset = load_dataset(folder)
    for sample in dataset.samples:
        sample.masks()
    check_dataset(folder)
    for format in ("coco", "voc", "yolo"):
        save_dataset(dataset, folder.with_name(f"{format}-{os.urandom(4).hex()}"), format)


def scored(folder):
    compare(load_dataset(folder / "truth.json"), {"given": folder / "found.json"}, masks=True)


def picked(source, detections=None, **options):
    with open_source(source) as frames:
        given = read_detections(detections) if detections else {}
        for scene in Picker(detections=given, **options).stream(frames):
            scene.to_json()


def recording(folder):
    write_folder(folder, depth_size=(64, 48))
    rows = f"frame,time_s,x,y,z,qx,qy,qz,qw\na,0.0,{POSES}\nb,0.1,{POSES}\n"
    return files(folder, {"frames.csv": rows, "found.json": FOUND})


def replayed(folder, **options):
    picked(folder, folder / "found.json", **options)


def holding(contents, base=lambda folder: folder):
    return lambda folder: files(base(folder), contents)


def shipped(folder):
    return files(folder, {"model.json": (shipped_models()["fruit"] / "model.json").read_text()})


def kinect_folder(folder):
    write_folder(folder, ("a",), (1280, 720), (320, 288))
    return files(
        folder,
        {"camera.json": raw_calibration(), "found.json": coco(images=("a.jpg",), size=(1280, 720))},
    )


def film(folder):
    write_mkv(folder / "a.mkv", ["cd"])


OUTLINES = (
    {"segmentation": [[8, 6, 24, 6, 24, 18]], "score": 0.9},
    {"segmentation": {"size": [48, 64], "counts": [400, 20, 2652]}, "score": 0.8},
    {"segmentation": {"size": [48, 64], "counts": "`<d0lb2"}, "score": 0.7},
)
FOUND = coco(*OUTLINES)
SHAPES = ("a", "polygon", [[8, 6], [12, 6], [8, 18]], 4), ("b", "circle", [[30, 20], [36, 28]])
YOLO = holding(
    {
        "data.yaml": "train: images\nval: images\nnc: 2\nnames: [apple, pear]\n",
        "images/a.jpg": ...,
        "labels/a.txt": "0 0.25 0.25 0.25 0.25\n1 0.1 0.1 0.5 0.1 0.5 0.5\n",
    }
)
CLASS_TABLE = "file,fruit,quality,split,group\na.jpg,apple,good,train,1\nb.jpg,lime,bad,val,2\n"
RESULTS = json.dumps(FOUND["annotations"])
READERS = {
    "voc": (holding({"a.jpg": ..., "a.xml": voc(("apple", 8, 6, 24, 18))}), "a.xml", annotated),
    "coco": (holding({"a.jpg": ..., "c.json": FOUND}), "c.json", annotated),
    "labelme": (
        holding(
            {
                "a.json": labelme(
                    *SHAPES, imageData=base64.b64encode(jpeg((2, 2))).decode(), size=(2, 2)
                )
            }
        ),
        "a.json",
        annotated,
    ),
    "yolo labels": (YOLO, "labels/a.txt", annotated),
    "yolo config": (YOLO, "data.yaml", annotated),
    "photo": (YOLO, "images/a.jpg", annotated),
    "predictions": (holding({"truth.json": FOUND, "found.json": FOUND}), "found.json", scored),
    "results": (holding({"truth.json": FOUND, "found.json": RESULTS}), "found.json", scored),
    "truth": (holding({"truth.json": FOUND, "found.json": RESULTS}), "truth.json", scored),
    "detections": (recording, "found.json", replayed),
    "camera": (recording, "camera.json", replayed),
    "frames": (recording, "frames.csv", replayed),
    "depth": (recording, "depth/a.png", replayed),
    "kinect calibration": (kinect_folder, "camera.json", replayed),
    "mkv": (film, "a.mkv", lambda folder: list(open_source(folder / "a.mkv"))),
    "robot": (
        holding({"r.yaml": (CONFIGS / "robot.yaml").read_text()}, recording),
        "r.yaml",
        lambda folder: replayed(folder, robot=Robot.load(folder / "r.yaml")),
    ),
    "crops": (
        holding(
            {"c.yaml": "crops:\n  fig: {diameter_m: [0.04, 0.1], height: [0.9, 1.3]}"}, recording
        ),
        "c.yaml",
        lambda folder: replayed(folder, crop=load_crop("fig", folder / "c.yaml")),
    ),
    "arm poses": (
        holding({"a.csv": f"time_s,x,y,z,qx,qy,qz,qw\n0,{POSES}\n0.2,{POSES}\n"}),
        "a.csv",
        lambda folder: ArmLog(folder / "a.csv")(0.1),
    ),
    "class table": (
        holding({"a.jpg": ..., "b.jpg": ..., "t.csv": CLASS_TABLE}),
        "t.csv",
        lambda folder: load_image_set(folder / "t.csv"),
    ),
    "recipe": (
        holding({"r.yaml": (CONFIGS / "recipes/fruit.yaml").read_text()}),
        "r.yaml",
        lambda folder: load_recipe(folder / "r.yaml"),
    ),
    "model": (shipped, "model.json", lambda folder: read_description(folder, Description)),
}


@pytest.mark.parametrize("kind", READERS)
def test_a_damaged_file_is_read_or_refused(kind, tmp_path):
    build, name, read = READERS[kind]
    (folder := tmp_path / "in").mkdir()
    build(folder)
    read(folder)
    good, chance, crashes = (folder / name).read_bytes(), random.Random(0), {}
    for _ in range(ROUNDS):
        (folder / name).write_bytes(content := damaged(good, chance))
        try:
            with suppress(OrchardeyeError):
                read(folder)
        except Exception as error:
            crashes[repr(error)[:100]] = content[:900]
    assert not crashes
