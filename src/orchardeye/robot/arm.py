"""The robot that carries the camera: `robot.yaml`."""

import math
import os
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import yaml
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from orchardeye.core.reading import read_yaml, validated
from orchardeye.core.writing import write_text
from orchardeye.robot.rigid import from_position_and_quaternion, to_position_and_quaternion

type MountingKind = Literal["fixed", "wrist"]
# The upper bounds catch lengths typed in millimetres.
type Coordinate = Annotated[float, Field(ge=-10, le=10)]
type Position = tuple[Coordinate, Coordinate, Coordinate]
type Values = Annotated[
    list[str],
    Field(min_length=1),
    BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given),
]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Mounting(_Section):
    """The colour camera's pose: in the robot's base if `fixed`, in its flange if on the `wrist`."""

    kind: MountingKind
    position_m: Position
    quaternion_xyzw: tuple[float, float, float, float]

    @field_validator("quaternion_xyzw")
    @classmethod
    def _unit(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if abs(math.hypot(*quaternion) - 1) >= 0.02:
            raise ValueError(f"its length must be 1, not {math.hypot(*quaternion):.3f}")
        return quaternion

    @classmethod
    def from_matrix(cls, kind: MountingKind, matrix: NDArray) -> Self:
        values = np.round(to_position_and_quaternion(matrix), 7).tolist()
        return cls(kind=kind, position_m=values[:3], quaternion_xyzw=values[3:])

    @property
    def matrix(self) -> NDArray:
        return from_position_and_quaternion((*self.position_m, *self.quaternion_xyzw))


class Reach(_Section):
    """The shell in which picking points must lie: about the base, or without one the camera."""

    center_m: Position = (0, 0, 0)
    min_m: float = Field(default=0, ge=0)
    max_m: float = Field(gt=0, le=20)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_m >= self.max_m:
            raise ValueError("min_m must be less than max_m")
        return self

    def covers(self, points: NDArray) -> NDArray:
        distances = np.linalg.norm(points - self.center_m, axis=-1)
        return (distances >= self.min_m) & (distances <= self.max_m)


class Gripper(_Section):
    """By default, a suction cup 40 mm across that takes fruit of any size."""

    opening_m: float | None = Field(default=None, gt=0, le=1)
    """The widest fruit that it holds."""
    clearance_m: float = Field(default=0.02, gt=0, le=0.3)
    """The radius of the corridor that must be free around its axis."""
    corridor_m: float = Field(default=0.15, gt=0, le=1)
    """How far back from the picking point that corridor runs."""
    max_tilt_deg: float = Field(default=60, ge=0, le=75)
    """How far the approach may turn from the camera's line of sight."""


class PickOnly(_Section):
    """The values that a fruit may have. `unsure` excludes it too, unless it is listed."""

    type: Values | None = None
    quality: Values | None = None
    ripeness: Values | None = None


class Robot(_Section):
    version: Literal[1] = 1
    mounting: Mounting | None = None
    reach: Reach | None = None
    gripper: Gripper = Gripper()
    pick_only: PickOnly | None = None

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Robot:
        return validated(Robot, read_yaml(Path(path)), path)

    def save(self, path: str | os.PathLike[str]) -> None:
        content = self.model_dump(mode="json", exclude_none=True)
        write_text(Path(path), yaml.safe_dump(content, sort_keys=False, default_flow_style=None))
