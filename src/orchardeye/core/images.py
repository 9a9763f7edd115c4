"""The one image reader. Pixels are RGB and upright: an EXIF rotation is applied."""

import io
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import read_bytes
from orchardeye.core.writing import write_bytes

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 150_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}

type Size = tuple[int, int]
"""Width and height."""
type ImageLike = Picture | NDArray | bytes | str | os.PathLike[str]


class Header(NamedTuple):
    """What an image file says of itself, without decoding it."""

    format: str
    stored_size: Size
    orientation: int
    """The EXIF orientation, 1 to 8; 1 is upright as stored."""

    @property
    def size(self) -> Size:
        """The size once upright."""
        return self.stored_size[::-1] if self.orientation >= 5 else self.stored_size


def read_header(source: Path | IO[bytes], origin: object = None) -> Header:
    origin = origin or source
    too_large = f"{origin}: more than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(source, formats=_FORMATS) as image:
            # The PNG reader's own getexif decodes the whole picture to look for a trailing chunk.
            orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
            header = Header(
                str(image.format), image.size, orientation if orientation in range(1, 9) else 1
            )
    except Image.DecompressionBombError as error:
        raise OrchardeyeError(too_large) from error
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "not an image, or a damaged one"
        raise OrchardeyeError(f"{origin}: {cause}") from error
    if header.stored_size[0] * header.stored_size[1] > MAX_PIXELS:
        raise OrchardeyeError(too_large)
    return header


class Picture:
    """A colour image from a file, encoded bytes or an RGB array, decoded only as far as needed.

    `origin` names it in errors. `ir` is the same view in infrared, for models that use it.
    """

    def __init__(
        self, source: NDArray | bytes, origin: object = "image", ir: NDArray | None = None
    ):
        self.origin = origin
        self.ir = ir
        self.encoded: bytes | None = None
        self._resized: dict[Size, NDArray] = {}
        self.size: Size
        if isinstance(source, np.ndarray):
            if source.dtype != np.uint8 or source.shape[2:] != (3,) or not source.size:
                raise OrchardeyeError(
                    f"{origin}: expected RGB uint8 of shape (H, W, 3), "
                    f"got {source.dtype} of shape {source.shape}"
                )
            self.size = (source.shape[1], source.shape[0])
            self.rgb = np.ascontiguousarray(source)
            self.is_jpeg = False
        else:
            self.encoded = bytes(source)
            header = read_header(io.BytesIO(self.encoded), origin)
            self.size, self.is_jpeg = header.size, header.format in ("JPEG", "MPO")
            if self.is_jpeg:
                # An interrupted copy may end in reserved zeros, which would decode as pixels.
                self.encoded = self.encoded.rstrip(b"\0")

    @staticmethod
    def of(image: ImageLike) -> Picture:
        if isinstance(image, Picture):
            return image
        if isinstance(image, str | os.PathLike):
            return Picture(read_bytes(Path(image)), image)
        return Picture(image)

    @property
    def is_torn(self) -> bool:
        """Whether it is a JPEG without an end, judged without decoding it."""
        # Within the scan, these two bytes can only be the end marker.
        content = self.encoded or b""
        return self.is_jpeg and content.rfind(b"\xff\xd9") < content.find(b"\xff\xda")

    @cached_property
    def rgb(self) -> NDArray:
        """All pixels, `(H, W, 3)` uint8."""
        return _decode(self.encoded or b"", cv2.IMREAD_COLOR_RGB, self.origin)

    def resized(self, size: Size) -> NDArray:
        """The pixels at another size. A JPEG is shrunk while it is decoded, which is quicker."""
        if size not in self._resized:
            shrink = min(self.size[0] / size[0], self.size[1] / size[1])
            reduction = next((flag for by, flag in _REDUCTIONS.items() if by <= shrink), None)
            if self.encoded and self.is_jpeg and reduction:
                pixels = _decode(self.encoded, cv2.IMREAD_COLOR_RGB | reduction, self.origin)
            else:
                pixels = self.rgb
            self._resized[size] = resize(pixels, size)
        return self._resized[size]


def resize(pixels: NDArray, size: Size) -> NDArray:
    if pixels.shape[1::-1] == size:
        return pixels
    shrinking = size[0] < pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def read_raw(path: Path) -> NDArray:
    """A depth or infrared image, with the bit depth and channels that the file has."""
    encoded = read_bytes(path)
    read_header(io.BytesIO(encoded), path)
    return _decode(encoded, cv2.IMREAD_UNCHANGED, path)


def encode(pixels: NDArray, suffix: str) -> bytes:
    """An RGB or one-channel image as the bytes of a `.jpg` or `.png` file."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, stored)[1].tobytes()


def write_image(path: Path, pixels: NDArray) -> None:
    write_bytes(path, encode(pixels, path.suffix))


def is_image(path: Path) -> bool:
    """Whether the name is an image's. Hidden files, such as macOS's `._a.jpg`, are not."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def find_images(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the images anywhere below the folders named."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise OrchardeyeError(f"{path}: no such file or folder")
        inside = sorted(filter(is_image, path.rglob("*"))) if path.is_dir() else [path]
        if not inside:
            raise OrchardeyeError(f"{path}: holds no images")
        found += inside
    return list(dict.fromkeys(found))


def _decode(encoded: bytes, flags: int, origin: object) -> NDArray:
    pixels = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)
    if pixels is None:
        raise OrchardeyeError(f"{origin}: the image is damaged or incomplete")
    return pixels
