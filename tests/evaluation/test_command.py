import json
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from annotations.builders import coco, files

from orchardeye import OrchardeyeError
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.splitting import choose_split
from orchardeye.core.model_folder import shipped_models
from orchardeye.detect.evaluation.report import report_path

HOSTILE = "<script>alert(1)</script>"


def results(images):
    return [{"image_id": n, "category_id": 1, "bbox": [8, 6, 16, 12], "score": 0.5} for n in images]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_json_of_a_laden_tree_without_image_files(tmp_path, cli):
    boxes = [[n % 25 * 20, n // 25 * 20, 10, 10] for n in range(250)]
    truth = coco(*({"id": n, "bbox": box} for n, box in enumerate(boxes)), size=(500, 200))
    files(tmp_path, {"t.json": truth, "p.json": [results([1])[0] | {"bbox": box} for box in boxes]})
    command = ("eval", tmp_path / "t.json", "--predictions", tmp_path / "p.json")
    result = cli(*command, "--json")
    figures = json.loads(result.stdout)
    assert [figures[key] for key in ("ap", "ap50", "precision", "recall", "f1")] == [1] * 5
    assert (figures["threshold"], figures["classes"]["apple"]["ap"]) == (0.5, 1)
    assert figures["max_dets_100"]["ap"] == pytest.approx(41 / 101)
    assert "missing" not in result.stderr
    assert "AP, --max-dets 100 0.406" in " ".join(cli(*command).stdout.split())


def test_report_compares_models_in_one_inert_page(tmp_path, cli):
    names = [f"<img src=x>{n}.jpg" for n in range(12)]
    labels = [{"image_id": n + 1} for n in range(12)]
    truth = coco(*labels, {"category_id": 2}, images=names, categories={1: HOSTILE, 2: "pear"})
    contents = {"t.json": truth, "a.json": results([1, 2]), "<b>.json": results(range(1, 13))}
    files(tmp_path, contents | dict.fromkeys(names[:6], ...))
    models = ("--predictions", tmp_path / "a.json", tmp_path / "<b>.json")
    output = cli("eval", tmp_path / "t.json", *models, "--report", tmp_path / "r", "--json").stdout
    assert json.loads(output)["models"][1]["against_first"]["ap"]["differs"]
    (file,) = (tmp_path / "r").iterdir()
    page = Page(file.read_text())
    assert not {"script", "b", "link"} & set(page.tags)
    assert page.links and all(link.startswith("data:image/jpeg") for link in page.links)
    assert "polyline" in page.tags
    assert all(text in page.text for text in (HOSTILE, names[0], "better", "Confusions"))
    assert report_path(tmp_path / "r") == file
    file.write_text("My own notes")
    with pytest.raises(OrchardeyeError, match="is not a report"):
        report_path(tmp_path / "r")


def test_several_models_follow_one_weights_option(tmp_path, cli):
    files(tmp_path, {"t.json": coco({}), "a.jpg": ...})
    result = cli(
        "eval", tmp_path, "--weights", "fruit", "fruit", "--weights", "fruit", "--tile", "--json"
    )
    models = json.loads(result.stdout)["models"]
    assert len(models) == 3
    assert all(model["ms_per_image"] > 0 for model in models)
    cli("eval", tmp_path, "--weights", "fruit", "--predictions", "p.json", status=2)


def test_scoring_a_file_loads_no_heavy_package(tmp_path):
    files(tmp_path, {"t.json": coco({}), "p.json": []})
    script = (
        "import sys; from orchardeye.cli.main import app;"
        "app(['eval', 't.json', '--predictions', 'p.json'], standalone_mode=False);"
        "print({'numba', 'openvino', 'scipy', 'torch', 'jinja2'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.endswith("set()\n")


@pytest.mark.parametrize(
    ("present", "asked", "chosen", "images"),
    [
        ("train val test", None, "val", 1),
        ("train test", None, "test", 1),
        ("train other", None, "all", 2),
        ("train val", "Training", "train", 1),
        ("train val", "all", "all", 2),
    ],
)
def test_the_split_is_val_else_test_else_all(tmp_path, present, asked, chosen, images):
    contents = {f"{name}.json": coco({}, images=[f"{name}.jpg"]) for name in present.split()}
    whole = load_dataset(files(tmp_path, contents))
    name, dataset = choose_split(whole, asked)
    assert (name, len(dataset)) == (chosen, images)
    with pytest.raises(OrchardeyeError, match="no split 'night'; choose from train"):
        choose_split(whole, "night")


def test_a_trained_model_on_a_set_without_splits_gets_a_notice(tmp_path, cli):
    files(tmp_path, {"t.json": coco({}), "a.jpg": ...})
    assert "has seen most" in cli("eval", tmp_path, "--weights", shipped_models()["fruit"]).stderr
