"""Arithmetic for small problems. Numba's own solvers would load scipy, which is slow to import."""

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.kernel import single, step


def median(values: NDArray) -> NDArray:
    """Along the last axis; several times quicker than numpy's on arrays this small."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., count // 2] + ordered[..., (count - 1) // 2]) / 2


@step
def add_rows(columns: NDArray, normal: NDArray) -> None:
    """Add weighted equations to the lower triangle of the normal equations.

    Each row of `columns` holds one unknown's slopes, and the last the residuals.
    """
    for a in range(len(columns)):
        for b in range(a + 1):
            total = single(0)
            for i in range(columns.shape[1]):
                total += columns[a, i] * columns[b, i]
            normal[a, b] += total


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
