import json
from xml.etree import ElementTree

import numpy as np
import pytest
from annotations.builders import coco, files, jpeg, objects_of, snapshot, voc
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as reference
from pycocotools.coco import COCO

from orchardeye import OrchardeyeError
from orchardeye.annotations import outlines
from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.saving import WRITERS, save_dataset, without_outlines
from orchardeye.core.images import encode

APPLE = ("apple", 8, 6, 24, 18)


def round_trips(dataset, root, formats, times=5):
    for step, format in enumerate(formats * times):
        save_dataset(dataset, root / str(step), format)
        dataset = load_dataset(root / str(step))
        yield dataset


@settings(max_examples=6)
@given(
    seed=st.integers(0, 2**32), formats=st.permutations(list(WRITERS)), width=st.integers(50, 9000)
)
def test_five_round_trips_do_not_move_boxes(tmp_path_factory, seed, formats, width):
    root, random = tmp_path_factory.mktemp("trips"), np.random.default_rng(seed)
    files(root, {"a.png": encode(np.zeros((37, width), np.uint8), ".png")})
    corners = np.sort(random.uniform(0, (width, 37), (30, 2, 2)), axis=1).reshape(-1, 4)
    boxes = np.vstack([corners, [0, 0, width, 37], [1, 1, 2, 2]])
    classes = random.integers(3, size=len(boxes))
    start = Dataset(
        ("pear", "apple", "0", "unused"), [Sample(root / "a.png", (width, 37), boxes, classes)]
    )
    for dataset in round_trips(start, root, formats):
        assert np.abs(dataset.samples[0].boxes - boxes).max() <= 0.001
        assert (dataset.names, dataset.samples[0].classes.tolist()) == (
            start.names,
            classes.tolist(),
        )


def test_five_round_trips_do_not_move_real_outlines(tmp_path, data):
    start = load_dataset(data / "tomatoes-masks").subset("val")
    *_, end = round_trips(start, tmp_path, ["yolo", "coco"])
    for before, after in zip(start.samples, end.samples, strict=True):
        assert np.abs(before.boxes - after.boxes).max() <= 0.001
        for (one,), (other,) in zip(before.outlines, after.outlines, strict=True):
            assert np.abs(one.clip(0, before.size) - other).max() <= 0.001


def test_written_files_hold_the_numbers_that_other_tools_expect(tmp_path):
    dataset = load_dataset(files(tmp_path / "in", {"val/a.jpg": ..., "val/a.xml": voc(APPLE)}))
    for format in WRITERS:
        save_dataset(dataset, tmp_path / format, format)
    numbers = (tmp_path / "yolo/labels/val/a.txt").read_text().split()
    assert list(map(float, numbers)) == [0, 0.25, 0.25, 0.25, 0.25]
    box = ElementTree.parse(tmp_path / "voc/annotations/val/a.xml").find("object/bndbox")
    assert [corner.text for corner in box] == ["8", "6", "24", "18"]
    written = COCO(tmp_path / "coco/annotations/instances_val.json")
    assert written.anns[1] == {
        "id": 1, "image_id": 1, "category_id": 1, "bbox": [8, 6, 16, 12], "area": 192, "iscrowd": 0
    }  # fmt: skip


def test_each_format_reports_what_it_cannot_hold(tmp_path):
    rle = {"size": [48, 64], "counts": [48 * 8 + 6, 12, 48 * 56 - 18]}
    parts = [[8, 6, 12, 6, 8, 18], [20, 6, 24, 6, 24, 18]]
    content = coco(
        {"segmentation": rle, "iscrowd": 1},
        {"segmentation": rle, "width_mm": 71.5},
        {"segmentation": parts},
        {},
    )
    dataset = load_dataset(files(tmp_path / "in", {"a.jpg": ..., "c.json": content}))
    assert save_dataset(dataset, tmp_path / "coco", "coco") == {}
    written = json.loads((tmp_path / "coco/annotations/instances.json").read_text())["annotations"]
    assert (written[0]["iscrowd"], written[1]["width_mm"]) == (1, 71.5)
    assert reference.toBbox(written[1]["segmentation"]).tolist() == [8, 6, 1, 12]
    assert written[2]["segmentation"] == parts
    assert save_dataset(dataset, tmp_path / "voc", "voc") == {
        "`width_mm` fields left out": 1,
        "outlines reduced to their boxes": 3,
        "crowds written as difficult objects": 1,
    }
    losses = save_dataset(dataset, tmp_path / "yolo", "yolo")
    for word in ("width_mm", "crowds", "RLE", "several parts", "four-cornered", "bounds"):
        assert [count for loss, count in losses.items() if word in loss] == [1]
    assert load_dataset(tmp_path / "yolo").samples[0].areas == pytest.approx([12, 48, 192])
    save_dataset(without_outlines(dataset), tmp_path / "boxes", "yolo")
    assert objects_of(load_dataset(tmp_path / "boxes")) == {"a": [APPLE] * 3}


@given(seed=st.integers(0, 2**32))
def test_a_grid_becomes_the_same_rle_as_pycocotools_makes(seed):
    random = np.random.default_rng(seed)
    # With the margin, a box of 16 pixels has a window of 20, one for each of these cells.
    grid = (random.random((20, 20)) < random.choice([0, 0.5, 1])).astype(np.uint8)
    x, y = random.integers(-25, 35, 2)
    pixels = np.zeros((120, 130), np.uint8)
    pixels[y + 50 : y + 70, x + 50 : x + 70] = grid
    rle = outlines.from_grid(grid * 255, np.array([x + 2, y + 2, x + 18, y + 18.0]), (30, 15))
    assert rle == reference.encode(np.asfortranarray(pixels[50:65, 50:80]))


@pytest.mark.parametrize("format", WRITERS)
def test_names_stay_text(tmp_path, format):
    names = {1: '<b>&amp; "it\'s"', 2: "no", 3: "007", 4: "a: [b] #c", 5: "]]>", 6: "a\nb\0\x1b"}
    content = coco(*({"category_id": key} for key in names), images=["<i>&'.jpg"], categories=names)
    dataset = load_dataset(files(tmp_path / "in", {"<i>&'.jpg": ..., "c.json": content}))
    save_dataset(dataset, tmp_path / "out", format)
    assert objects_of(load_dataset(tmp_path / "out")) == objects_of(dataset)


@pytest.mark.parametrize("format", WRITERS)
def test_awkward_image_names_lose_no_labels(tmp_path, format):
    stems = ["x/a", "y/A", "x_a", "classes", "train", "notes"]
    contents = {f"{stem}.jpg": ... for stem in stems}
    contents |= {f"{stem}.xml": voc((stem, *APPLE[1:])) for stem in stems}
    dataset = load_dataset(files(tmp_path / "in", contents))
    assert save_dataset(dataset, tmp_path / "out", format) == {
        "images renamed, because their names clash": 2
    }
    copy = load_dataset(tmp_path / "out")
    assert {copy.names[s.classes[0]]: s.image_bytes() for s in copy.samples} == {
        stem: (tmp_path / f"in/{stem}.jpg").read_bytes() for stem in stems
    }


def test_a_coco_files_licences_and_parents_are_kept_or_reported(tmp_path):
    content = coco({}) | {"licenses": [{"id": 1, "name": "CC BY 4.0"}]}
    content["images"][0]["license"] = 1
    content["categories"][0]["supercategory"] = "fruit"
    dataset = load_dataset(files(tmp_path / "in", {"a.jpg": ..., "c.json": content}))
    save_dataset(dataset, tmp_path / "coco", "coco")
    written = json.loads((tmp_path / "coco/annotations/instances.json").read_text())
    assert all(written[key] == content[key] for key in ("licenses", "images", "categories"))
    assert len(save_dataset(dataset, tmp_path / "voc", "voc")) == 3


def test_a_file_name_cannot_lead_out_of_the_result(tmp_path):
    files(tmp_path, {"in/c.json": coco({}, images=["../photos/a.jpg"]), "photos/a.jpg": ...})
    before = snapshot(tmp_path)
    save_dataset(load_dataset(tmp_path / "in"), tmp_path / "out", "yolo")
    assert {path.parts[0] for path in snapshot(tmp_path).keys() - before} == {"out"}


def test_a_failure_leaves_nothing_behind(tmp_path):
    dataset = load_dataset(files(tmp_path / "in", {"c.json": coco({}, size=(0, 0))}))
    with pytest.raises(OrchardeyeError, match="YOLO needs its size"):
        save_dataset(dataset, tmp_path / "out", "yolo")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_convert_changes_neither_its_input_nor_an_earlier_result(tmp_path, cli):
    hard = (*APPLE, "<difficult>1</difficult>")
    source = files(tmp_path / "in", {"a.jpg": ..., "a.xml": voc(hard)})
    before = snapshot(source)
    result = cli("convert", source, tmp_path / "out", "--to", "YOLO")
    assert "`difficult` fields left out: 1" in result.stderr
    assert "Copying images" in result.stderr
    everything = snapshot(tmp_path)
    assert "not empty" in cli("convert", source, tmp_path / "out", "--to", "voc", status=1).stderr
    assert "inside" in cli("convert", source, source / "new", "--to", "voc", status=1).stderr
    assert (snapshot(source), snapshot(tmp_path)) == (before, everything)


@pytest.mark.parametrize("format", WRITERS)
def test_a_file_name_that_is_not_utf8_keeps_its_labels(tmp_path, format):
    files(tmp_path, {"in/caf\udce9.jpg": jpeg(), "in/caf\udce9.xml": voc(APPLE)})
    save_dataset(load_dataset(tmp_path / "in"), tmp_path / "out", format)
    assert objects_of(load_dataset(tmp_path / "out")) == {"caf%e9": [APPLE]}
