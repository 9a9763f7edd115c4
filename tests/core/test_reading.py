import json

import pytest

from orchardeye import OrchardeyeError, Robot
from orchardeye.core.reading import read_json, read_yaml
from orchardeye.core.table import read_table
from orchardeye.detect.recipe import load_recipe

ROBOT = """version: 1
mounting:
  kind: wrist
  position_m: [0, 0, 0.1]
  quaternion_xyzw: [0, 0, 0, 1]
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "file.yaml").write_text(text, encoding)
        return tmp_path / "file.yaml"

    return save


@pytest.mark.parametrize(
    "typed",
    [
        ROBOT.upper(),
        ROBOT.replace("position_m", "Position m"),
        ROBOT.replace("version: 1", "version: '1'"),
        ROBOT.replace(" ", "\N{NO-BREAK SPACE}"),
    ],
)
def test_settings_as_people_type_them(saved, typed):
    assert Robot.load(saved(typed)) == Robot.load(saved(ROBOT))


def test_a_recipe_in_any_letter_case(saved):
    recipe = load_recipe(saved("Family: SSD\nbackbone: Mine.pt\noptimizer: AdamW"))
    assert (recipe.family, recipe.backbone, recipe.optimizer) == ("ssd", "Mine.pt", "adamw")


@pytest.mark.parametrize(
    ("again", "cause"), [("reach", "reach is given twice"), ("Reach", "Reach")]
)
def test_a_section_given_twice_is_refused(saved, again, cause):
    with pytest.raises(OrchardeyeError, match=cause):
        Robot.load(saved(f"reach: {{max_m: 1}}\n{again}: {{max_m: 2}}"))


@pytest.mark.parametrize("read", [read_json, read_yaml])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nesting_is_read_up_to_its_limit(saved, read, encoding):
    deepest = "[" * 200 + "1" + "]" * 200
    assert read(saved(deepest, encoding)) == json.loads(deepest)
    with pytest.raises(OrchardeyeError, match="200 levels"):
        read(saved(f"[{deepest}]", encoding))


def test_ordinary_aliases_are_read(saved):
    assert read_yaml(saved("a: &a {x: 1}\nb: {<<: *a, y: 2}"))["b"] == {"x": 1, "y": 2}


@pytest.mark.parametrize(
    "cell", ["1200.5", "1200,5", "1,200.5", "1.200,5", "1\xa0200,5", "\uff11200\uff0e5"]
)
def test_numbers_as_spreadsheets_write_them(saved, cell):
    (row,) = read_table(saved(f"time_s;x\n{cell};0"), ["time_s"])
    assert row.number("time_s") == 1200.5


@pytest.mark.parametrize("cells", ["1,200;0.5", "1.200.500;0"])
def test_a_number_in_doubt_is_refused(saved, cells):
    (row,) = read_table(saved(f"time_s;x\n{cells}"), ["time_s"])
    with pytest.raises(OrchardeyeError, match="line 2: time_s"):
        row.number("time_s")
