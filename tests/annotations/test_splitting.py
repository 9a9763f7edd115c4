from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from annotations.builders import files, jpeg, voc
from hypothesis import given, settings
from hypothesis import strategies as st

from orchardeye import OrchardeyeError
from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.loading import load_dataset
from orchardeye.annotations.splitting import grouping, split_dataset, with_validation


def orchard(count, seed=0, split=None):
    """Images of 12 trees with two common classes; a third is in ten images only."""
    random = np.random.default_rng(seed)
    samples = []
    for number in range(count):
        classes = np.append(random.integers(2, size=random.integers(9)), [2] * (number < 10))
        path = Path(f"tree{random.integers(12)}_{number}.jpg")
        samples.append(
            Sample(path, (9, 9), np.ones((len(classes), 4)), classes.astype(int), split=split)
        )
    return Dataset(("green", "ripe", "rare"), samples)


def splits_of(dataset):
    return [sample.split for sample in dataset.samples]


@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
def test_each_split_gets_its_share_of_every_class(seed):
    dataset = split_dataset(orchard(200, seed), val=0.2, test=0.1, seed=seed)
    assert Counter(splits_of(dataset)) == {"train": 140, "val": 40, "test": 20}
    totals = np.bincount(np.concatenate([sample.classes for sample in dataset.samples]))
    for split, share in (("val", 0.2), ("test", 0.1)):
        counts = np.bincount(np.concatenate([s.classes for s in dataset.subset(split).samples]))
        assert counts / totals == pytest.approx([share] * 3, abs=0.015)


def test_the_seed_decides():
    dataset = orchard(60)
    first, again, other = (splits_of(split_dataset(dataset, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert dataset.splits == ()


@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
def test_groups_stay_together(seed):
    dataset = split_dataset(orchard(120, seed), 0.25, 0.02, seed, grouping(r"^tree(\d+)"))
    places = {(sample.path.stem.partition("_")[0], sample.split) for sample in dataset.samples}
    assert len(places) == len(dict(places))
    assert dataset.splits == ("train", "val", "test")
    assert 15 <= len(dataset.subset("val")) <= 45


def test_identical_files_stay_together(tmp_path):
    contents = {f"{copy}{n}.jpg": jpeg(seed=n) for n in range(10) for copy in "ab"}
    dataset = split_dataset(load_dataset(files(tmp_path, contents | {"a0.xml": voc()})), val=0.4)
    assert splits_of(dataset)[:10] == splits_of(dataset)[10:]
    assert len(dataset.subset("val")) == 8


def test_validation_is_made_only_where_it_is_missing():
    held = orchard(5, split="test").samples
    dataset = with_validation(Dataset(orchard(0).names, [*orchard(40).samples, *held]))
    assert Counter(splits_of(dataset)) == {"train": 34, "val": 6, "test": 5}
    assert splits_of(with_validation(dataset, seed=5)).count("val") == 6
    assert {s.path for s in with_validation(dataset, seed=5).subset("val").samples} == {
        s.path for s in dataset.subset("val").samples
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"val": 0.7, "test": 0.3}, "less than 1"),
        ({"group": grouping("folder")}, "too few"),
        ({"group": grouping("^row")}, "does not match"),
    ],
)
def test_impossible_splits_are_refused(options, cause):
    with pytest.raises(OrchardeyeError, match=cause):
        split_dataset(orchard(20), **options)


def test_split_command_keeps_the_format(tmp_path, cli):
    stems = [f"tree{tree}/{shot}" for tree in range(4) for shot in range(2)]
    contents = {f"{stem}.jpg": ... for stem in stems}
    contents |= {f"{stem}.xml": voc(("apple", 8, 6, 24, 18)) for stem in stems}
    cli(
        "split",
        files(tmp_path / "in", contents),
        tmp_path / "out",
        "--group",
        "folder",
        "--val",
        0.25,
    )
    dataset = load_dataset(tmp_path / "out")
    assert (dataset.format, len(dataset), len(dataset.subset("val"))) == ("voc", 8, 2)
