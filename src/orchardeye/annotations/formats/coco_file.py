"""One COCO file, of labels or of predictions, checked and sorted into images."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import Any

import numpy as np
from hotcoco import mask as rle_tools
from numpy.typing import NDArray

from orchardeye.annotations import outlines
from orchardeye.annotations.dataset import Sample, Source
from orchardeye.annotations.formats.sheets import clean_name, stated_size
from orchardeye.annotations.outlines import Outline
from orchardeye.annotations.problems import ERROR, Problems, listed
from orchardeye.core.boxes import from_xywh
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import MAX_PIXELS, Size

type Row = dict[str, Any]
type ImageId = int | str

OBJECT_FIELDS = frozenset(
    {"id", "image_id", "category_id", "bbox", "area", "iscrowd", "segmentation", "score"}
)
IMAGE_FIELDS = frozenset({"id", "file_name", "width", "height"})


def rows_of(content: object, key: str, file: Path) -> list[Row]:
    rows = content.get(key) if isinstance(content, dict) else content
    if not isinstance(rows, list):
        raise OrchardeyeError(f"{file}: not a COCO file: it has no list of {key}")
    if set(map(type, rows)) - {dict}:
        index = next(index for index, row in enumerate(rows) if not isinstance(row, dict))
        raise OrchardeyeError(f"{file}, {key}[{index}]: expected an object with fields")
    return rows


def plain_id(value: object) -> Any:
    """An id in one spelling: 7, 7.0 and "7" are the same."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str):
        return int(value) if value.strip().isdecimal() and len(value) < 100 else value
    return value if isinstance(value, int) else None


def other_fields(row: Row, known: Container[str]) -> Row:
    return {key: value for key, value in row.items() if key not in known}


def field_of(rows: Sequence[Row], key: str) -> list[Any]:
    return list(map(dict.get, rows, repeat(key), strict=False))


def distinct_ids(rows: Sequence[Row], key: str) -> set[Any]:
    ids = field_of(rows, key)
    try:
        return set(map(plain_id, set(ids)))
    except TypeError:
        return set(map(plain_id, ids))


def read_categories(content: Row, file: Path) -> dict[int, str]:
    """Names by id, in the order of the ids."""
    categories: dict[int, str] = {}
    for index, row in enumerate(rows_of(content, "categories", file)):
        identity, name = plain_id(row.get("id")), row.get("name")
        if not isinstance(identity, int) or name is None or not clean_name(name):
            raise OrchardeyeError(f"{file}, categories[{index}]: needs a whole id and a name")
        if categories.setdefault(identity, clean_name(name)) != clean_name(name):
            raise OrchardeyeError(f"{file}, categories[{index}]: the id {identity} is used twice")
    return dict(sorted(categories.items()))


def read_images(content: Row, file: Path, categories: Mapping[int, str]) -> dict[ImageId, Sample]:
    """The images without objects, in the order of their ids, by which pycocotools breaks ties."""
    images: dict[ImageId, Sample] = {}
    for index, row in enumerate(rows_of(content, "images", file)):
        where, identity = f"{file}, images[{index}]", plain_id(row.get("id"))
        if identity is None or identity in images:
            cause = "has no id" if identity is None else f"the id {identity} is used twice"
            raise OrchardeyeError(f"{where}: {cause}")
        size = stated_size(row.get("width"), row.get("height"), where)
        name = str(row.get("file_name") or identity).strip().replace("\\", "/")
        others = other_fields(row, IMAGE_FIELDS)
        source = Source(file, size, False, identity, categories, others)
        images[identity] = Sample(Path(name), size, source=source)
    return dict(sorted(images.items(), key=lambda item: (isinstance(item[0], str), item[0])))


class Objects:
    """A file's annotations as columns. A row that cannot be read is noted and left out."""

    def __init__(self, rows: list[Row], file: Path, problems: Problems, key: str = "annotations"):
        self.rows, self.file, self.problems, self._key = rows, file, problems, key
        self.sound = np.ones(len(rows), bool)
        self.fields: set[str] = set().union(*rows)

    def place(self, index: int) -> str:
        identity = f" (id {self.rows[index]['id']})" if "id" in self.rows[index] else ""
        return f"{self.file}, {self._key}[{index}]{identity}"

    def refuse(self, index: int, cause: str) -> None:
        if self.sound[index]:
            self.problems.add(ERROR, self.place(index), cause)
        self.sound[index] = False

    def indices(self, key: str, index_of: Mapping[Any, int], known_as: str) -> NDArray:
        """Look up an id field. Ids that are not known give one error, which lists them."""
        ids = field_of(self.rows, key)
        try:
            found = np.fromiter(map(index_of.__getitem__, ids), int, len(ids))
        except KeyError, TypeError:
            ids = list(map(plain_id, ids))
            found = np.array([index_of.get(identity, -1) for identity in ids], int)
        if unknown := np.flatnonzero(found < 0).tolist():
            strays = dict.fromkeys("(none)" if ids[row] is None else ids[row] for row in unknown)
            cause = f"{key} {listed(strays, 20)}: not among {known_as}"
            self.problems.add(ERROR, self.place(unknown[0]), cause)
            self.sound[unknown] = False
        return found

    def numbers(self, key: str, required: bool = False) -> NDArray:
        """A field with one number; NaN where it is absent."""
        if key not in self.fields and not required:
            return np.full(len(self.rows), np.nan)
        values = field_of(self.rows, key)
        try:
            column = np.fromiter(values, float, len(values))
        except ValueError, TypeError, OverflowError:
            column = np.array([_floats(value, ()) for value in values])
        for index in np.flatnonzero(~np.isfinite(column)).tolist():
            if required or values[index] is not None:
                self.refuse(index, f"{key} must be a number")
        return column

    def boxes(self) -> NDArray:
        """Corners; NaN where a row has no `bbox` but an outline to take it from."""
        values = field_of(self.rows, "bbox")
        try:
            if set(map(type, values)) - {list} or set(map(len, values)) - {4}:
                raise ValueError
            xywh = np.fromiter(chain.from_iterable(values), float, 4 * len(values))
        except ValueError, TypeError, OverflowError:
            xywh = np.array([_floats(value, (4,)) for value in values])
        boxes = from_xywh(xywh.reshape(-1, 4))
        for index in np.flatnonzero(~np.isfinite(boxes).all(axis=1)).tolist():
            if values[index] or not self.rows[index].get("segmentation"):
                self.refuse(index, "bbox must be four numbers: x, y, width, height")
        return boxes

    def outlines(self, image: NDArray, sizes: Sequence[Size], boxes: NDArray) -> NDArray | None:
        """Each row's outline, which also fills in a missing box; `None` if no row has one."""
        if "segmentation" not in self.fields:
            return None
        found = [given or None for given in field_of(self.rows, "segmentation")]
        boxless = np.isnan(boxes[:, 0]).tolist()
        for index, segmentation in enumerate(found):
            if segmentation is None or not self.sound[index]:
                continue
            try:
                found[index] = outline = _outline(segmentation, sizes[image[index]])
                if boxless[index]:
                    boxes[index] = outlines.bounds(outline) if outline else 0
            except (ValueError, TypeError, OverflowError) as error:
                self.refuse(index, f"segmentation: {error}")
        return np.fromiter(found, object, len(found)) if any(found) else None

    def attributes(self) -> NDArray | None:
        """Each row's fields that COCO does not define; `None` if no row has any."""
        if self.fields <= OBJECT_FIELDS:
            return None
        return np.array([other_fields(row, OBJECT_FIELDS) for row in self.rows])

    def by_image(self, image: NDArray, count: int) -> Iterator[NDArray]:
        """For each of `count` images, its sound rows in the file's order."""
        rows = np.flatnonzero(self.sound)
        rows = rows[np.argsort(image[rows], kind="stable")]
        for start, stop in pairwise(np.searchsorted(image[rows], np.arange(count + 1)).tolist()):
            yield rows[start:stop]


def _floats(value: object, shape: tuple[int, ...]) -> NDArray:
    try:
        return np.array(value, float).reshape(shape)
    except ValueError, TypeError, OverflowError:
        return np.full(shape, np.nan)


def _outline(segmentation: Any, size: Size) -> Outline | None:
    if isinstance(segmentation, dict):
        return _rle(segmentation, size)
    if not isinstance(segmentation, list):
        raise ValueError("expected a list of polygons, or RLE")
    parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
    polygons = [np.array(part, float) for part in parts]
    # Rasterising takes memory by the length of the edges, so a wild point is refused.
    reach = 4 * (max(size) or 2**14)
    if any(part.size % 2 or not np.abs(part).max(initial=0) <= reach for part in polygons):
        raise ValueError("a polygon must be x, y pairs in or near the image")
    return [part.reshape(-1, 2) for part in polygons if part.size >= 6] or None


def _rle(segmentation: Row, size: Size) -> Outline:
    counts, stated = segmentation.get("counts"), segmentation.get("size")
    if not isinstance(counts, str | list) or not isinstance(stated, list) or len(stated) != 2:
        raise ValueError("RLE needs counts and a size")
    height, width = map(int, stated)
    if (all(size) and (width, height) != size) or not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"the mask is {width}x{height}, but its image is {size[0]}x{size[1]}")
    if isinstance(counts, str):
        return rle_tools.rle_from_string(counts, height, width)
    if sum(counts) != width * height or min(counts) < 0:
        raise ValueError(f"the runs do not add up to {width}x{height} pixels")
    return outlines.from_runs(counts, (width, height))
