import json
import subprocess
import sys

import pytest
from classify.swatches import swatch

from orchardeye import load_classifier, load_dataset
from orchardeye.core.images import find_images, write_image

WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
from orchardeye.cli.main import main
main()
"""


def test_predict_needs_no_torch_and_goes_on_past_a_damaged_image(tmp_path):
    (tmp_path / "a.jpg").write_text("x")
    write_image(tmp_path / "b.png", swatch("Apple"))
    command = ["classify", "predict", tmp_path, "--weights", "lemon-quality"]
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, *command], capture_output=True, text=True
    )
    assert result.returncode == 1 and "a.jpg: not an image" in result.stderr
    line = json.loads(result.stdout)
    assert line["image"].endswith("b.png") and line["label"] == line["quality"] == "unsure"


def test_the_type_model_names_shop_fruit(data, cli):
    figures = json.loads(cli("classify", "eval", data / "grocery-fruit/val", "--json").stdout)
    assert figures["accuracy"] > 0.8 and figures["classes"]["mandarin"]["images"] == 5


def test_the_lemon_model_knows_lemons_and_doubts_the_rest(data):
    model = load_classifier("lemon-quality")

    def unsure(images):
        return sum(found.label == "unsure" for found in model.predict(images)) / len(images)

    lemons = find_images([data / "lemon-quality/val"])[::5]
    right = [model(path).label == path.parent.name for path in lemons]
    assert sum(right) / len(right) == pytest.approx(1, abs=0.05)
    tiles = load_dataset(data / "apples-green").subset("val").samples[:20]
    assert unsure([tile.picture().rgb[:120, :120] for tile in tiles]) >= 0.9
    assert unsure(find_images([data / "fruits-360/Test"])[::20]) >= 0.9
