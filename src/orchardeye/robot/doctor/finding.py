"""The outcome of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    topic: str
    status: Literal["ok", "note", "fail"]
    """A note limits what can be done; a failure stops the robot from working."""
    detail: str
    fix: str | None = None
