"""Arithmetic for small problems, inside kernels."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.kernel import scratch, single, step

MOST_ROWS = 16


@step
def log(value: float) -> float:
    """Unlike `math.log`, it runs on vectors. Good to 1e-5 between 0.01 and 100."""
    root = math.sqrt(math.sqrt(math.sqrt(value)))
    s = (root - single(1)) / (root + single(1))
    tail = single(16 / 3) + s * s * (single(16 / 5) + s * s * single(16 / 6.5))
    return s * (single(16) + s * s * tail)


@step
def hypot(a: float, b: float) -> float:
    """`math.hypot` is a call to a careful library."""
    return math.sqrt(a * a + b * b)


@step
def median(values: NDArray, count: int) -> float:
    """Of the first `count`, by ranks: on so few, quicker than sorting."""
    low = high = 0.0
    for i in range(count):
        below = 0
        for j in range(len(values)):
            below += (j < count) & (values[j] < values[i] or (values[j] == values[i]) & (j < i))
        low = values[i] if below == (count - 1) // 2 else low
        high = values[i] if below == count // 2 else high
    return (low + high) / 2


@step
def fill(array: NDArray, value: float) -> None:
    for i in range(array.size):
        array.flat[i] = value


@step
def multiply_out(columns: NDArray, normal: NDArray) -> None:
    """The lower triangle of the normal equations.

    Each row of `columns` holds one unknown's weighted slopes, and the last the residuals.
    """
    for a in range(len(columns)):
        for b in range(a + 1):
            total = single(0)
            for i in range(columns.shape[1]):
                total += columns[a, i] * columns[b, i]
            normal[a, b] = normal[b, a] = total


@step
def solve(normal: NDArray) -> None:
    """Factor the lower triangle in place, as LDL'. The last row becomes the solution, followed by
    the sum of squares that remains; the diagonal, the inverse of D."""
    size = np.uint64(len(normal))
    one, column = np.uint64(1), scratch(np.float64, MOST_ROWS)
    last = size - one
    for pivot in range(last):
        inverse = normal[pivot, pivot] = 1 / normal[pivot, pivot]
        for b in range(size):
            column[b] = normal[b, pivot] if b > pivot else 0.0
        for a in range(pivot + one, size):
            factor = normal[a, pivot] * inverse
            # Whole rows: loops of one length run on vectors without stalling.
            for b in range(size):
                normal[a, b] = factor if b == pivot else normal[a, b] - factor * column[b]
    for back in range(one, last):
        solved = last - back
        for b in range(solved):
            normal[last, b] -= normal[last, solved] * normal[solved, b]


@step
def variance(normal: NDArray, unknown: int) -> float:
    """After `solve`. Uses the row's upper part as working space."""
    total = normal[unknown, unknown]
    for a in range(unknown + 1, len(normal) - 1):
        part = -normal[a, unknown]
        for b in range(unknown + 1, a):
            part -= normal[a, b] * normal[unknown, b]
        normal[unknown, a] = part
        total += part * part * normal[a, a]
    return total
