"""Annotation files as people really have them."""

import base64
import io
import json
import unicodedata

import numpy as np
import pytest
from annotations.builders import coco, files, jpeg, labelme, objects_of, voc
from PIL import Image, ImageOps
from pycocotools import mask as reference

from orchardeye import OrchardeyeError
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.saving import WRITERS, save_dataset

APPLE = ("apple", 8, 6, 24, 18)
YOLO_APPLE = "0 0.25 0.25 0.25 0.25\n"


def white_pixels(image):
    return np.asarray(image)[..., 0] > 128


def box_of(pixels):
    rows, columns = np.nonzero(pixels)
    return [int(n) for n in (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)]


def labels_for(format, pixels):
    x0, y0, x1, y1 = box_of(pixels)
    size = pixels.shape[::-1]
    if format == "voc":
        return {"a.xml": voc(("apple", x0, y0, x1, y1), size=size)}
    if format == "labelme":
        corners = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]
        return {"a.json": labelme(("apple", "polygon", corners), size=size)}
    rle = reference.encode(np.asfortranarray(pixels, np.uint8))
    rle["counts"] = rle["counts"].decode()
    return {"c.json": coco({"bbox": [x0, y0, x1 - x0, y1 - y0], "segmentation": rle}, size=size)}


@pytest.mark.parametrize("format", ["voc", "labelme", "coco"])
@pytest.mark.parametrize(
    ("orientation", "drawn_upright"),
    [(n, True) for n in (1, 3, 6, 8)] + [(n, False) for n in (5, 6, 7, 8)],
)
def test_boxes_land_on_the_fruit_of_a_turned_photo(tmp_path, format, orientation, drawn_upright):
    stored = Image.new("RGB", (64, 48))
    stored.paste("white", (8, 16, 32, 24))
    exif, photo = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    stored.save(photo, "JPEG", exif=exif, quality=95)
    upright = white_pixels(ImageOps.exif_transpose(Image.open(photo)))
    labels = labels_for(format, upright if drawn_upright else white_pixels(stored))
    (sample,) = load_dataset(files(tmp_path, {"a.jpg": photo.getvalue(), **labels})).samples
    assert sample.boxes[0] == pytest.approx(box_of(upright))
    assert box_of(white_pixels(sample.picture().rgb)) == box_of(upright)
    if format != "voc":
        assert sample.masks()[0, 10:-10, 10:-10].min() > 200
        assert sample.areas[0] == pytest.approx(24 * 8)


def test_labels_follow_a_resized_image_but_not_a_cropped_one(tmp_path, caplog):
    files(tmp_path, {"a.jpg": ..., "a.xml": voc(("apple", 16, 12, 48, 36), size=(128, 96))})
    assert objects_of(load_dataset(tmp_path)) == {"a": [APPLE]}
    assert "states 128x96 for a.jpg, which is 64x48" in caplog.text
    files(tmp_path, {"a.xml": voc(APPLE, size=(48, 64))})
    with pytest.raises(OrchardeyeError, match=r"a\.xml: states 48x64.*cropped or turned"):
        load_dataset(tmp_path)


def test_the_size_comes_from_the_images_content(tmp_path):
    files(tmp_path, {"a.jpg": jpeg(format="PNG"), "a.xml": voc(APPLE, size=(0, 0))})
    dataset = load_dataset(tmp_path)
    assert dataset.samples[0].size == (64, 48)
    assert objects_of(dataset) == {"a": [APPLE]}


def test_voc_as_other_tools_write_it(tmp_path):
    head = r"<filename>old.jpg</filename><path>C:\Users\kim\old.jpg</path>"
    hard = ("apple", 12.5, "6,25", 24, 18, "<difficult>1</difficult>")
    text = voc(hard, APPLE, head=head).replace("bndbox", "bbox")
    dataset = load_dataset(files(tmp_path / "voc", {"a.jpg": ..., "a.xml": text}))
    assert objects_of(dataset) == {"a": [("apple", 12.5, 6.25, 24, 18), APPLE]}
    for format in ("coco", "voc"):
        assert save_dataset(dataset, tmp_path / f"as-{format}", format) == {}
        dataset = load_dataset(tmp_path / f"as-{format}")
        assert dataset.samples[0].difficult.tolist() == [True, False]
    assert save_dataset(dataset, tmp_path / "yolo", "yolo") == {"`difficult` fields left out": 1}


def test_voc_falls_back_on_the_file_name_that_it_states(tmp_path):
    text = voc(APPLE, head=r"<filename>D:\photos\IMG.1.jpg</filename>")
    dataset = load_dataset(files(tmp_path, {"IMG.1.jpg": ..., "label7.xml": text}))
    assert objects_of(dataset) == {"IMG.1": [APPLE]}


def test_missing_class_list_gives_numbers_and_a_notice(tmp_path, caplog):
    dataset = load_dataset(files(tmp_path, {"a.jpg": ..., "a.txt": "2 0.25 0.25 0.25 0.25"}))
    assert dataset.names == ("0", "1", "2")
    assert objects_of(dataset) == {"a": [("2", 8, 6, 24, 18)]}
    assert "no classes.txt" in caplog.text


def test_short_class_list_is_an_error_with_file_and_line(tmp_path):
    labels = YOLO_APPLE + "\n1 0.5 0.5 0.1 0.1\n"
    files(tmp_path, {"a.jpg": ..., "a.txt": labels, "classes.txt": "apple\n"})
    with pytest.raises(OrchardeyeError, match=r"a\.txt, line 3: class 1 has no name"):
        load_dataset(tmp_path)


PEAR = ("pear", 8, 6, 24, 18)
ORDERS = {
    "voc": {"train/a.xml": voc(PEAR, APPLE), "val/b.xml": voc(APPLE, PEAR)},
    "coco": {
        "train/_annotations.coco.json": coco(
            {}, {"category_id": 2}, categories={1: "pear", 2: "apple"}
        ),
        "val/_annotations.coco.json": coco(
            {}, {"category_id": 2}, images=["b.jpg"], categories={1: "apple", 2: "pear"}
        ),
    },
    "yolo": {
        "train/classes.txt": "pear\napple",
        "val/classes.txt": "apple\npear",
        "train/a.txt": YOLO_APPLE + "1" + YOLO_APPLE[1:],
        "val/b.txt": YOLO_APPLE + "1" + YOLO_APPLE[1:],
    },
}


@pytest.mark.parametrize("format", ORDERS)
def test_splits_share_one_map_of_classes(tmp_path, format):
    dataset = load_dataset(
        files(tmp_path, {"train/a.jpg": ..., "val/b.jpg": ..., **ORDERS[format]})
    )
    assert objects_of(dataset) == {"a": [PEAR, APPLE], "b": [APPLE, PEAR]}
    assert (len(dataset.names), dataset.splits) == (2, ("train", "val"))


def test_coco_classes_keep_their_ids_and_an_empty_parent_goes(tmp_path):
    categories = {0: "apple", 1: "fruit", 3: "pear", 17: "plum"}
    content = coco({"category_id": 17}, {"category_id": 0}, categories=categories)
    for category in content["categories"]:
        category["supercategory"] = "none" if category["name"] == "fruit" else "fruit"
    dataset = load_dataset(files(tmp_path / "in", {"a.jpg": ..., "c.json": content}))
    assert dataset.categories == {0: "apple", 3: "pear", 17: "plum"}
    save_dataset(dataset, tmp_path / "out", "coco")
    written = json.loads((tmp_path / "out/annotations/instances.json").read_text())
    assert [row["category_id"] for row in written["annotations"]] == [17, 0]


def test_a_parent_category_may_share_its_childs_name(tmp_path):
    content = coco({}, categories={0: "apple", 1: "apple"})
    content["categories"][1]["supercategory"] = "apple"
    assert load_dataset(files(tmp_path, {"c.json": content})).categories == {1: "apple"}


def test_labelme_circle_and_embedded_image(tmp_path):
    data = base64.b64encode(jpeg()).decode()
    content = labelme(("apple", "circle", [[30, 20], [36, 28]]), imageData=data)
    dataset = load_dataset(files(tmp_path / "in", {"a.json": content}))
    assert objects_of(dataset) == {"a": [("apple", 20, 10, 40, 30)]}
    assert dataset.samples[0].areas[0] == pytest.approx(np.pi * 100, rel=0.005)
    assert dataset.samples[0].picture().size == (64, 48)
    save_dataset(dataset, tmp_path / "out", "yolo")
    assert (tmp_path / "out/images/a.jpg").read_bytes() == jpeg()


def test_labelme_groups_rectangles_and_lines(tmp_path, caplog):
    content = labelme(
        ("apple", "polygon", [[8, 6], [12, 6], [8, 18]], 4),
        ("pear", "rectangle", [[24, 18], [8, 6]]),
        ("stem", "line", [[1, 1], [5, 5]]),
        ("apple", "polygon", [[20, 6], [24, 6], [24, 18]], 4),
    )
    dataset = load_dataset(files(tmp_path, {"a.jpg": ..., "a.json": content}))
    assert objects_of(dataset) == {"a": [APPLE, PEAR]}
    assert dataset.samples[0].outlined.tolist() == [True, False]
    assert "a.json, shape 3: a line has no area" in caplog.text


@pytest.mark.parametrize("name", ["사과", "piña"])
@pytest.mark.parametrize("format", ["voc", "yolo", "coco", "labelme"])
def test_files_from_windows_and_macos_in_any_language(tmp_path, format, name):
    rectangle = (name, "rectangle", [[8, 6], [24, 18]])
    labels = {
        "voc": {f"{name}.XML": voc((name, *APPLE[1:]))},
        "yolo": {f"{name}.TXT": YOLO_APPLE, "Classes.txt": f"{name}\n\n"},
        "coco": {"c.JSON": coco({}, images=[f"{name}.jpg"], categories={1: name})},
        "labelme": {f"{name}.json": labelme(rectangle)},
    }[format]
    for file, content in labels.items():
        text = (
            content
            if isinstance(content, str)
            else json.dumps(content, ensure_ascii=False, indent=1)
        )
        labels[file] = "\ufeff" + text.replace("\n", "\r\n")
    photo = unicodedata.normalize("NFD", name) + ".JPG"
    litter = {f"._{photo}": b"\0\5", "__MACOSX/a.xml": b"\0", ".DS_Store": b"\0"}
    dataset = load_dataset(files(tmp_path / "in", {photo: ..., **labels, **litter}))
    assert dataset.samples[0].path.name == photo
    for target in WRITERS:
        save_dataset(dataset, tmp_path / target, target)
        assert list(objects_of(load_dataset(tmp_path / target)).values()) == [[(name, *APPLE[1:])]]


@pytest.mark.parametrize(
    "line",
    [
        "0\t0.25\t0.25\t0.25\t0.25",
        "0,0.25,0.25,0.25,0.25",
        "0, 0.25, 0.25, 0.25, 0.25",
        "0;0,25;0,25;0,25;0,25;",
        "0 0,25 0,25 0,25 0,25",
        "\n  0.0  2.5e-1 .25 .25 .25  \n\n",
        "# class x y w h\n0 .25 .25 .25 .25",
        "0 .25 .25 .25 .25 0.93",
    ],
)
def test_yolo_lines_as_people_type_them(tmp_path, line):
    files(tmp_path, {"a.jpg": ..., "a.txt": line, "classes.txt": "apple"})
    assert objects_of(load_dataset(tmp_path)) == {"a": [APPLE]}


@pytest.mark.parametrize("target", WRITERS)
@pytest.mark.parametrize(
    "labels",
    [
        {"a.txt": YOLO_APPLE, "b.txt": "", "classes.txt": "apple"},
        {"a.xml": voc(APPLE), "b.xml": voc()},
        {"a.json": labelme(("apple", "rectangle", [[8, 6], [24, 18]])), "b.json": labelme()},
        {"c.json": coco({}, images=["a.jpg", "b.jpg", "c.jpg"])},
    ],
)
def test_background_images_survive_every_format(tmp_path, labels, target):
    source = files(tmp_path / "in", {"a.jpg": ..., "b.jpg": ..., "c.jpg": ..., **labels})
    save_dataset(load_dataset(source), tmp_path / "out", target)
    dataset = load_dataset(tmp_path / "out")
    assert objects_of(dataset) == {"a": [APPLE], "b": [], "c": []}
    assert dataset.samples[2].masks().shape == (0, 64, 64)


def test_clipped_and_dropped_boxes_are_counted_and_named(tmp_path, caplog):
    labels = "0 0.9 0.5 0.2006 0.5\n0 0.5 0.5 0 0.1\n0 0.5 0.5 1.0003 0.5 0.75 1.0003\n"
    dataset = load_dataset(files(tmp_path, {"a.jpg": ..., "a.txt": labels, "classes.txt": "apple"}))
    (sample,) = dataset.samples
    assert sample.boxes[:, 2].tolist() == [64, 64]
    assert sample.outlines[1][0].max(axis=0).tolist() == [64, 48]
    for text in ("box clipped (2)", "a.txt, line 1", "box dropped (1)", "a.txt, line 2"):
        assert text in caplog.text
