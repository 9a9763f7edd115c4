import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from picking.balls import write_coco, write_drive

from orchardeye import OrchardeyeError, Picker, open_source
from orchardeye.core import boxes
from orchardeye.core.images import Picture
from orchardeye.robot.scene_log import scene_log

CENTERS = np.array([(0.1, 0, 1.0), (-0.2, 0.1, 1.1)])


@pytest.fixture
def drive(tmp_path):
    return tmp_path / "drive", write_drive(tmp_path / "drive", CENTERS, [0, 0.06, 0.12])


def test_pick_echoes_given_boxes_and_writes_a_log_and_pictures(cli, drive, tmp_path):
    folder, found = drive
    coco, log = write_coco(tmp_path / "found.json", found), tmp_path / "scenes.jsonl"
    result = cli("pick", folder, "--detections", coco, "--out", log, "--draw", tmp_path / "drawn")
    scenes = [json.loads(line) for line in log.read_text().splitlines()]
    assert result.stdout == "" and "3 frames" in result.stderr
    assert [scene["frame"] for scene in scenes] == list(found)
    for scene in scenes:
        fruits = sorted(scene["fruits"], key=lambda fruit: fruit["id"])
        assert [fruit["box_xyxy"] for fruit in fruits] == found[scene["frame"]].boxes.tolist()
        assert np.array([fruit["center_m"] for fruit in fruits]) == pytest.approx(
            CENTERS, abs=0.004
        )
        assert Picture.of(tmp_path / "drawn" / f"{scene['frame']}.jpg").rgb[..., 2].max() > 200


@pytest.mark.parametrize(
    ("rename", "size", "cause"),
    [(str.upper, (480, 270), "not named like the frames"), (str, (960, 540), "image of 960x540")],
)
def test_detections_for_other_images_are_refused(drive, tmp_path, rename, size, cause):
    folder, found = drive
    renamed = {rename(name): each for name, each in found.items()}
    picker = Picker(detections=write_coco(tmp_path / "found.json", renamed, size=size))
    with open_source(folder) as frames, pytest.raises(OrchardeyeError, match=cause):
        list(picker.stream(frames))


def test_a_log_replaces_only_a_log_and_a_live_one_survives_an_interruption(tmp_path):
    path = tmp_path / "out.json"
    for live, line in (True, '{"frame": "kept"}'), (False, '{"frame": "lost"}'):
        with pytest.raises(KeyboardInterrupt), scene_log(path, live) as lines:
            lines.write(line)
            raise KeyboardInterrupt
        assert path.read_text() == '{"frame": "kept"}'
    path.write_text('{"color": 1}')
    with pytest.raises(OrchardeyeError, match="not a log"), scene_log(path, live=False):
        pass
    assert [file.read_text() for file in tmp_path.iterdir()] == ['{"color": 1}']


def test_the_labelled_apples_in_real_kinect_frames_are_located(cli, data):
    truth = json.loads(next((data / "kinect-apples-truth").glob("*.json")).read_text())
    lines = cli("pick", data / "kinect-apples", "--crop", "apple").stdout.splitlines()
    scenes = {scene["frame"]: scene["fruits"] for scene in map(json.loads, lines)}
    stems = {image["id"]: Path(image["file_name"]).stem for image in truth["images"]}
    located = []
    for apple in truth["annotations"]:
        if apple["fruit_id"].startswith("BALL"):  # Two reference balls are filed as apples.
            continue
        fruits = [fruit for fruit in scenes[stems[apple["image_id"]]] if fruit["center_m"]]
        found = np.array([fruit["box_xyxy"] for fruit in fruits])
        located.append(boxes.iou(boxes.from_xywh(np.array([apple["bbox"]])), found).max() > 0.4)
    assert np.mean(located) >= 0.9


def test_demo_measures_a_small_error(cli, tmp_path):
    printed = cli("demo", "--out", tmp_path).stdout
    fruit, located = map(int, re.search(r"Of (\d+) .* (\d+) located", printed).groups())
    assert located > 0.7 * fruit
    assert 0 < float(re.search(r"Centre error: median ([\d.]+) mm", printed)[1]) < 3
    assert Picture.of(tmp_path / "demo.png").size == (1920, 1080)


def test_the_example_never_offers_a_fruit_twice():
    script = Path(__file__).parents[2] / "examples" / "plan_picks.py"
    command = [sys.executable, script, "--frames", "2"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert len(set(re.findall(r"fruit (\d+)", printed))) == 2
