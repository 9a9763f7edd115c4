import pytest

from orchardeye.core.errors import OrchardeyeError
from orchardeye.robot.crops import load_crop


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "mine.yaml").write_text(text)
        return tmp_path / "mine.yaml"

    return written


@pytest.mark.parametrize("name", ["apple", "cherry", "grapefruit", " Orange", "PEAR"])
def test_the_default_takes_in_every_crop(name):
    (least, most), (low, high) = load_crop().diameter_m, load_crop(name).diameter_m
    assert least <= low < high <= most


def test_an_unknown_crop_lists_the_known():
    with pytest.raises(OrchardeyeError, match=r"'appel'.*apple, apricot"):
        load_crop("appel")


def test_a_users_file_adds_and_replaces_crops(write):
    file = write(
        "crops:\n  Quince: {diameter_m: [0.04, 0.12]}\n  apple: {diameter_m: [0.07, 0.09]}"
    )
    assert load_crop("quince", file).diameter_m == (0.04, 0.12)
    assert load_crop("apple", file).diameter_m == (0.07, 0.09)
    assert load_crop("pear", file) == load_crop("pear")
    with pytest.raises(OrchardeyeError, match="name one of its crops: quince, apple"):
        load_crop(None, file)


def test_a_file_with_one_crop_needs_no_name(write):
    assert load_crop(None, write("crops: {fig: {diameter_m: [0.02, 0.07]}}")).name == "fig"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("crops: {fig: {diameter_m: [20, 70]}}", "in metres"),
        ("crops: {fig: {diameter_m: [0.07, 0.02]}}", "least must come first"),
        ("crops: {fig: {diameter_m: [.nan, 0.02]}}", "in metres"),
        ("crops: {fig: {diameter_m: [0.02, 0.07], hieght: [1, 1]}}", "hieght"),
        ("version: 2\ncrops: {fig: {diameter_m: [0.02, 0.07]}}", "version"),
        ("", "content"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(write, text, cause):
    with pytest.raises(OrchardeyeError, match=rf"mine\.yaml.*{cause}"):
        load_crop("fig", write(text))
