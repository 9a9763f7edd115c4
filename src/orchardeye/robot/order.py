"""The order in which to pick: the front of a cluster first, then the shortest next move."""

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.kernel import kernel

CLUSTER_GAP_M = 0.03
"""Fruit whose skins are nearer than this belong to one cluster."""


def picking_order(centers: NDArray, diameters: NDArray) -> NDArray:
    """Row numbers, beginning near the camera, in whose frame the centres are."""
    ranges = np.linalg.norm(centers, axis=1)
    products = centers @ centers.T
    travel = ranges[:, None] ** 2 + ranges**2 - 2 * products
    touching = (diameters[:, None] + diameters) / 2
    # How far the row's fruit lies beside the line of sight to the column's, squared like `travel`.
    aside = ranges[:, None] ** 2 - (products / ranges) ** 2
    related = (travel < (touching + CLUSTER_GAP_M) ** 2) | (aside < touching**2)
    precedes = related & (ranges[:, None] < ranges)
    order = np.empty(len(centers), int)
    _walk(ranges, travel, precedes, precedes.sum(axis=0), order)
    return order


@kernel
def _walk(
    costs: NDArray, travel: NDArray, precedes: NDArray, waiting: NDArray, order: NDArray
) -> None:
    """Always on to the nearest fruit that waits for no other."""
    for step in range(len(order)):
        nearest = -1
        for row in range(len(order)):
            if waiting[row] == 0 and (nearest < 0 or costs[row] < costs[nearest]):
                nearest = row
        order[step], costs, waiting[nearest] = nearest, travel[nearest], -1
        for row in range(len(order)):
            waiting[row] -= precedes[nearest, row]
