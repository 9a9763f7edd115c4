import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy import ring

from orchardeye.core import masks

circles = st.tuples(st.floats(90, 210), st.floats(90, 110), st.floats(8, 70))


def disc(x, y, radius):
    box = np.array([x - radius, y - radius, x + radius, y + radius])
    return masks.from_polygons([ring((x, y), radius)], box), box


def center_and_area(mask, box):
    image = np.zeros((200, 300))
    region, coverage = masks.paste(mask, box, (300, 200))
    image[region] = coverage / 255
    rows, columns = np.indices(image.shape) + 0.5
    return [np.average(axis, weights=image) for axis in (columns, rows)], image.sum()


@given(circles)
def test_a_pasted_disc_has_the_circles_center_and_area(circle):
    center, area = center_and_area(*disc(*circle))
    assert center == pytest.approx(circle[:2], abs=0.1)
    assert area == pytest.approx(np.pi * circle[2] ** 2, rel=0.02)


@given(circles, st.lists(st.floats(-0.1, 0.15), min_size=4, max_size=4))
def test_another_box_holds_the_same_outline(circle, growth):
    mask, box = disc(*circle)
    new_box = box + np.multiply(growth, (-1, -1, 1, 1)) * circle[2]
    (outline,) = masks.to_polygons(masks.moved(mask, box, new_box), new_box)
    assert np.hypot(*(outline - circle[:2]).T) == pytest.approx(circle[2], rel=0.03)


def test_windows_of_any_size_and_number_sample_their_own_pixels():
    column_centers = np.tile(np.arange(400, dtype=np.float32) + 0.5, (400, 1))
    rng = np.random.default_rng(0)
    corners, sides = rng.uniform(1, 90, (900, 2)), rng.uniform(4, 300, (900, 1))
    grids = masks.sample_all(column_centers, np.hstack([corners, corners + sides]), 32)
    assert grids[:, 7] == pytest.approx(corners[:, :1] + sides * np.arange(0.5, 32) / 32, abs=0.04)
