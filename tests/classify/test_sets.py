import io

import numpy as np
import pytest
from classify.swatches import swatch, write_set
from PIL import Image

from orchardeye import OrchardeyeError
from orchardeye.classify.attributes import attributes_of
from orchardeye.classify.folders import load_image_set
from orchardeye.classify.image_sets import entries_of, select
from orchardeye.classify.pixels import square
from orchardeye.core.images import write_image

ONE_EACH = (("Training", 1), ("Test", 1))


def touch(root, *names):
    for name in names:
        write_image(root / name, swatch("Apple"))


def listing(source):
    return {e.path.name: (e.label, e.split) for e in entries_of(load_image_set(source))}


@pytest.mark.parametrize(
    "layout",
    [
        "{split}/{fruit}_{quality}",
        "archive/data/{split}/{fruit}/{quality}",
        "{quality} Quality_Fruits/{fruit}_{quality}/{split}",
        "images/{split}/{quality}{fruit}",
        "{split} Data/{fruit}__{quality}",
    ],
)
def test_the_usual_layouts_tell_fruit_and_quality(tmp_path, layout):
    dataset = load_image_set(write_set(tmp_path, ONE_EACH, layout))
    assert dataset.splits == ("train", "test")
    assert select(dataset, "fruit").names == ("apple", "lime")
    limes = entries_of(select(dataset, "quality", only="Lime").subset("train"))
    assert {entry.path.name: entry.label for entry in limes} == {
        "tree0_3.png": "good",
        "tree0_4.png": "bad",
    }


def test_an_archive_within_itself_adds_no_classes(tmp_path):
    touch(tmp_path / "set", "train/fig/a.png", "train/plum/b.png", "set/train/fig/a.png")
    for source in (tmp_path, tmp_path / "set"):
        assert load_image_set(source).names == ("fig", "plum")


def test_names_are_read_only_where_most_classes_state_an_attribute():
    assert attributes_of(["Avocado", "Avocado_ripe", "Badam", "Kiwi"]) == {}
    assert attributes_of(["freshapples", "rottenbanana"])["rottenbanana"] == {
        "fruit": "banana",
        "quality": "bad",
    }
    lemons = attributes_of(["bad_quality", "empty_background", "good_quality"])
    assert [values["quality"] for values in lemons.values()] == ["bad", "empty background", "good"]
    assert attributes_of(["Fig/A", "Fig/B", "Plum/A"])["Fig/B"] == {"fruit": "fig", "quality": "b"}


def test_strays_are_left_out_and_spellings_are_one_class(tmp_path, caplog):
    touch(tmp_path, "train/Blood_Orange/a.JPG", "val/blood orange/b.png", "train/Fig/c.png")
    touch(tmp_path, "logo.png", "papers/d.png", "train/e.png", "train/Fig/._c.png")
    (tmp_path / "train/Fig/Thumbs.db").write_text("x")
    (tmp_path / "log.csv").write_text("epoch,loss\n1,2\n")
    (tmp_path / "classes.csv").write_text("id,class\n0,Fig\n")
    assert listing(tmp_path) == {
        "a.JPG": ("Blood_Orange", "train"),
        "b.png": ("Blood_Orange", "val"),
        "c.png": ("Fig", "train"),
    }
    assert "in no class (3)" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "file,fruit,quality,split\nphotos/a.png,Fig,Fresh,train\nb.png,Fig,Rotten,val\n",
        "\ufeffHarvest\r\n\r\nImage;Fruit;Grade;Set\r\nC:\\x\\photos\\A.PNG;Fig;Fresh;Training\r\n"
        ";;;\r\nb;Fig.;Rotten;valid\r\ngone.png;Fig;Fresh;val\r\n",
    ],
)
def test_a_table_of_labels(tmp_path, caplog, text):
    touch(tmp_path, "photos/a.png", "more/b.png", "more/unlabelled.png")
    (tmp_path / "labels.csv").write_text(text, newline="")
    expected = {"a.png": ("Fig/Fresh", "train"), "b.png": ("Fig/Rotten", "val")}
    assert listing(tmp_path) == listing(tmp_path / "labels.csv") == expected
    assert select(load_image_set(tmp_path), "quality").names == ("bad", "good")
    assert "unlabelled.png" in caplog.text


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.png,Fig,", "line 2: a.png could be either"),
        ("x/a.png,Fig,\nx/a.png,Plum,", "line 3: x/a.png is also labelled Fig"),
        ("x/a.png,Fig,night", "line 2: the split must be"),
        ("gone.png,Fig,", "found none of the images"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, rows, cause):
    touch(tmp_path, "x/a.png", "y/a.png")
    (tmp_path / "labels.csv").write_text(f"file,label,split\n{rows}\n")
    with pytest.raises(OrchardeyeError, match=cause):
        load_image_set(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    ("mode", "color", "expected"),
    [("L", 90, 90), ("I;16", 90 * 257, 90), ("RGBA", (9, 9, 9, 0), 255), ("LA", (0, 128), 127)],
)
def test_grey_and_transparent_images(mode, color, expected):
    file = io.BytesIO()
    Image.new(mode, (9, 7), color).save(file, "PNG")
    assert np.array_equal(square(file.getvalue(), 4), np.full((4, 4, 3), expected))


def test_a_canvas_keeps_the_proportions():
    pixels = square(np.full((10, 20, 3), 200, np.uint8), 8, canvas=True)
    assert pixels[:, 0, 0].tolist() == [0, 0, 200, 200, 200, 200, 0, 0]
