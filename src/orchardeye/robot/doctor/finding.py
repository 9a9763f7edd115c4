"""The outcome of one check."""

from typing import Literal, NamedTuple

type Status = Literal["ok", "note", "fail"]
"""A note limits what can be done; a failure stops the robot from working."""


class Finding(NamedTuple):
    topic: str
    status: Status
    detail: str
    fix: str | None = None
