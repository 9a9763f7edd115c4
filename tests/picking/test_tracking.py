import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from orchardeye.robot.tracking import MAX_TRACKS, Tracker
from orchardeye.robot.tracks import SIGHTING

NOISE_M = 0.002


def hung(count, length_m, seed):
    rng, centers = np.random.default_rng(seed), np.zeros((0, 3))
    while len(centers) < count:
        center = rng.uniform((-0.7, -0.5, 0.85), (length_m + 0.7, 0.5, 1.3))
        if (np.linalg.norm(centers - center, axis=1) > 0.075).all():
            centers = np.vstack([centers, center])
    return centers


def sightings(centers, rng=None):
    centers = np.reshape(centers, (-1, 3)).astype(float)
    seen, ranges = np.zeros(len(centers), SIGHTING), np.linalg.norm(centers, axis=1)
    seen["center"] = centers + (rng.normal(0, NOISE_M / 3**0.5, centers.shape) if rng else 0)
    seen["diameter"], seen["sigma"], seen["visible"] = 0.075, NOISE_M, 0.6
    seen["ray"], seen["span"] = centers / ranges[:, None], 0.07 / ranges
    return seen


def follow(views, tracker=None):
    tracker = tracker or Tracker()
    return [
        tracker.update(seen, index / 30, np.eye(4), True)[:2] for index, seen in enumerate(views)
    ]


@pytest.mark.parametrize(
    ("step_m", "posed", "pose_error_m", "count"),
    [(0.06, True, 0, 150), (0.06, True, 0.015, 150), (0.01, False, 0, 150), (0.01, False, 0, 16),
     (0.15, False, 0, 150)],
)  # fmt: skip
def test_each_fruit_has_one_id_along_a_row(step_m, posed, pose_error_m, count):
    rng, centers, tracker, pairs = np.random.default_rng(0), hung(count, 2, 1), Tracker(), set()
    for index, x in enumerate(np.arange(0, 2, step_m)):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_rotvec(np.sin(np.multiply(x, (9, 7, 5))), True).as_matrix()
        pose[0, 3] = x
        local = (centers - pose[:3, 3]) @ pose[:3, :3]
        hidden = np.sin(x * 12 + np.arange(count)) > 0.6
        rows = rng.permutation(np.flatnonzero((abs(local[:, 0]) < 0.7) & ~hidden))
        pose[:3, 3] += rng.normal(0, pose_error_m, 3)
        given = pose if posed else np.eye(4)
        ids, refined, _ = tracker.update(sightings(local[rows], rng), index / 30, given, posed)
        kept = refined["diameter"] > 0
        assert refined["center"][kept] == pytest.approx(local[rows][kept], abs=0.008)
        pairs |= set(zip(rows.tolist(), ids.tolist(), strict=True))
    fruit, ids = ({pair[side] for pair in pairs} for side in (0, 1))
    assert len(pairs) <= 1.01 * min(len(fruit), len(ids))


def test_more_views_refine_a_centre_and_sigma_stays_honest():
    rng, centers = np.random.default_rng(0), hung(60, 0, 2)
    _, refined = follow(sightings(centers, rng) for _ in range(20))[-1]
    errors = np.linalg.norm(refined["center"] - centers, axis=1)
    assert np.sqrt(np.mean(errors**2)) < 0.6 * NOISE_M
    assert (refined["sigma"] > NOISE_M / 2).all() and (refined["sigma"] < NOISE_M).all()


@pytest.mark.parametrize("hertz", [0.2, 1, 2])
def test_a_swaying_fruit_is_followed(hertz):
    rng, times = np.random.default_rng(0), np.arange(120) / 30
    path = np.outer(np.sin(2 * np.pi * hertz * (times - 1).clip(0)), (0.03, 0, 0.01)) + (0, 0, 1)  # noqa: RUF005
    results = follow(sightings(center, rng) for center in path)
    errors = np.linalg.norm([seen["center"][0] for _, seen in results] - path, axis=1)
    assert {ids[0] for ids, _ in results} == {1}
    assert np.sqrt(np.mean(errors**2)) < 1.2 * NOISE_M and errors.max() < 3 * NOISE_M


def test_a_wrong_range_is_refused_but_a_lasting_one_is_another_fruit():
    results = follow(sightings((0, 0, z)) for z in (1, 1, 1, 0.85, 1, 1.1, 1.1, 1.1))
    assert [ids[0] for ids, _ in results] == [1] * 7 + [2]
    ranges = [seen["center"][0, 2] if seen["diameter"][0] > 0 else None for _, seen in results]
    assert ranges == pytest.approx([1, 1, 1, None, 1, None, None, 1.1])


def test_a_first_place_that_was_unsure_is_corrected_under_the_same_id():
    unsure = sightings((0, 0, 0.9))
    unsure["sigma"] = 0.01
    ids, seen = follow([unsure, sightings((0, 0, 1))])[-1]
    assert (ids[0], seen["center"][0, 2]) == (1, pytest.approx(1))


def test_a_fruit_without_depth_keeps_its_id_but_gets_no_remembered_place():
    blank = sightings((0.1, 0, 1))
    blank["center"] = blank["diameter"] = np.nan
    results = follow([blank, sightings((0.1, 0, 1)), blank])
    assert [ids[0] for ids, _ in results] == [1, 1, 1]
    assert np.isnan(results[-1][1]["diameter"][0])


def test_a_fruit_that_is_boxed_twice_keeps_its_id_whichever_box_is_located():
    twice = sightings([(0, 0, 1), (0.015, 0, 1)])
    twice["center"][0] = twice["diameter"][0] = np.nan
    twice["center"][1] = 0, 0, 1
    results = follow([sightings((0, 0, 1)), twice, twice])
    assert [ids.tolist() for ids, _ in results] == [[1], [2, 1], [2, 1]]


def test_the_fruit_behind_a_picked_one_is_another():
    tracker = Tracker()
    follow([sightings((0, 0, 1))], tracker)
    tracker.mark(1)
    assert tracker.update(sightings((0, 0, 1.09)), 1, np.eye(4), True)[0].tolist() == [2]


def test_no_id_carries_over_to_other_trees_or_to_an_earlier_time():
    tracker, views = Tracker(), [(1, 0), (2, 1), (2, -5)]
    ids = [
        tracker.update(sightings(hung(80, 0, seed)), t, np.eye(4), False)[0] for seed, t in views
    ]
    assert len(set(np.concatenate(ids))) == 240


def test_the_longest_unseen_are_forgotten_first():
    tracker, seen = Tracker(), sightings(hung(128, 0, 3))

    def visit(place, time_s):
        pose = np.eye(4)
        pose[0, 3] = 10 * place
        return tracker.update(seen, time_s, pose, True)[0].tolist()

    first = [visit(place, place) for place in range(MAX_TRACKS // 128 + 1)]
    assert visit(1, 100) == first[1]
    assert not set(visit(0, 101)) & set(first[0])
