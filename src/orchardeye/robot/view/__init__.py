"""A web page that shows what the robot sees."""

from orchardeye.core.errors import needs_extra

with needs_extra("view"):
    from orchardeye.robot.view.server import DEFAULT_ADDRESS, LiveView

__all__ = ["DEFAULT_ADDRESS", "LiveView"]
