"""The ChArUco board: printing it, and finding it in a picture."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture
from orchardeye.core.writing import write_bytes
from orchardeye.robot.lens import Lens

COLUMNS, ROWS = 7, 5
MARKER_SHARE = 0.75
MIN_CORNERS = 8
_PIXELS_PER_SQUARE = 480


class Sighting(NamedTuple):
    corners_m: NDArray
    """`(N, 3)`, on the board."""
    pose: NDArray
    """4x4: the board in the camera's frame."""


@dataclass(frozen=True)
class Board:
    """Seven squares by five, with markers from OpenCV's `DICT_4X4_50`."""

    square_mm: float = 35

    def __post_init__(self) -> None:
        if not 5 <= self.square_mm <= 300:
            raise OrchardeyeError(f"a square's side is 5 to 300 millimetres, not {self.square_mm}")

    def pattern(self) -> NDArray:
        """The squares alone, as a grey image."""
        size = (COLUMNS * _PIXELS_PER_SQUARE, ROWS * _PIXELS_PER_SQUARE)
        return self._charuco().generateImage(size)

    def save(self, path: Path) -> None:
        """A PDF or PNG that prints at the true size. The default fits A4 and US Letter."""
        kind = path.suffix.upper().removeprefix(".")
        if kind not in ("PDF", "PNG"):
            raise OrchardeyeError(f"{path}: the board is written as .pdf or .png")
        margin = _PIXELS_PER_SQUARE * 2 // 5
        page = Image.fromarray(np.pad(self.pattern(), margin, constant_values=255))
        caption = (
            f"Print at 100%. The {COLUMNS} squares of a row span {COLUMNS * self.square_mm:g} mm."
        )
        ImageDraw.Draw(page).text((margin, page.height - margin * 0.6), caption, 0, font_size=44)
        dpi = _PIXELS_PER_SQUARE / self.square_mm * 25.4
        encoded = io.BytesIO()
        page.convert("1", dither=Image.Dither.NONE).save(encoded, kind, dpi=(dpi, dpi))
        write_bytes(path, encoded.getvalue())

    def find(self, picture: Picture, lens: Lens) -> Sighting | None:
        charuco = self._charuco()
        grey = cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2GRAY)
        pixels, ids, _, _ = cv2.aruco.CharucoDetector(charuco).detectBoard(grey)
        if ids is None or len(ids) < MIN_CORNERS:
            return None
        corners = np.array(charuco.getChessboardCorners(), float)[ids.ravel().astype(int)]
        rays = np.ascontiguousarray(lens.rays(pixels.reshape(-1, 2))[:, :2])
        if not np.isfinite(rays).all():
            return None
        _, turn, shift = cv2.solvePnP(corners, rays, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)
        turn, shift = cv2.solvePnPRefineLM(corners, rays, np.eye(3), None, turn, shift)
        return Sighting(corners, to_matrix(turn, shift))

    def _charuco(self) -> cv2.aruco.CharucoBoard:
        side_m = self.square_mm / 1000
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
        return cv2.aruco.CharucoBoard((COLUMNS, ROWS), side_m, side_m * MARKER_SHARE, markers)


def to_matrix(turn: NDArray, shift: NDArray) -> NDArray:
    """The 4x4 transform of a rotation vector and a translation."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
    return matrix
