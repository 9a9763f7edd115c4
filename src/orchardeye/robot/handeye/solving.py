"""The mounting that explains every sighting of the board, or the reason why none can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from orchardeye.core.errors import OrchardeyeError
from orchardeye.robot.arm import Mounting, MountingKind
from orchardeye.robot.handeye.board import Sighting, to_matrix
from orchardeye.robot.vectors import moved

MIN_VIEWS = 5
MAX_VIEWS = 500
MIN_SWING_DEG = 4
MAX_RESIDUAL_MM = 5.0
MAX_SCALE_ERROR = 0.01


class View(NamedTuple):
    name: str
    flange: NDArray
    """4x4, in the robot's base."""
    board: Sighting


@dataclass(frozen=True)
class Calibration:
    mounting: Mounting
    residuals_mm: dict[str, float]
    """For each view: from the board's corners as seen to where the arm's pose puts them (RMS)."""

    @property
    def residual_mm(self) -> float:
        return _rms(list(self.residuals_mm.values()))


class _Fit(NamedTuple):
    mounting: NDArray
    residuals_mm: NDArray
    scale: float
    """Of the board, against its stated size."""


def solve(
    views: Sequence[View], kind: MountingKind, max_residual_mm: float = MAX_RESIDUAL_MM
) -> Calibration:
    """For a `fixed` camera the board rides on the flange; for one on the `wrist` it lies still."""
    if not MIN_VIEWS <= len(views) <= MAX_VIEWS:
        raise OrchardeyeError(
            f"the board shows in {len(views)} pictures; "
            f"calibration takes {MIN_VIEWS} to {MAX_VIEWS}, and 15 is a good number"
        )
    _require_turns(np.array([view.flange[:3, :3] for view in views]))
    fit, rescaled = _fit(views, kind), _fit(views, kind, free_scale=True)
    residual, rescaled_residual = _rms(fit.residuals_mm), _rms(rescaled.residuals_mm)
    off_scale = abs(rescaled.scale - 1) > MAX_SCALE_ERROR
    if off_scale and rescaled_residual < min(max_residual_mm, 0.7 * residual):
        raise OrchardeyeError(
            f"the arm's moves make the board {rescaled.scale:.1%} of its stated size: "
            "measure its squares and give --square-mm"
        )
    if not residual <= max_residual_mm:
        raise OrchardeyeError(
            f"the residual is {residual:.1f} mm, over the limit of {max_residual_mm:g}: "
            + _likely_cause(views, kind, fit, max_residual_mm)
        )
    residuals = zip((view.name for view in views), fit.residuals_mm.tolist(), strict=True)
    return Calibration(Mounting.from_matrix(kind, fit.mounting), dict(residuals))


def _require_turns(rotations: NDArray) -> None:
    """The camera's offset along an axis shows only when that axis swings."""
    deviations = (rotations - rotations.mean(axis=0)).reshape(-1, 3)
    swings = np.degrees(np.linalg.svd(deviations, compute_uv=False) / np.sqrt(len(rotations)))
    if swings.min() < MIN_SWING_DEG:
        fault = "only translate" if swings.max() < MIN_SWING_DEG else "turn about one axis only"
        raise OrchardeyeError(
            f"the poses are degenerate: they {fault}. "
            "Tilt the flange 15 to 30 degrees each way about at least two axes"
        )


def _likely_cause(views: Sequence[View], kind: MountingKind, fit: _Fit, limit_mm: float) -> str:
    other: MountingKind = "wrist" if kind == "fixed" else "fixed"
    if _rms(_fit(views, other).residuals_mm) <= limit_mm:
        return f"the poses fit a {other} mounting, or else they are the base's in the flange"
    worst = views[int(fit.residuals_mm.argmax())]
    if _rms(_fit([view for view in views if view is not worst], kind).residuals_mm) <= limit_mm:
        return f"the picture {worst.name} disagrees with its pose; correct or remove it"
    return "check that each pose belongs to its picture, qw comes last, and the board is rigid"


def _fit(views: Sequence[View], kind: MountingKind, free_scale: bool = False) -> _Fit:
    """OpenCV's closed form, refined on the corners. In every view `link @ mounting @ seen` is the
    board's pose on whatever carries it."""
    links = np.array([view.flange for view in views])
    links = links if kind == "wrist" else np.linalg.inv(links)
    seen = np.array([view.board.pose for view in views])
    first = np.eye(4)
    first[:3, :3], first[:3, 3:] = cv2.calibrateHandEye(
        list(links[:, :3, :3]),
        list(links[:, :3, 3]),
        list(seen[:, :3, :3]),
        list(seen[:, :3, 3]),
        method=cv2.CALIB_HAND_EYE_PARK,
    )
    if not np.isfinite(first).all() or np.linalg.det(first) < 0:
        first = np.eye(4)  # Poses that no mounting explains; the residual will say so.
    first_board = links[0] @ first @ seen[0]

    def unpacked(steps: NDArray) -> tuple[NDArray, float, list[NDArray]]:
        mounting, scale = first @ to_matrix(steps[:3], steps[3:6]), 1 + steps[12:].sum()
        boards = np.linalg.inv(links @ mounting) @ first_board @ to_matrix(steps[6:9], steps[9:12])
        pairs = zip(boards, views, strict=True)
        return mounting, scale, [moved(pose, view.board.corners_m * scale) for pose, view in pairs]

    def misses(steps: NDArray) -> NDArray:
        _, scale, expected = unpacked(steps)
        return np.concatenate(expected).ravel() - scale * corners.ravel()

    measured = [moved(view.board.pose, view.board.corners_m) for view in views]
    corners = np.concatenate(measured)
    steps = least_squares(
        misses, np.zeros(12 + free_scale), loss="soft_l1", f_scale=0.002, max_nfev=40
    ).x
    mounting, scale, expected = unpacked(steps)
    residuals = [
        _rms(np.linalg.norm(predicted - scale * found, axis=1)) * 1000
        for predicted, found in zip(expected, measured, strict=True)
    ]
    return _Fit(mounting, np.array(residuals), scale)


def _rms(values: Sequence[float] | NDArray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
