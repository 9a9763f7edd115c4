import numpy as np
import pytest
from toy import disc_set

from orchardeye import load_dataset
from orchardeye.core import masks
from orchardeye.detect.description import Description
from orchardeye.detect.recipe import load_recipe
from orchardeye.detect.train import batches, disturbance
from orchardeye.detect.train.example import Example
from orchardeye.detect.train.photometry import vary_light
from orchardeye.training.feeding import pack, unpack


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    samples = load_dataset(disc_set(tmp_path_factory.mktemp("discs"))).samples
    about = Description(names=("orange",), recipe=load_recipe("yolo-masks"))
    return lambda seed: batches.Batches(samples, about, seed)


def test_boxes_and_masks_follow_the_pixels(make, monkeypatch):
    monkeypatch.setattr(batches, "vary_light", lambda rgb, *_: rgb)
    monkeypatch.setattr(batches, "disturbed", lambda example, _: example)
    agreements = []
    for example in make(0)[0]:
        for box, mask in zip(example.boxes, example.masks, strict=True):
            orange = masks.sample(example.pixels, masks.windows(box))[..., 0] > 150
            agreements.append((orange == (mask >= masks.INSIDE))[7:-7, 7:-7].mean())
    assert len(agreements) > 50
    assert min(agreements) > 0.8 and np.mean(agreements) > 0.93


def test_a_batch_depends_on_its_seed_and_key_alone(make):
    used = make(0)
    used[1]
    first, same, other_key, other_seed = (
        b[0].pixels for b in (used[5], make(0)[5], used[6], make(1)[5])
    )
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other_key) and not np.array_equal(first, other_seed)


@pytest.mark.parametrize("name", disturbance.EFFECTS)
def test_each_effect_changes_the_picture_repeatably(name):
    rgb = np.random.default_rng(0).integers(40, 200, (96, 96, 3), np.uint8)
    first, again = (
        disturbance.with_effect(rgb.copy(), name, np.random.default_rng(1)) for _ in "12"
    )
    assert (first.shape, first.dtype) == (rgb.shape, rgb.dtype)
    assert np.array_equal(first, again) and not np.array_equal(first, rgb)


def test_a_leaf_comes_off_the_mask_where_it_lies():
    box, whole = np.array([[30.0, 30, 90, 90]]), np.full((1, 64, 64), 255, np.uint8)
    blue = np.full((120, 120, 3), (0, 0, 255), np.uint8)
    example = Example(blue, box, np.zeros(1, int), whole, np.ones(1, bool))
    leafy = disturbance.with_leaves(example, np.random.default_rng(0))
    showing = masks.sample(leafy.pixels, masks.windows(box[0]))[..., 2] > 160
    assert 0.5 < showing.mean() < 0.97
    assert (showing == (leafy.masks[0] >= masks.INSIDE)).mean() > 0.97


def test_color_is_spared_where_it_is_the_label():
    rgb, rng = np.full((4, 4, 3), (150, 110, 40), np.uint8), np.random.default_rng(0)

    def hue_spread(keep_color):
        red, green, blue = np.array(
            [vary_light(rgb, rng, keep_color).mean((0, 1)) for _ in range(200)]
        ).T
        return np.std((green - blue) / (red - blue))

    assert hue_spread(True) < hue_spread(False) / 2


def test_a_batch_comes_whole_from_a_worker(make):
    batch = make(0)[0]
    for sent, arrived in zip(batch, unpack(*pack(batch)), strict=True):
        np.testing.assert_equal(vars(arrived), vars(sent))
