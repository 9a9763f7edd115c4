import numpy as np
from balls import rays_of

from orchardeye.robot.depth import ray_at, ray_table
from orchardeye.robot.kernel import kernel
from orchardeye.robot.sim.sensor import kinect


@kernel
def look_up(table, column, row):
    return ray_at(table, np.float32(column), np.float32(row))


def test_tabulated_rays_agree_with_opencv_up_to_the_last_pixel():
    lens = kinect().depth
    rng, exact = np.random.default_rng(0), rays_of(lens)
    for column, row in [(0, 0), (639, 575), *rng.integers(0, lens.size, (200, 2)).tolist()]:
        miss = exact[row, column, :2] - look_up(ray_table(lens), column, row)
        assert abs(miss).max() * lens.fx < 0.1
