"""Tables with a row for each image."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.formats.sheets import clean_name
from orchardeye.annotations.layout import Tree, folded, spelling, split_named, stem_of
from orchardeye.annotations.problems import listed
from orchardeye.classify.attributes import FRUIT, QUALITY, RIPENESS, plain
from orchardeye.classify.image_sets import Entry, image_set
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.table import Row, read_table

log = logging.getLogger(__name__)

TABLE_SUFFIXES = (".csv", ".tsv")
_FILE = (
    "file", "filename", "image", "file_name", "path", "file_path", "filepath", "image_path",
    "image_name", "image_id", "id",
)  # fmt: skip
_CLASS = ("label", "class", "class_name", "category")
_ATTRIBUTES = {
    FRUIT: ("fruit", "type", "fruit_type", "species"),
    QUALITY: ("quality", "grade", "condition", "freshness"),
    RIPENESS: ("ripeness", "maturity"),
}


class NothingLabeled(OrchardeyeError):
    """A table labels none of the images, as a mere list of the classes does."""


def read_label_rows(table: Path) -> list[Row]:
    labels = _CLASS + tuple(name for names in _ATTRIBUTES.values() for name in names)
    return read_table(table, (_FILE, labels))


def tabled_set(tables: Mapping[Path, list[Row]], tree: Tree) -> Dataset:
    images, attributes, missing, blank = _Images(tree), {}, [], []
    entries: dict[Path, Entry] = {}
    for table, rows in tables.items():
        table_split = split_named(*tree.place(table), *spelling(table.stem).split())
        for row in rows:
            name, (label, values) = _cell(row, _FILE) or "", _label(row)
            if not (name and label):
                blank.append(row.place)
            elif image := images.find(name, table.parent, row.place):
                split = _split(row) or table_split or tree.split_of(image)
                entry = Entry(image, label, split, row.cells.get("group") or None)
                if spelling((first := entries.setdefault(image, entry)).label) != spelling(label):
                    raise OrchardeyeError(f"{row.place}: {name} is also labelled {first.label}")
                attributes[label] = values
            else:
                missing.append(f"{row.place}: {name}")
    if not entries:
        cause = f"found none of the images: {listed(missing, 2)}" if missing else "no labels"
        raise NothingLabeled(f"{listed(tables)}: {cause}")
    left_out: dict[str, Sequence[object]] = {
        "no such image": missing,
        "no file or no label": blank,
        "without a label": [image for image in tree.images if image not in entries],
    }
    for cause, places in left_out.items():
        if places:
            log.warning("Left out, %s (%d): %s", cause, len(places), listed(places, 3, "; "))
    if len({tuple(values) for values in attributes.values()}) > 1:
        raise OrchardeyeError(f"{listed(tables)}: do not have the same columns of labels")
    return image_set(list(entries.values()), attributes if all(attributes.values()) else None)


def _cell(row: Row, columns: tuple[str, ...]) -> str | None:
    return next((row.cells[column] for column in columns if column in row.cells), None)


def _label(row: Row) -> tuple[str, dict[str, str]]:
    """The class, which joins the row's labels, and its attributes. A blank cell voids it."""
    cells = {attribute: _cell(row, columns) for attribute, columns in _ATTRIBUTES.items()}
    stated = {attribute: _typed(cell) for attribute, cell in cells.items() if cell is not None}
    label = _cell(row, _CLASS)
    parts = [*stated.values(), *([] if label is None else [_typed(label)])]
    values = {attribute: plain(value, attribute) for attribute, value in stated.items()}
    return "/".join(parts) if all(parts) else "", values if label is None else {}


def _typed(cell: str) -> str:
    """Without a closing period or full-width letters, which would make a class of their own."""
    return unicodedata.normalize("NFKC", clean_name(cell)).rstrip(". ")


def _split(row: Row) -> str | None:
    name = _cell(row, ("split", "set", "subset"))
    if name and not split_named(name):
        raise OrchardeyeError(f"{row.place}: the split must be train, val or test, not {name!r}")
    return split_named(name or "")


class _Images:
    """Finds an image by its name, whatever folders, letter case and suffix the table gives it."""

    def __init__(self, tree: Tree) -> None:
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for image in tree.images:
            parts = self._key(image.parts)
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(image)

    @staticmethod
    def _key(parts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(folded, (*parts[:-1], stem_of(parts[-1]))))

    def find(self, name: str, folder: Path, place: str) -> Path | None:
        parts = Path(name.replace("\\", "/")).parts or (name,)
        key = self._key(parts)
        endings = (self._key(folder.parts + parts), *(key[start:] for start in range(len(key))))
        found = next(filter(None, map(self._by_ending.get, endings)), [])
        if len(found) > 1:
            found = [image for image in found if image.is_relative_to(folder)] or found
            found = [image for image in found if image.name == parts[-1]] or found
        if len(found) > 1:
            raise OrchardeyeError(f"{place}: {name} could be either {found[0]} or {found[1]}")
        return found[0] if found else None
