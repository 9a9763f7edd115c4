import numpy as np
import pytest
from annotations.builders import coco, files, labelme, objects_of, voc

from orchardeye import OrchardeyeError
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.saving import WRITERS, save_dataset
from orchardeye.core.images import encode

APPLE = ("apple", 8, 6, 24, 18)
LINE = "0 0.25 0.25 0.25 0.25\n"
ULTRALYTICS = {
    "images/train/a.jpg": ...,
    "images/val/b.jpg": ...,
    "labels/train/a.txt": LINE,
    "labels/val/b.txt": LINE,
}
LAYOUTS = {
    "data.yaml from another computer": {
        **ULTRALYTICS,
        "data.yaml": "path: /home/kim/set\ntrain: images/train\nval: D:\\set\\images\\val\n"
        "names: {0: apple}\ndownload: raise SystemExit",
    },
    "no data.yaml": {**ULTRALYTICS, "classes.txt": "apple", "runs/results.png": ...},
    "letter case from Windows": {
        **ULTRALYTICS,
        "Data.YAML": "Train: Images/Train\nval: IMAGES/val\nnames: [apple]",
    },
    "names alone": {**ULTRALYTICS, "set.yml": "names: [apple]"},
    "lists of images": {
        **ULTRALYTICS,
        "data.yaml": "train: train.txt\nval: [val.txt]\nnames: [apple]",
        "train.txt": "./images/train/a.jpg\n\n",
        "val.txt": "/content/set/images/val/b.jpg",
    },
    "Roboflow YOLO": {
        "data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
        "names: [apple]",
        "README.roboflow.txt": "Exported on Monday",
        "train/images/a.jpg": ...,
        "train/labels/a.txt": LINE,
        "valid/images/b.jpg": ...,
        "valid/labels/b.txt": LINE,
    },
    "Darknet": {
        "obj.names": "apple",
        "obj/a.jpg": ...,
        "obj/a.txt": LINE,
        "obj/b.jpg": ...,
        "obj/b.txt": LINE,
        "train.txt": "data/obj/a.jpg",
        "valid.txt": "data/obj/b.jpg",
    },
    "VOC devkit": {
        "JPEGImages/a.jpg": ...,
        "JPEGImages/b.jpg": ...,
        "SegmentationClass/a.png": ...,
        "Annotations/a.xml": voc(APPLE),
        "Annotations/b.xml": voc(APPLE),
        "ImageSets/Main/train.txt": "a\n",
        "ImageSets/Main/val.txt": "b\n",
        "ImageSets/Main/trainval.txt": "a\nb\n",
    },
    "LabelImg in folders": {
        "Training/a.jpg": ...,
        "Training/a.xml": voc(APPLE),
        "Validation/photos/b.jpg": ...,
        "Validation/marks/b.xml": voc(APPLE),
    },
    "COCO 2017, with predictions beside it": {
        "annotations/instances_train2017.json": coco({}),
        "annotations/instances_val2017.json": coco({}, images=["b.jpg"]),
        "train2017/a.jpg": ...,
        "val2017/b.jpg": ...,
        "found.json": coco({"score": 0.5}),
        "results.json": [],
    },
    "COCO with folders in its names": {
        "all.json": coco({}, {"image_id": "2"}, images=["train\\a.jpg", "val/b.jpg"]),
        "images/train/a.jpg": ...,
        "images/val/b.jpg": ...,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_format_and_splits_are_recognised(tmp_path, layout, monkeypatch):
    monkeypatch.chdir(files(tmp_path, LAYOUTS[layout]))
    for path in (tmp_path, "."):
        dataset = load_dataset(path)
        assert objects_of(dataset) == {"a": [APPLE], "b": [APPLE]}
        assert [sample.split for sample in dataset.samples] == ["train", "val"]
        assert all(sample.path.is_file() for sample in dataset.samples)


def test_equal_stems_pair_within_their_own_folders(tmp_path):
    contents = {f"{tree}/images/a.jpg": ... for tree in ("x", "y")}
    contents |= {f"{tree}/annotations/a.xml": voc((tree, *APPLE[1:])) for tree in ("x", "y")}
    dataset = load_dataset(files(tmp_path, contents))
    assert [(s.path.parts[-3], dataset.names[s.classes[0]]) for s in dataset.samples] == [
        ("x", "x"),
        ("y", "y"),
    ]


def test_a_folder_of_two_formats_says_which_is_read(tmp_path, caplog):
    files(tmp_path, {"a.jpg": ..., "a.xml": voc(APPLE), "a.txt": LINE, "classes.txt": "pear"})
    assert load_dataset(tmp_path).format == "voc"
    assert "holds voc, yolo; reading voc" in caplog.text
    assert objects_of(load_dataset(tmp_path, format="yolo"))["a"][0][0] == "pear"


def test_a_folder_labelled_half_in_one_format_is_refused(tmp_path):
    files(tmp_path, {"a.jpg": ..., "a.xml": voc(APPLE), "b.jpg": ..., "b.txt": LINE})
    with pytest.raises(OrchardeyeError, match=r"only yolo labels \(b\)"):
        load_dataset(tmp_path)


def test_stray_files_do_not_decide_the_format(tmp_path):
    strays = {"camera.xml": "<settings/>", "notes.json": "{", "found.json": coco({"score": 1})}
    dataset = load_dataset(files(tmp_path, {"a.jpg": ..., "a.txt": LINE, **strays}))
    assert dataset.format == "yolo"


@pytest.mark.parametrize("format", WRITERS)
def test_infrared_images_follow_their_photos(tmp_path, format):
    infrared = np.full((48, 64), 1234, np.uint16)
    extra = {"classes.txt": "apple", "ir/val/b.png": encode(infrared, ".png")}
    save_dataset(
        load_dataset(files(tmp_path / "in", ULTRALYTICS | extra)), tmp_path / "out", format
    )
    first, second = load_dataset(tmp_path / "out").samples
    assert first.picture().ir is None
    assert np.array_equal(second.picture().ir, infrared)


def test_rle_and_polygons_give_the_same_mask(tmp_path):
    pixels = np.zeros((48, 64), bool)
    pixels[6:18, 8:16] = pixels[6:10, 8:24] = True
    runs = np.diff(np.flatnonzero(np.diff(pixels.T.ravel())), prepend=-1, append=pixels.size - 1)
    polygon = [8, 6, 24, 6, 24, 10, 16, 10, 16, 18, 8, 18]
    content = coco(
        {"segmentation": {"size": [48, 64], "counts": runs.tolist()}, "iscrowd": 1, "bbox": None},
        {"segmentation": [polygon]},
        {"segmentation": []},
    )
    dataset = load_dataset(files(tmp_path, {"c.json": content}) / "c.json")
    (sample,) = dataset.samples
    assert objects_of(dataset) == {"a": [APPLE] * 3}
    assert (sample.crowd.tolist(), sample.outlined.tolist()) == ([1, 0, 0], [1, 1, 0])
    assert sample.areas.tolist() == [128, 128, 192]
    from_rle, from_polygon, _ = sample.masks() > 127
    assert (from_rle != from_polygon).mean() < 0.02


BOMB = '<!DOCTYPE a [<!ENTITY e "apple">]>' + voc(("&e;", 1, 1, 5, 5))
MALFORMED = [
    ("a.xml", "<annotation>\n<object></annotation>", "line 2, column"),
    ("a.xml", "", "not valid XML"),
    ("a.xml", BOMB, "entities"),
    ("a.xml", BOMB.encode("utf-16"), "entities"),
    ("a.xml", voc(APPLE, ("apple", "x", 1, 5, 5)), "object 2: <xmin> is 'x'"),
    ("a.xml", voc(("apple", "nan", 1, 5, 5)), "object 1: <xmin>"),
    ("a.xml", voc(("", 1, 1, 5, 5)), "object 1: has no <name>"),
    ("a.xml", voc(APPLE, size=("1e99", "1e99")), "not a size"),
    ("a.txt", LINE + "0 0.5 0.5 0.1", "line 2: 4 numbers"),
    ("a.txt", "apple 0.5 0.5 0.1 0.1", "line 1: expected numbers"),
    ("a.txt", "0 32 24 10 10", "line 1: 32 is not a share"),
    ("a.txt", "0 nan 0.5 0.1 0.1", "line 1: nan"),
    ("a.txt", "-1 0.5 0.5 0.1 0.1", "line 1: class -1"),
    ("a.txt", "1e9 0.5 0.5 0.1 0.1", "line 1: class 1e"),
    ("data.yaml", "names: [apple", "not valid YAML"),
    ("data.yaml", "names: {1000000000: apple}", "names"),
    ("data.yaml", "names: [apple]\ntrain: .\nval: nowhere", "val: found no nowhere"),
    ("data.yaml", "names: [apple]\ntrain: .", "train: no label file"),
    ("c.json", '{"images": [\n{]}', "line 2 column 2"),
    ("c.json", {"images": 3, "categories": []}, "no list of images"),
    ("c.json", coco({}, {"bbox": [1, 2, 3]}), r"annotations\[1\] \(id 2\): bbox"),
    ("c.json", coco({"bbox": [1, 2, 3, None]}), r"annotations\[0\].*bbox"),
    ("c.json", coco({"image_id": 9}), "image_id 9: not among"),
    ("c.json", coco({"category_id": [5]}), "category_id"),
    ("c.json", coco({"iscrowd": "perhaps"}), r"annotations\[0\].*iscrowd"),
    ("c.json", coco({"segmentation": [[1, 2, 3, 4, 5]]}), "segmentation"),
    ("c.json", coco({"segmentation": [[1, 2, 3, 4, 5, 1e12]]}), "segmentation"),
    ("c.json", coco({"segmentation": {"size": [48, 64], "counts": [5]}}), "runs"),
    ("c.json", coco({"segmentation": {"size": [48, 64], "counts": "abc"}}), "segmentation"),
    ("c.json", coco({"segmentation": {"size": [9, 9], "counts": [81]}}), "mask is 9x9"),
    ("c.json", coco({}, size=(10**6, 10**6)), r"images\[0\].*not a size"),
    ("data.yaml", "names: [no, yes]", "quote"),
    ("a.json", labelme(("apple", "blob", [[1, 2]])), "shape 1: unknown"),
    ("a.json", labelme(("apple", "polygon", [[1, 2, 3]])), "shapes.0.points.0"),
]


@pytest.mark.parametrize(("name", "content", "place"), MALFORMED, ids=[row[2] for row in MALFORMED])
def test_a_malformed_file_is_named_with_the_place(tmp_path, name, content, place):
    with pytest.raises(OrchardeyeError, match=f"{name}.*{place}"):
        load_dataset(files(tmp_path, {"a.jpg": ..., name: content}))


def test_a_folder_without_annotations_is_refused(tmp_path):
    with pytest.raises(OrchardeyeError, match="found no COCO, VOC, YOLO or LabelMe"):
        load_dataset(files(tmp_path, {"a.jpg": ..., "notes.txt": "row 4"}))


@pytest.mark.parametrize(
    ("name", "format", "images", "objects"),
    [
        ("apples-ripe", "yolo", 756, 6331),
        ("apples-green/data.yaml", "yolo", 540, 7218),
        ("pears", "yolo", 537, 6379),
        ("tomatoes-labelimg", "voc", 55, 1017),
        ("tomatoes-masks", "coco", 149, 1974),
        ("tomatoes-masks/annotations/instances_val.json", "coco", 34, 439),
        ("kinect-apples-truth", "coco", 2, 56),
    ],
)
def test_real_sets_open_as_they_are(data, name, format, images, objects):
    dataset = load_dataset(data / name)
    assert (dataset.format, len(dataset)) == (format, images)
    assert sum(len(sample.boxes) for sample in dataset.samples) == objects
