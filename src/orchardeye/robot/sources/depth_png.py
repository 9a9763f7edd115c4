"""A quick reader for 16-bit grey PNGs, whose decoding would otherwise set a folder's pace."""

import struct
from pathlib import Path

import deflate
import numpy as np
from numpy.typing import NDArray

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import MAX_PIXELS, read_raw
from orchardeye.core.reading import read_bytes
from orchardeye.robot.kernel import kernel, step

_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_GRAY_16_BIT_NOT_INTERLACED = bytes([16, 0, 0, 0, 0])
_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


def read_depth(path: Path) -> NDArray:
    """The same pixels as `core.images.read_raw`, which reads any other kind of file."""
    png = read_bytes(path)
    if not png.startswith(_START) or png[24:29] != _GRAY_16_BIT_NOT_INTERLACED:
        return read_raw(path)
    width, height = struct.unpack_from(">II", png, len(_START))
    if not 0 < width * height <= MAX_PIXELS:
        return read_raw(path)  # Which names the cause.
    try:
        inflated = deflate.zlib_decompress(_image_data(png), height * (1 + 2 * width))
        rows = np.frombuffer(inflated, np.uint8).reshape(height, 1 + 2 * width)
        if rows[:, 0].max() > _PAETH:
            raise ValueError("unknown filter")
    except (deflate.DeflateError, struct.error, ValueError) as error:
        raise OrchardeyeError(f"{path}: the image is damaged or incomplete") from error
    pixels = np.empty((height, width), np.uint16)
    _unfilter(rows, np.zeros(width, np.uint16), pixels)
    return pixels


def _image_data(png: bytes) -> bytes:
    parts, position, kind = [], 8, b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", png, position)
        if kind == b"IDAT":
            parts.append(png[position + 8 : position + 8 + length])
        position += length + 12
    return b"".join(parts)


@step
def _paeth(left: int, above: int, corner: int) -> int:
    to_left, to_above = abs(above - corner), abs(left - corner)
    to_corner = abs(left + above - 2 * corner)
    nearest = above if to_above <= to_corner else corner
    return left if to_left <= min(to_above, to_corner) else nearest


@kernel
def _unfilter(rows: NDArray, above: NDArray, pixels: NDArray) -> None:
    """Undo PNG's row filters, which predict a pixel's high and low bytes separately."""
    for y in range(len(pixels)):
        kind, row, out = rows[y, 0], rows[y, 1:], pixels[y]
        high = low = corner = 0
        if kind in (_NONE, _UP):
            kept = 0xFFFF if kind == _UP else 0
            for x in range(len(out)):
                up = above[x] & kept
                out[x] = (row[2 * x] + (up >> 8)) << 8 | (row[2 * x + 1] + up) & 255
        elif kind == _SUB:
            for x in range(len(out)):
                high, low = high + row[2 * x], low + row[2 * x + 1]
                out[x] = high << 8 | low & 255
        else:
            for x in range(len(out)):
                up = above[x] & 0xFFFF  # As a signed number.
                if kind == _AVERAGE:
                    high, low = (high + (up >> 8)) >> 1, (low + (up & 255)) >> 1
                else:
                    high = _paeth(high, up >> 8, corner >> 8)
                    low = _paeth(low, up & 255, corner & 255)
                high, low, corner = (high + row[2 * x]) & 255, (low + row[2 * x + 1]) & 255, up
                out[x] = high << 8 | low
        above = out
