"""What is wrong with a data set, file by file."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from orchardeye.core.errors import OrchardeyeError

log = logging.getLogger(__name__)

ERROR = "error"
MISSING_IMAGE = "missing image"


class Problem(NamedTuple):
    kind: str
    """`ERROR`, or the name of something that reading repaired or left out."""
    message: str
    """The file, the place in it, and the cause."""


class Problems(list[Problem]):
    def add(self, kind: str, where: object, cause: str) -> None:
        self.append(Problem(kind, f"{where}: {cause}"))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Note an error instead of raising it, so that one bad file does not hide the next."""
        try:
            yield
        except OrchardeyeError as error:
            self.append(Problem(ERROR, str(error)))

    def raise_errors(self, advice: str = "") -> None:
        if errors := [message for kind, message in self if kind == ERROR]:
            raise OrchardeyeError(listed(errors, 5, "\n") + (advice if len(errors) > 5 else ""))

    def announce(self) -> None:
        """Raise the errors if there are any; else log each kind of problem with its count."""
        self.raise_errors("; `orchardeye check` lists them all")
        messages = defaultdict(list)
        for kind, message in self:
            messages[kind].append(message)
        for kind, found in messages.items():
            log.warning("%s (%d):\n  %s", kind, len(found), listed(found, 3, "\n  "))


def listed(items: Collection[object], limit: int = 10, separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    shown = [str(item) for item, _ in zip(items, range(limit), strict=False)]
    more = [f"and {len(items) - limit} more"] if len(items) > limit else []
    return separator.join(shown + more)
