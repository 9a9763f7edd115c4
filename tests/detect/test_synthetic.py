import cv2
import numpy as np
import pytest

from orchardeye import OrchardeyeError, load_dataset
from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.core import masks
from orchardeye.core.images import write_image
from orchardeye.detect.synthetic import composer
from orchardeye.detect.synthetic.generation import synthesize


@pytest.fixture
def inputs(tmp_path):
    """Green foliage to train on, red foliage to validate on, and a blue fruit on white."""
    samples = []
    for split, color in (("train", (20, 90, 0)), ("val", (255, 0, 0))):
        write_image(tmp_path / f"{split}.png", np.full((200, 200, 3), color, np.uint8))
        samples.append(Sample(tmp_path / f"{split}.png", (200, 200), split=split))
    white = np.full((100, 100, 3), 255, np.uint8)
    write_image(tmp_path / "cutouts/a.png", cv2.circle(white, (50, 50), 45, (0, 0, 220), -1))
    return [Dataset(("a",), samples)], [tmp_path / "cutouts"]


def test_the_outlines_are_where_the_fruit_shows(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(composer, "CLUTTER_SHARE", 0)
    monkeypatch.setattr(composer, "STRANGE_BACKDROP_SHARE", 0)
    synthesize(inputs[0], tmp_path / "out", inputs[1], count=12, label="plum")
    dataset = load_dataset(tmp_path / "out")
    assert (dataset.names, dataset.splits, len(dataset)) == (("plum",), ("train",), 12)
    shared = either = 0
    for sample in dataset.samples:
        red, green, blue = sample.picture().rgb.astype(int).transpose(2, 0, 1)
        assert (red - green > 150).mean() < 0.01
        labelled = np.zeros(red.shape, bool)
        for mask, box in zip(sample.masks(), sample.boxes, strict=True):
            region, coverage = masks.paste(mask, box, sample.size)
            labelled[region] |= coverage >= masks.INSIDE
        shared += (labelled & (blue - green > 40)).sum()
        either += (labelled | (blue - green > 40)).sum()
    assert shared / either > 0.9


def test_a_cutout_without_a_fruit_is_named(inputs, tmp_path):
    with pytest.raises(OrchardeyeError, match=r"val\.png: cannot tell"):
        synthesize(inputs[0], tmp_path / "out", [tmp_path / "val.png"])
