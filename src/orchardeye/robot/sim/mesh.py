"""Triangle meshes, the simulator's only kind of geometry."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BACKDROP, LEAF, BRANCH, STALK = -1, -2, -3, -4
"""Owners of what is not a fruit. A fruit's surface is owned by its id."""


class Mesh(NamedTuple):
    vertices: NDArray
    normals: NDArray
    colors: NDArray
    """RGB from 0 to 1, for each vertex."""
    owners: NDArray
    """For each vertex."""
    triangles: NDArray


def unit(vectors: NDArray) -> NDArray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def grid_triangles(rows: int, columns: int) -> NDArray:
    """Two triangles for each cell of a grid whose vertices are numbered row by row."""
    corners = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)[:-1, :-1]
    cell = np.array([[0, columns, 1], [1, columns, columns + 1]], np.int32)
    return (corners.reshape(-1, 1, 1) + cell).reshape(-1, 3)


def from_grids(points: NDArray, colors: NDArray, owners: NDArray | int) -> Mesh:
    """Sheets given as `(sheets, rows, columns, 3)` points, with an owner for each sheet."""
    sheets, rows, columns, _ = points.shape
    normals = unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=2)))
    firsts = np.arange(sheets, dtype=np.int32).reshape(-1, 1, 1) * (rows * columns)
    return Mesh(
        points.reshape(-1, 3),
        normals.reshape(-1, 3).astype(np.float32),
        np.broadcast_to(colors, points.shape).reshape(-1, 3).astype(np.float32),
        np.broadcast_to(owners, sheets).repeat(rows * columns).astype(np.int32),
        (firsts + grid_triangles(rows, columns)).reshape(-1, 3),
    )


def joined(meshes: Iterable[Mesh]) -> Mesh:
    shifted, first = [], 0
    for mesh in meshes:
        shifted.append(mesh._replace(triangles=mesh.triangles + first))
        first += len(mesh.vertices)
    return Mesh(*map(np.concatenate, zip(*shifted, strict=True)))


def scattered(corners: NDArray, spacing_m: float) -> tuple[NDArray, NDArray]:
    """Points about `spacing_m` apart on `(T, 3, 3)` triangles, and the triangle of each."""
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    divisions = np.ceil(longest / spacing_m).astype(int).clip(1)
    points, rows = [np.zeros((0, 3))], [np.zeros(0, int)]
    for count in np.unique(divisions):
        high, low = np.tril_indices(count + 1)
        weights = np.stack([count - high, high - low, low], axis=1) / count
        chosen = np.flatnonzero(divisions == count)
        points.append((weights @ corners[chosen]).reshape(-1, 3))
        rows.append(chosen.repeat(len(weights)))
    return np.concatenate(points), np.concatenate(rows)
