"""Errors that a user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager


class OrchardeyeError(Exception):
    """A problem with the input or the setup. The message names the file and the cause."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional part, so that their absence says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise OrchardeyeError(
            f"this needs {error.name}: in the orchardeye checkout, run pip install '.[{extra}]'"
        ) from error
