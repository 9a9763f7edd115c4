"""Images as the squares that a network takes."""

import io
import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from orchardeye.core import boxes
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import ImageLike, Picture

CONTEXT = 1.15
_CHUNK = 8


def square(image: ImageLike, side: int, canvas: bool = False) -> NDArray:
    """Stretched to a square or, with `canvas`, fitted on a black one."""
    picture = _opaque(Picture.of(image))
    if not canvas:
        return picture.resized((side, side))
    width, height = (max(1, round(length * side / max(picture.size))) for length in picture.size)
    left, top = (side - width) // 2, (side - height) // 2
    pixels = np.zeros((side, side, 3), np.uint8)
    pixels[top : top + height, left : left + width] = picture.resized((width, height))
    return pixels


def around(picture: Picture, found: NDArray) -> list[NDArray]:
    """What a classifier is shown of each box: a slightly larger square, within the image."""
    reach, centers = CONTEXT * boxes.sizes(found).max(axis=1)[:, None] / 2, boxes.centers(found)
    squares = np.hstack([centers - reach, centers + reach]).clip(0, picture.size * 2)
    return [picture.rgb[top:bottom, left:right] for left, top, right, bottom in squares.astype(int)]


def _opaque(picture: Picture) -> Picture:
    """A cut-out on white. What a file stores under its transparent pixels is arbitrary."""
    if picture.is_jpeg or not picture.encoded:
        return picture
    try:
        with Image.open(io.BytesIO(picture.encoded)) as image:
            if not image.has_transparency_data:
                return picture
            cutout = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, SyntaxError, ValueError) as error:
        raise OrchardeyeError(f"{picture.origin}: the image is damaged or incomplete") from error
    white = Image.new("RGBA", cutout.size, "white")
    return Picture(np.asarray(Image.alpha_composite(white, cutout).convert("RGB")), picture.origin)


def on_all_cores[T, R](
    work: Callable[[T], R], items: Iterable[T]
) -> Generator[R | OrchardeyeError]:
    """Each item's result or error, in order, so that one damaged image does not end the job."""

    def attempt(item: T) -> R | OrchardeyeError:
        try:
            return work(item)
        except OrchardeyeError as error:
            return error

    cores = os.process_cpu_count() or 1
    chunks = batched(items, _CHUNK, strict=False)
    with ThreadPoolExecutor(cores) as pool:
        for results in pool.map(lambda c: list(map(attempt, c)), chunks, buffersize=2 * cores):
            yield from results
