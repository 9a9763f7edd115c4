from dataclasses import replace

import numpy as np
import pytest
from classify.swatches import TINY
from picking.balls import Plate, photograph

from orchardeye import OrchardeyeError, Picker, Robot
from orchardeye.classify.attributes import attributes_of
from orchardeye.classify.classifier import Classifier
from orchardeye.classify.description import Description
from orchardeye.classify.ripeness import Hues, skin_hues
from orchardeye.robot.crops import load_crop

RED, TURNING, GREEN = (210, 40, 40), (225, 160, 50), (120, 170, 70)
BOX, ALL = np.array([[10, 10, 50, 50.0]]), np.full((1, 32, 32), 255, np.uint8)


def plain(color):
    return np.full((60, 60, 3), color, np.uint8)


def three_tomatoes():
    frame, found = photograph([(-0.25, 0, 1), (0, 0, 1), (0.25, 0, 1)], time_s=0)
    color = frame.picture.rgb.copy()
    for third, skin in zip(np.split(color, 3, axis=1), (RED, TURNING, GREEN), strict=True):
        third[third[..., 0] > 200] = skin
    return replace(frame, color=color), found


def grader(logits_of, calls):
    def run(pixels):
        calls.append(pixels)
        return np.array([[*logits_of(pixels[0, 16, 16]), 0]])

    names = ("fresh_fig", "rotten_plum")
    about = Description(names=names, attributes=attributes_of(names), recipe=TINY, side=32)
    return Classifier(about, run)


def left_to_right(scene):
    return sorted(scene.fruits, key=lambda fruit: fruit.box_xyxy[0])


@pytest.mark.parametrize(
    ("color", "hue"), [((255, 0, 0), 40.0), ((255, 255, 0), 102.9), ((0, 0, 255), -53.7)]
)
def test_hues_are_cielab_s(color, hue):
    assert skin_hues(plain(color), BOX, ALL) == pytest.approx([hue], abs=0.2)


def test_only_coloured_skin_within_the_mask_counts():
    tomato, image, mask = load_crop("tomato").ripeness, plain(GREEN), ALL.copy()
    image[:, :25], mask[..., 12:] = RED, 0
    image[25:30] = 255
    assert tomato.verdict(skin_hues(image, BOX, mask)[0]) == "ripe"
    for rgb, outline in (
        (plain((90, 85, 85)), ALL),
        (image, 0 * ALL),
        (plain((170, 60, 160)), ALL),
    ):
        assert tomato.verdict(skin_hues(rgb, BOX, outline)[0]) == "unsure"
    with pytest.raises(ValueError, match="overlap"):
        Hues(ripe=(20, 100), unripe=(90, 150))


@pytest.mark.parametrize(
    ("setting", "reasons"),
    [
        ("Ripe", [None, "its ripeness is unsure", "its ripeness is unripe"]),
        ("[ripe, unsure]", [None, None, "its ripeness is unripe"]),
    ],
)
def test_the_robot_leaves_what_its_settings_exclude(tmp_path, setting, reasons):
    (tmp_path / "robot.yaml").write_text(f"pick_only:\n  ripeness: {setting}\n")
    scene = Picker("tomato", robot=tmp_path / "robot.yaml").locate(*three_tomatoes())
    fruits = left_to_right(scene)
    assert [fruit.to_dict()["ripeness"] for fruit in fruits] == ["ripe", "unsure", "unripe"]
    assert [fruit.reason for fruit in fruits] == reasons
    assert scene.fruits[: reasons.count(None)] == scene.pickable


def test_a_track_is_judged_once():
    calls, (frame, found) = [], three_tomatoes()
    model = grader(lambda rgb: (9, 0) if rgb[0] > 200 else (0, 9), calls)
    robot = Robot(pick_only={"quality": "fresh"})
    picker = Picker("tomato", robot=robot, fruit_type=model, quality=model)
    for time_s in (0, 0.1, 0.2):
        fruits = left_to_right(picker.locate(replace(frame, time_s=time_s), found))
        assert [(f.type, f.quality, f.pickable) for f in fruits] == [
            ("fig", "good", True),
            ("fig", "good", True),
            ("plum", "bad", False),
        ]
    assert len(calls) == 2 * 3 and "ripeness" not in fruits[0].to_dict()


def test_unsure_is_judged_again_only_from_a_much_better_view():
    calls, leaf = [], [Plate(-0.012, -0.1, 0.1, 0.1, 0.9)]
    picker = Picker("tomato", quality=grader(lambda rgb: (9 * (len(calls) > 1), 0), calls))
    seen = [
        picker.locate(*photograph([(0, 0, 1)], plates, time_s=step / 10)).fruits[0]
        for step, plates in enumerate((leaf, leaf, (), ()))
    ]
    assert [fruit.quality for fruit in seen] == ["unsure", "unsure", "good", "good"]
    assert len({fruit.id for fruit in seen}) == 1 and len(calls) == 2


def test_a_setting_that_no_fruit_could_meet_is_refused():
    with pytest.raises(OrchardeyeError, match="--quality MODEL"):
        Picker("apple", robot=Robot(pick_only={"quality": ["good"]}))
    with pytest.raises(OrchardeyeError, match="no fruit can be ripe; the answers for pear are"):
        Picker("pear", robot=Robot(pick_only={"ripeness": ["ripe"]}))
