import json
import time
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from picking.balls import Plate, number_of, photograph, shifted

from orchardeye import Detections, OrchardeyeError, Picker
from orchardeye.robot.arm import Gripper, Mounting, Reach, Robot
from orchardeye.robot.arm_poses import ArmLog

CENTER = (0.1, -0.05, 1.0)
# Looks along the base's x axis, with the base's z up.
FORWARD = {"position_m": (0.1, 0, 0.5), "quaternion_xyzw": (-0.5, 0.5, -0.5, 0.5)}


def test_json_has_the_documented_fields_and_nulls_for_a_fruit_without_depth():
    frame, found = photograph([CENTER, (-0.3, 0, 1)], name="a", time_s=0.4)
    frame.depth[:, :200] = 0
    scene = json.loads(Picker("orange").locate(frame, found).to_json())
    good, bad = scene.pop("fruits")
    assert scene == {"frame": "a", "time_s": 0.4, "coordinate_frame": "camera"}
    spatial = {"center_m", "pick_point_m", "diameter_m", "sigma_m", "visible", "approach"}
    others = {"id", "label", "score", "box_xyxy", "center_px", "pickable", "reason"}
    assert good.keys() == bad.keys() == spatial | others
    assert (good["label"], good["box_xyxy"]) == ("orange", found.boxes[0].tolist())
    assert good["center_m"] == pytest.approx(CENTER, abs=0.002)
    assert {name for name in bad if bad[name] is None} == spatial
    assert bad["pickable"] is False and "depth" in bad["reason"]


@pytest.mark.parametrize("time_s", [None, 0])
def test_nothing_in_view_and_impossible_boxes(time_s):
    frame, nothing = photograph([], time_s=time_s)
    assert Picker().locate(frame, nothing).fruits == []
    boxes = np.array([[5, 5, 5, 5], [-90, -90, -10, -10], [0, 0, 480, 270], [470, 9, 9e4, 60.0]])
    found = Detections(boxes, np.ones(4), np.zeros(4, int), ("fruit",))
    picker = Picker("apple")
    for _ in range(2):
        fruits = json.loads(picker.locate(frame, found).to_json())["fruits"]
        assert [fruit["center_m"] for fruit in fruits] == [None] * 4


def test_poses_give_world_coordinates():
    scene = Picker("apple").locate(*photograph([CENTER], pose=shifted(10, 20, 30)))
    assert scene.coordinate_frame == "world"
    assert scene.fruits[0].center_m == pytest.approx((10.1, 19.95, 31), abs=0.002)


@pytest.mark.parametrize("pose", [None, shifted(10, 20, 30)])
def test_a_fixed_mounting_gives_targets_and_poses_in_the_base(pose):
    picker = Picker("apple", robot=Robot(mounting=Mounting(kind="fixed", **FORWARD)))
    scene = picker.locate(*photograph([CENTER], pose=pose, time_s=0))
    [fruit] = scene.fruits
    assert scene.coordinate_frame == "robot"
    assert fruit.center_m == pytest.approx((1.1, -0.1, 0.55), abs=0.002)
    grasp = fruit.pose(standoff_m=0.1)
    assert grasp[:3, :3].T @ grasp[:3, :3] == pytest.approx(np.eye(3))
    assert np.linalg.det(grasp) == pytest.approx(1)
    assert grasp[:3, 2] == pytest.approx(fruit.approach) and grasp[2, 1] < -0.99
    assert grasp @ (0, 0, 0.14, 1) == pytest.approx((1.1, -0.1, 0.55, 1), abs=0.003)


def test_a_wrist_camera_uses_the_arms_pose_at_the_capture(tmp_path):
    log = tmp_path / "arm.csv"
    log.write_text(
        "time_s,x,y,z,qx,qy,qz,qw\n7,0,0,0,0,0,0,1\n7.2,0,0,0.4,0,0,1,0\n9,0,0,0,0,0,0,1\n"
    )
    robot = Robot(mounting=Mounting(kind="wrist", **FORWARD))
    picker = Picker("apple", robot=robot, arm_pose=ArmLog(log))
    # Halfway, the flange has risen 0.2 m and turned a quarter.
    [fruit] = picker.locate(*photograph([CENTER], time_s=7.1)).fruits
    assert fruit.center_m == pytest.approx((0.1, 1.1, 0.75), abs=0.002)
    for unknown in (6, 8, 10):
        with pytest.raises(OrchardeyeError, match=r"arm\.csv: has no poses"):
            picker.locate(*photograph([CENTER], time_s=unknown))
    with pytest.raises(OrchardeyeError, match="arm_pose"):
        Picker(robot=robot)


def test_reach_and_opening():
    shot = photograph([(0, 0, 0.8), (0.3, 0, 1.2)])
    robot = Robot(mounting=Mounting(kind="fixed", **FORWARD), reach=Reach(max_m=1.2))
    reasons = {number_of(f): f.reason for f in Picker(robot=robot).locate(*shot).fruits}
    assert reasons == {0: None, 1: "out of reach"}
    narrow = Picker(robot=Robot(gripper=Gripper(opening_m=0.07))).locate(*shot)
    assert all("opening" in fruit.reason for fruit in narrow.fruits)


def test_an_old_live_frame_gives_no_target():
    frame, found = photograph([CENTER], time_s=0, captured_at=time.monotonic() - 60, dropped=3)
    scene = Picker().locate(frame, found)
    assert "too old" in scene.fruits[0].reason and not scene.pickable
    assert scene.to_dict()["dropped"] == 3 and scene.to_dict()["age_s"] > 60
    assert Picker(max_age_s=600).locate(frame, found).pickable


def test_stills_share_nothing():
    picker = Picker("apple")
    first, second = (picker.locate(*photograph([(x, 0, 1)])).fruits[0] for x in (0, 0.004))
    [alone] = Picker("apple").locate(*photograph([(0.004, 0, 1)])).fruits
    assert first.id != second.id
    assert second.to_dict() | {"id": 0} == alone.to_dict() | {"id": 0}


def test_a_mark_acts_on_the_very_next_scene_of_a_stream():
    frame, found = photograph([CENTER, (-0.3, 0, 1), (0.4, 0, 1)])
    frames = [replace(frame, time_s=index / 30, name="same") for index in range(5)]
    picker, offered = Picker(detections={"same": found}), []
    for index, scene in enumerate(picker.stream(frames)):
        offered.append(len(scene.pickable))
        if index < 3:
            (picker.mark_failed if index else picker.mark_picked)(scene.fruits[0].id)
        elif index == 3:
            assert sorted(fruit.reason for fruit in scene.fruits)[-1] == "marked as picked"
            picker.unmark(scene.fruits[0].id)
    assert offered == [3, 2, 1, 0, 1]
    with pytest.raises(OrchardeyeError, match="no fruit has the id 99"):
        picker.mark_picked(99)


def test_a_fruit_keeps_its_id_while_hidden():
    centers, picker, ids = [CENTER, (-0.3, 0, 1)], Picker("apple"), []
    for index in range(8):
        leaves = [Plate(0, -0.2, 0.2, 0.1, 0.8)] if 2 <= index < 6 else []
        scene = picker.locate(*photograph(centers, leaves, time_s=index))
        ids.append({number_of(fruit): fruit.id for fruit in scene.fruits})
    assert ids[3].keys() == {1} and ids[0] == ids[-1]


def test_the_example_robot_loads_and_survives_saving(tmp_path):
    robot = Robot.load(files("orchardeye.configs") / "robot.yaml")
    robot.save(tmp_path / "copy.yaml")
    assert Robot.load(tmp_path / "copy.yaml") == robot
    assert robot.mounting.matrix[:3, 2] == pytest.approx((1, 0, 0))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("griper: {}", "griper"),
        ("gripper: {clearance_m: 20}", "clearance_m"),
        ("gripper: {opening_m: .nan}", "opening_m"),
        ("reach: {min_m: 2, max_m: 1}", "less than"),
        ("mounting: {kind: fixed, position_m: [0, 0, 0], quaternion_xyzw: [0, 0, 0, 0]}", "length"),
        ("mounting: {kind: Wrist, position_m: [0, 0, 80], quaternion_xyzw: [0, 0, 0, 1]}", "posit"),
        ("version: 2", "version"),
    ],
)
def test_a_wrong_robot_file_is_named(tmp_path, text, cause):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(OrchardeyeError, match=f"robot.yaml: .*{cause}"):
        Picker(robot=tmp_path / "robot.yaml")
