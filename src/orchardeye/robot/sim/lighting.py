"""How bright each vertex looks, by day and under the robot's own lamp."""

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.sim.mesh import Mesh, unit
from orchardeye.robot.sim.raster import rasterize

_TO_SUN = unit(np.array([0.35, -0.75, -0.55]))
_SHADOW_CELL_M = 0.008


def facing(mesh: Mesh, eye: NDArray) -> tuple[NDArray, NDArray]:
    """For each vertex, the direction to the eye and the normal of the side that it sees."""
    to_eye = unit(eye - mesh.vertices)
    return to_eye, mesh.normals * np.sign(np.vecdot(mesh.normals, to_eye))[:, None]


def lit_colors(mesh: Mesh, eye: NDArray, night: bool) -> NDArray:
    to_eye, normals = facing(mesh, eye)
    if night:
        to_light, ambient = to_eye, np.array(0.03)
        direct = 0.6 / np.square(mesh.vertices - eye).sum(axis=1)
    else:
        to_light, direct = _TO_SUN, 0.55 * _sunlit(mesh)
        ambient = 0.6 - 0.22 * normals[:, 1] + 0.12 * np.vecdot(normals, to_eye)
    diffuse = ambient + direct * np.vecdot(normals, to_light).clip(0)
    shine = np.vecdot(normals, unit(to_eye + to_light)).clip(0) ** 40 * (0.12 + 0.5 * direct)
    sheen = 0 if night else 0.14 * (-normals[:, 1]).clip(0) ** 2
    return mesh.colors * diffuse[:, None] + (shine + sheen)[:, None]


def _sunlit(mesh: Mesh) -> NDArray:
    """Whether each vertex is the first thing that the sun meets."""
    across = unit(np.cross(_TO_SUN, (0, 1, 0)))
    cells = mesh.vertices @ np.stack([across, np.cross(_TO_SUN, across)], axis=1) / _SHADOW_CELL_M
    cells -= np.floor(cells.min(axis=0))
    distance = -mesh.vertices @ _TO_SUN
    columns, rows = np.round(cells).astype(int).T
    size = (columns.max() + 1, rows.max() + 1)
    first = rasterize(cells, distance, np.zeros((len(cells), 0)), mesh.triangles, size).z
    return distance < first[rows, columns] + 0.025
