"""Small least-squares problems, without LAPACK, which numba would take from scipy."""

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.kernel import step


@step
def add_rows(columns: NDArray, used: int, count: int, normal: NDArray) -> None:
    """Add `count` weighted equations in the first `used` unknowns to the normal equations.

    Each row of `columns` holds one unknown's slopes, and its last row the residuals.
    """
    last = len(normal) - 1
    for a in range(used + 1):
        first = a if a < used else last
        for b in range(a + 1):
            second, total = b if b < used else last, np.float32(0)
            for i in range(count):
                total += columns[first, i] * columns[second, i]
            normal[first, second] += total


@step
def solve(normal: NDArray) -> None:
    """Sweep the lower triangle in place. The last row becomes the solution, followed by the sum
    of squares that remains; the rest becomes minus the covariance."""
    size = len(normal)
    for a in range(size):
        for b in range(a):
            normal[b, a] = normal[a, b]
    for pivot in range(size - 1):
        inverse = 1 / normal[pivot, pivot]
        for a in range(size):
            if a != pivot:
                factor = normal[a, pivot] * inverse
                for b in range(size):
                    normal[a, b] -= factor * normal[pivot, b]
                normal[a, pivot] = factor
        for b in range(size):
            normal[pivot, b] *= inverse
        normal[pivot, pivot] = -inverse
