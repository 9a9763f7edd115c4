"""Points and directions: as arrays for numpy, and as tuples for compiled loops."""

from numpy.typing import NDArray

from orchardeye.robot.kernel import step

type Vector = tuple[float, float, float]


def moved(move: NDArray, points: NDArray) -> NDArray:
    """`(..., 3)` points carried by a 4x4 transform."""
    return points @ move[:3, :3].T + move[:3, 3]


@step
def vector(values: NDArray) -> Vector:
    return values[0], values[1], values[2]


@step
def dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@step
def plus(point: Vector, way: Vector, length: float) -> Vector:
    return point[0] + way[0] * length, point[1] + way[1] * length, point[2] + way[2] * length


@step
def squared_distance(first: NDArray | Vector, second: NDArray | Vector) -> float:
    return (first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2 + (first[2] - second[2]) ** 2
