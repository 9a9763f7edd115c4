"""Telling a torn JPEG from a whole one without decoding it."""

from collections.abc import Buffer

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture


def whole_jpeg(encoded: Buffer, origin: str) -> Picture | None:
    """The undecoded picture, or None if its header or its end is missing."""
    try:
        picture = Picture(bytes(encoded), origin)
    except OrchardeyeError:
        return None
    return None if picture.is_torn else picture
