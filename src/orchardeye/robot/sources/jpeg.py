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
    return None if lacks_end(picture) else picture


def lacks_end(picture: Picture) -> bool:
    # A camera may pad its buffer. Within the scan, these two bytes can only be the end marker.
    content = picture.encoded or b""
    return picture.is_jpeg and content.rfind(b"\xff\xd9") < content.find(b"\xff\xda")
