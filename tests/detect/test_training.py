import json
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from toy import disc_set

from orchardeye import OrchardeyeError, load_dataset, load_detector, train
from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.detect.description import Request
from orchardeye.detect.planning import describe
from orchardeye.detect.recipe import load_recipe
from orchardeye.detect.tiling import Tiled
from orchardeye.training import loop
from orchardeye.training.weights import read_weights

SMALL = load_recipe("yolo").model_copy(update={"crop": 96, "batch": 2})


@pytest.fixture
def discs(tmp_path):
    return disc_set(tmp_path, names=("orange", "plum"), format="voc")


def same_weights(first, second):
    ours, theirs = (read_weights(folder / "last.safetensors") for folder in (first, second))
    return all(torch.equal(ours[name], theirs[name]) for name in ours)


def test_a_resumed_run_ends_where_an_unbroken_one_does(discs, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)

    def kill(task, done, total):
        if task == "Training" and done > 0.7:
            raise KeyboardInterrupt

    train(discs, tmp_path / "whole", SMALL, epochs=2)
    with pytest.raises(KeyboardInterrupt):
        train(discs, tmp_path / "broken", SMALL, epochs=2, progress=kill)
    assert load_detector(tmp_path / "broken").names == ("orange", "plum")
    with pytest.raises(OrchardeyeError, match="--resume"):
        train(discs, tmp_path / "broken", SMALL)
    train(discs, tmp_path / "broken", resume=True)
    assert same_weights(tmp_path / "whole", tmp_path / "broken")
    train(discs, tmp_path / "other", SMALL, epochs=2, seed=1)
    assert not same_weights(tmp_path / "whole", tmp_path / "other")


def test_two_processes_learn_from_each_others_batches(discs, tmp_path):
    train(discs, tmp_path / "one", SMALL, epochs=1)
    train(discs, tmp_path / "two", SMALL, epochs=1, processes=2)
    assert not same_weights(tmp_path / "one", tmp_path / "two")
    assert {file.name for file in (tmp_path / "two").iterdir()} == {
        "model.json", "weights.safetensors", "last.safetensors", "curves.png"
    }  # fmt: skip


WATCHED = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        print("connects", arguments)
        raise OSError
sys.addaudithook(watch)
from orchardeye.cli.main import main
main()
"""


def test_the_commands_leave_the_set_alone_and_reach_no_host(discs, tmp_path):
    def run(*arguments):
        # A bare environment: under pytest or CI some libraries switch their telemetry off.
        command = [sys.executable, "-c", WATCHED, *map(str, arguments)]
        result = subprocess.run(
            command, env={"HOME": str(tmp_path / "home")}, capture_output=True, text=True
        )
        assert result.returncode == 0 and "connects" not in result.stdout, result
        return result.stdout

    def state():
        return {file: file.stat().st_mtime_ns for file in discs.rglob("*")}

    before = state()
    run("train", discs, "--out", tmp_path / "model", "--minutes", 0.2, "--epochs", 3)
    assert run("export", tmp_path / "model", "--out", tmp_path / "int8").count("AP50") == 2
    assert state() == before
    assert not list((tmp_path / "home").rglob("Ultralytics"))


def test_a_passed_deadline_still_leaves_a_model(discs, tmp_path, monkeypatch):
    clock = iter(range(int(time.time()), 2**40, 5))
    monkeypatch.setattr(loop, "time", type("Clock", (), {"time": lambda: next(clock)}))
    steps = []
    train(
        discs,
        tmp_path / "model",
        SMALL,
        minutes=1,
        tile=True,
        progress=lambda *report: steps.append(report),
    )
    assert 1 <= sum(task == "Training" for task, *_ in steps) <= 4
    assert isinstance(load_detector(tmp_path / "model"), Tiled)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "yolo-fast"}, "no such recipe"),
        ({"model": "yolo99n"}, "no such network"),
        ({"model": "mask-rcnn"}, "no outlines"),
        ({"model": "ssd", "start": "fruit"}, "cannot start"),
        ({"start": "nowhere"}, "no such model"),
    ],
)
def test_mistakes_leave_no_folder(discs, tmp_path, options, message):
    with pytest.raises(OrchardeyeError, match=message):
        train(discs, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_an_occupied_folder_an_empty_set_and_a_damaged_image_are_refused(discs, tmp_path):
    with pytest.raises(OrchardeyeError, match="not empty"):
        train(discs, discs, resume=True)
    path = load_dataset(discs).samples[0].path
    with pytest.raises(OrchardeyeError, match="no labelled objects"):
        train(Dataset(("a",), [Sample(path, (128, 128))]), tmp_path / "model")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(OrchardeyeError, match=path.name):
        train(discs, tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_misspelt_recipe_key_is_named(tmp_path):
    (tmp_path / "mine.yaml").write_text("family: ssd\nbackbone: resnet18\nepoch: 3\n")
    with pytest.raises(OrchardeyeError, match=r"mine\.yaml: epoch"):
        load_recipe(tmp_path / "mine.yaml")


@pytest.mark.parametrize(("side", "factor"), [(30, 1.0), (100, 0.5), (640, 0.125)])
def test_input_size_anchors_and_caps_follow_the_set(side, factor, tmp_path):
    fruit = np.tile([0.0, 0, side, side], (400, 1))
    dataset = Dataset(("a",), [Sample(tmp_path, (1920, 1080), fruit, np.zeros(400, int))])
    about = describe(dataset, load_recipe("ssd"), False, Request())
    assert about.scaling.factor((1920, 1080)) == pytest.approx(factor, rel=0.1)
    assert about.priors.sides[0] < side * factor < about.priors.sides[1]
    assert about.priors.max_detections > 400


def test_a_newer_model_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(OrchardeyeError, match="format version 2"):
        load_detector(tmp_path)
