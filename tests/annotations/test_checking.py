import json

from annotations.builders import coco, files, jpeg, snapshot, voc
from PIL import Image

from orchardeye.annotations.checking import check_dataset

LINE = "0 0.25 0.25 0.25 0.25\n"


def test_every_problem_is_listed_with_its_file(tmp_path):
    contents = {
        "classes.txt": "apple\nApple",
        "bad.jpg": ...,
        "bad.txt": f"0 1\n{LINE}7 0.5 0.5 0.1 0.1",
        "cut.jpg": jpeg((640, 480))[:5000],
        "text.jpg": "not a picture",
        "twice.jpg": ...,
        "twice.txt": LINE * 2,
        "orphan.txt": LINE,
    }
    result = check_dataset(files(tmp_path, contents))
    places = [error.removeprefix(f"{tmp_path}/").partition(":")[0] for error in result.errors]
    assert sorted(places) == [
        "bad.txt, line 1",
        "bad.txt, line 3",
        "cut.jpg",
        "orphan.txt",
        "text.jpg",
    ]
    kinds = {warning.kind for warning in result.warnings}
    assert kinds == {"repeated box", "similar class names", "class without objects"}


def test_one_broken_file_does_not_hide_the_next(tmp_path):
    contents = {
        "train.json": coco({"bbox": "x"}, {"category_id": 4}, {}),
        "val.json": "{",
        "test.json": {"images": [], "categories": [{}]},
    }
    result = check_dataset(files(tmp_path, {"a.jpg": ..., **contents}))
    assert len(result.errors) == 4
    assert len(result.dataset.samples[0].boxes) == 1


def test_copies_across_splits_are_found_even_when_resized(tmp_path):
    contents = {f"train/{n}.jpg": jpeg((320, 240), seed=n) for n in range(30)}
    contents["val/copy.jpg"] = contents["train/3.jpg"]
    contents["val/smaller.jpg"] = jpeg((256, 192), seed=4, quality=60)
    contents["val/new.jpg"] = jpeg((320, 240), seed=99)
    files(tmp_path, contents | {"train/0.xml": voc(size=(320, 240))})

    def leaks(**options):
        groups = check_dataset(tmp_path, **options).leaks
        return sorted([sample.path.stem for sample in group] for group in groups)

    assert leaks() == [["3", "copy"], ["4", "smaller"]]
    assert leaks(decode=False) == [["3", "copy"]]


def test_check_summarises_and_sets_its_status(tmp_path, cli):
    contents = {"val/a.jpg": ..., "val/a.xml": voc(("[red]", 8, 6, 24, 18)), "train/b.jpg": ...}
    source = files(tmp_path / "in", contents)
    before = snapshot(source)
    facts = json.loads(cli("check", source, "--json", "--sheet", tmp_path / "sheet.jpg").stdout)
    assert facts["splits"]["val"] == {"images": 1, "backgrounds": 0, "classes": {"[red]": 1}}
    assert facts["spreads"]["box_width_px"]["median"] == 16
    assert Image.open(tmp_path / "sheet.jpg").width > 1000
    assert snapshot(source) == before
    cli("check", source, "--sheet", source / "val/a.jpg", status=1)
    files(source, {"train/b.xml": "<annotation>"})
    output = cli("check", source, status=1).stdout
    assert "b.xml: not valid XML" in output
    assert "[red]" in output
