"""Telling the user which file an error is about."""

from collections.abc import Iterator
from contextlib import contextmanager

from orchardeye.core.errors import OrchardeyeError


@contextmanager
def naming(origin: object) -> Iterator[None]:
    """Put `origin` before the message of an error raised by code that cannot know it."""
    try:
        yield
    except OrchardeyeError as error:
        raise OrchardeyeError(f"{origin}: {error}") from error
