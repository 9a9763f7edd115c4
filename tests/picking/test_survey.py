import csv
import json
import logging
import shutil

import numpy as np
import pytest
from picking.balls import DIAMETER, row_of_balls, write_coco, write_drive

from orchardeye import OrchardeyeError
from orchardeye.core.images import Picture
from orchardeye.robot.crops import load_crop
from orchardeye.robot.survey.merging import MappedFruit, combined
from orchardeye.robot.survey.recording import Settings, without_flickers
from orchardeye.robot.survey.run import run_survey

CENTERS = row_of_balls(24, 1.8)


@pytest.fixture(scope="module")
def row(tmp_path_factory):
    """Two overlapping drives with poses, and a whole one without."""
    folder = tmp_path_factory.mktemp("row")
    found = write_drive(folder / "a", CENTERS, np.arange(0.2, 0.9, 0.1))
    found |= write_drive(folder / "b", CENTERS, np.arange(1.6, 0.9, -0.1))
    found |= write_drive(folder / "free", CENTERS, np.arange(0.2, 1.7, 0.1), posed=False)
    write_coco(folder / "found.json", found, label="=apple")
    return folder


def survey(row, sources, out, **options):
    settings = Settings(load_crop("apple"), detections=row / "found.json")
    return run_survey([str(source) for source in sources], settings, out, **options)


def assert_mapped(centers, tolerance_m=0.004):
    distances = np.linalg.norm(np.array(centers)[:, None] - CENTERS, axis=2)
    assert len(centers) == len(CENTERS)
    assert distances.min(axis=0).max() < tolerance_m


def test_overlapping_drives_count_each_fruit_once(cli, row, tmp_path):
    options = "--detections", row / "found.json", "--crop", "apple", "--out", tmp_path, "--json"
    result = json.loads(cli("survey", row / "a", row / "b", *options).stdout)
    assert result["count"] == 24 < sum(each["count"] for each in result["recordings"])
    assert_mapped([fruit["center_m"] for fruit in result["fruits"]])
    diameters = [fruit["diameter_m"] for fruit in result["fruits"]]
    assert diameters == pytest.approx([DIAMETER] * 24, abs=0.003)

    table = list(csv.DictReader((tmp_path / "fruits.csv").read_text().splitlines()))
    assert_mapped([[float(line[axis]) for axis in ("x_m", "y_m", "z_m")] for line in table])
    assert table[0]["label"] == "'=apple"
    header, points = (tmp_path / "fruits.ply").read_text().split("end_header\n")
    assert "element vertex 24" in header
    assert_mapped(np.loadtxt(points.splitlines())[:, :3])
    sizes = np.loadtxt(tmp_path / "sizes.csv", delimiter=",", skiprows=1, ndmin=2)
    assert sizes[:, 2].sum() == 24 and set(sizes[:, 0]) <= {75, 80}
    assert Picture.of(tmp_path / "map.png").rgb.std() > 10


def test_without_poses_the_map_starts_at_the_first_camera(row, tmp_path):
    fruits = survey(row, [row / "free"], tmp_path).fruits
    assert_mapped([np.add(fruit.center_m, (0.2, 0, 0)) for fruit in fruits], tolerance_m=0.015)


def test_only_what_is_both_rare_and_unsure_is_a_flicker():
    usual = {"recording": "a", "label": "apple", "center_m": (0, 0, 1), "diameter_m": 0.07}
    seen = [(30, 0.002)] * 5 + [(30, 0.008), (2, 0.002), (2, 0.008)]
    fruits = [MappedFruit(**usual, pickable=True, sightings=n, sigma_m=sigma) for n, sigma in seen]
    assert without_flickers(fruits) == fruits[:-1]


def test_a_damaged_recording_costs_no_other_and_a_rerun_resumes(row, tmp_path, caplog):
    copy = shutil.copytree(row / "b", tmp_path / "b")
    picture = next((copy / "color").iterdir())
    whole = picture.read_bytes()
    picture.write_bytes(whole[:100])
    first = survey(row, [copy, row / "a"], tmp_path / "out")
    assert picture.name in first.failed[str(copy)]
    assert [each.source for each in first.recordings] == [str(row / "a")]

    picture.write_bytes(whole)
    read = set()
    with caplog.at_level(logging.INFO):
        second = survey(
            row, [copy, row / "a"], tmp_path / "out", progress=lambda task, *_: read.add(task)
        )
    assert read == {"b", "Recordings"} and "1 of 2" in caplog.text
    assert len(second.fruits) == 24 and not second.failed

    picture.unlink()
    assert survey(row, [copy], tmp_path / "out").recordings[0].frames == 6


def test_users_files_are_left_alone(row, tmp_path):
    (tmp_path / "fruits.csv").write_text("mine")
    with pytest.raises(OrchardeyeError, match="not from a survey"):
        survey(row, [row / "a"], tmp_path)
    with pytest.raises(OrchardeyeError, match="lies in the recording"):
        survey(row, [row / "a"], row / "a" / "color")


def test_different_rows_recorded_from_the_same_origin_are_not_merged():
    def mapped(centers):
        fields = {"recording": "", "label": "", "sigma_m": 0.002, "sightings": 5, "pickable": True}
        return [MappedFruit(center_m=center, diameter_m=0.07, **fields) for center in centers]

    first, second = np.random.default_rng(0).uniform(0, (30, 1, 0.5), (2, 600, 3)).tolist()
    assert len(combined([mapped(first), mapped(second)])) == 1200


def test_a_cluster_address_must_be_one(row, tmp_path):
    with pytest.raises(OrchardeyeError, match="HOST:PORT"):
        survey(row, [row / "a"], tmp_path, cluster="local")


@pytest.fixture
def two_nodes(tmp_path, monkeypatch):
    """A Ray cluster on loopback that contacts nothing else."""
    # Without this file the head asks cloud metadata services where it is, statistics or not.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "file:///dev/null")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Loopback, on any system.
    monkeypatch.setenv("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # Read on import, which is here.
    monkeypatch.setenv("RAY_health_check_period_ms", "300")
    cluster = pytest.importorskip("ray.cluster_utils").Cluster()
    options = {"num_cpus": 1, "object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
    try:
        cluster.add_node(include_dashboard=False, **options)
        cluster.add_node(**options)
        yield cluster
    finally:
        cluster.shutdown()


def test_a_cluster_that_loses_a_node_gives_the_same_result(row, tmp_path, two_nodes):
    def lose_a_node(*_):
        for node in list(two_nodes.worker_nodes):
            two_nodes.remove_node(node, allow_graceful=False)

    sources = [tmp_path / "missing", row / "a", row / "b"]
    result = survey(row, sources, tmp_path / "out", cluster=two_nodes.address, progress=lose_a_node)
    assert not two_nodes.worker_nodes and list(result.failed) == [str(tmp_path / "missing")]
    assert_mapped([fruit.center_m for fruit in result.fruits])
