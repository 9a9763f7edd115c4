"""What a `Picker` reports for one frame."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError

type CoordinateFrame = Literal["camera", "world", "robot"]


@dataclass(slots=True, eq=False)
class Fruit:
    """One fruit, in metres. The 3D fields are None when it could not be located."""

    id: int
    """The same for the same fruit from frame to frame; never repeated between stills."""
    label: str
    score: float
    box_xyxy: NDArray
    center_px: NDArray
    pickable: bool
    reason: str | None
    """Why it is not pickable."""
    center_m: NDArray | None = None
    pick_point_m: NDArray | None = None
    """Where `approach` meets the skin."""
    diameter_m: float | None = None
    sigma_m: float | None = None
    """The expected (root mean square) distance of `center_m` from the truth."""
    visible: float | None = None
    """The unhidden share, from 0 to 1."""
    approach: NDArray | None = None
    """The unit vector along which the gripper moves in. Checked only if `pickable`."""
    _camera_down: NDArray | None = field(default=None, repr=False)
    type: str | None = None
    """This and the next two are None unless the picker was asked for them; each can be `unsure`."""
    quality: str | None = None
    ripeness: str | None = None

    @property
    def located(self) -> bool:
        return self.center_m is not None

    def pose(self, standoff_m: float = 0.0) -> NDArray:
        """The gripper's 4x4 pose, `standoff_m` short of the picking point.

        Its z axis is `approach`, and its y axis is as near as can be to the image's down.
        """
        if self.approach is None or self.pick_point_m is None or self._camera_down is None:
            raise OrchardeyeError(f"fruit {self.id} has no pose: {self.reason}")
        right = np.cross(self._camera_down, self.approach)
        right /= np.linalg.norm(right)
        pose = np.eye(4)
        pose[:3, :3] = np.column_stack([right, np.cross(self.approach, right), self.approach])
        pose[:3, 3] = self.pick_point_m - standoff_m * self.approach
        return pose

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON types, with lengths to a micrometre."""
        grades = {"type": self.type, "quality": self.quality, "ripeness": self.ripeness}
        return {
            "id": self.id,
            "label": self.label,
            "score": round(self.score, 4),
            "box_xyxy": self.box_xyxy.tolist(),
            "center_px": _rounded(self.center_px, 2),
            "center_m": _rounded(self.center_m),
            "pick_point_m": _rounded(self.pick_point_m),
            "diameter_m": _rounded(self.diameter_m),
            "sigma_m": _rounded(self.sigma_m),
            "visible": _rounded(self.visible, 3),
            "approach": _rounded(self.approach, 7),
            "pickable": self.pickable,
            "reason": self.reason,
        } | {name: value for name, value in grades.items() if value}


@dataclass(frozen=True, eq=False)
class Scene:
    """The fruit in one frame: the pickable ones first, in picking order."""

    frame: str
    """The frame's name, or else a counter."""
    time_s: float | None
    coordinate_frame: CoordinateFrame
    fruits: list[Fruit]
    detections: Detections = field(repr=False)
    """Row for row with `fruits`; holds their masks."""
    camera_pose: NDArray = field(repr=False)
    """4x4: the colour camera in `coordinate_frame`."""
    world_pose: NDArray | None = field(default=None, repr=False)
    """4x4: the frame's pose, or else the camera's motion judged from the fruit."""
    age_s: float | None = None
    """For a live camera, the time from the capture until this scene was ready."""
    dropped: int | None = None
    """For a live camera, how many captures have given no scene so far."""

    @property
    def pickable(self) -> list[Fruit]:
        return [fruit for fruit in self.fruits if fruit.pickable]

    def to_dict(self) -> dict[str, Any]:
        live = {"age_s": _rounded(self.age_s, 4), "dropped": self.dropped}
        return {
            "frame": self.frame,
            "time_s": self.time_s,
            **({} if self.age_s is None else live),
            "coordinate_frame": self.coordinate_frame,
            "fruits": [fruit.to_dict() for fruit in self.fruits],
        }

    def to_json(self) -> str:
        """One line, as `orchardeye pick` prints it."""
        return json.dumps(self.to_dict(), allow_nan=False)


def _rounded(value: NDArray | float | None, digits: int = 6) -> list[float] | float | None:
    if isinstance(value, np.ndarray):
        return value.round(digits).tolist()
    return None if value is None else round(value, digits)
