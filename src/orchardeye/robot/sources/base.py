"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from orchardeye.robot.frame import Frame


class Source(ABC):
    """A context manager that iterates frames."""

    live = False
    """Whether it runs in real time, and so skips to its newest frame."""
    count: int | None = None
    """How many frames it holds, where that is known beforehand."""
    dropped = 0
    """Captures so far that were incomplete, damaged or, when live, overtaken."""

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def close(self) -> None:  # noqa: B027
        """Release the device or file. Safe to repeat, and while another thread is reading."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
