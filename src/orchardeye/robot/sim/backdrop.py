"""What shows between the leaves: the next row, the ground and the sky."""

from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.lens import Lens

NEXT_ROW_M = 3.8
GROUND_M = 1.2
TEXEL_M = 0.006
_COARSE = 8
"""The backdrop is smooth, so one ray serves this many pixels each way."""


def backdrop_z(lens: Lens, pose: NDArray) -> NDArray:
    """Z in each pixel; 30 m where the sky shows."""
    return _enlarged(_hits(lens, pose)[1], lens)


def backdrop_colors(lens: Lens, pose: NDArray) -> NDArray:
    points, _ = _hits(lens, pose)
    texture = _texture()
    # The ground is the same sheet, folded towards the camera.
    rows = (points[..., 1] + NEXT_ROW_M - points[..., 2] - GROUND_M) / TEXEL_M + 600
    columns = points[..., 0] / TEXEL_M
    columns -= np.median(columns) // texture.shape[1] * texture.shape[1]
    places = _enlarged(np.dstack([columns.clip(-3e4, 3e4), rows.clip(0, len(texture) - 1)]), lens)
    return cv2.remap(texture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _hits(lens: Lens, pose: NDArray) -> tuple[NDArray, NDArray]:
    directions, origin = _coarse_rays(lens) @ pose[:3, :3].T, pose[:3, 3]
    with np.errstate(all="ignore"):
        to_planes = (np.array([GROUND_M, NEXT_ROW_M]) - origin[1:]) / directions[..., 1:]
    z = np.where(to_planes > 0, to_planes, np.inf).min(axis=-1).clip(max=30)
    return origin + directions * z[..., None], z


@lru_cache(maxsize=8)
def _coarse_rays(lens: Lens) -> NDArray:
    axes = ((np.arange(n := side // _COARSE) + 0.5) * side / n - 0.5 for side in lens.size)
    return np.nan_to_num(lens.rays(np.dstack(np.meshgrid(*axes))))


def _enlarged(coarse: NDArray, lens: Lens) -> NDArray:
    return cv2.resize(coarse.astype(np.float32), lens.size)


@cache
def _texture() -> NDArray:
    """Sky, foliage and grass from the top down; the ground begins at row 600."""
    rng = np.random.default_rng(0)
    texture = np.full((1100, 800, 3), (0.90, 0.94, 1.0), np.float32)
    texture[480:] = (0.50, 0.48, 0.30)
    rows = np.concatenate([rng.normal(370, 110, 14000), rng.uniform(500, 1100, 9000)])
    for row in rows.tolist():
        tint = (0.3, 0.44, 0.22) if row < 560 else (0.56, 0.58, 0.32)
        color = (rng.uniform(0.35, 1.4) * np.array(tint)).tolist()
        shape = ((rng.uniform(0, 800), row), (13, 6), rng.uniform(0, 180))
        cv2.ellipse(texture, shape, color, cv2.FILLED)
    return texture
