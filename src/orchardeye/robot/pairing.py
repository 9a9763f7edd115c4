"""Pairing the rows and columns of a table of costs."""

import numpy as np
from numpy.typing import NDArray


def cheapest_pairs(costs: NDArray) -> tuple[list[int], list[int]]:
    """Rows and their columns, each used once, the cheapest first. Only finite costs pair."""
    possible = np.flatnonzero(costs < np.inf)
    rows, columns = np.divmod(possible[costs.ravel()[possible].argsort()], costs.shape[1])
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return list(pairs), list(pairs.values())
