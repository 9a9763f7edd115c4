"""CSV files as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import read_text

_HEADER_WITHIN_LINES = 50
_GROUPED = re.compile(r"-?\d{1,3}([ ,.])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
"""Thousands marked one way and decimals another, which leaves no doubt: `1.200,5`."""


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    """The file and line, for messages."""
    cells: dict[str, str]
    decimal_comma: bool

    def number(self, column: str) -> float:
        text = unicodedata.normalize("NFKC", self.cells[column]).replace("\N{MINUS SIGN}", "-")
        if ("," in text or " " in text) and (grouped := _GROUPED.fullmatch(text)):
            text = text.replace(grouped[1], "").replace(",", ".")
        try:
            value = float(text.replace(",", ".") if self.decimal_comma else text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise OrchardeyeError(
                f"{self.place}: {column} must be a number such as 1234.5, not {text[:40]!r}"
            )
        return value


def read_table(path: Path, required: Collection[str | tuple[str, ...]]) -> list[Row]:
    """The rows below the header that names the `required` columns, keyed by lower-case name.

    A tuple stands for any one of its names.
    Commas, semicolons or tabs may separate the cells. Titles and blank rows are passed over.
    """
    text = read_text(path)
    choices = [(names,) if isinstance(names, str) else names for names in required]
    for delimiter in ",;\t":
        lines = _lines(text, delimiter, path)
        for number, cells in lines:
            columns = [re.sub(r"[\s_-]+", "_", cell.lower()) for cell in cells]
            if all(set(names) & set(columns) for names in choices):
                return _rows(path, columns, [line for line in lines if line[1] != cells])
            if number > _HEADER_WITHIN_LINES:
                break
    wanted = ", ".join(" or ".join(names[:3]) for names in choices)
    raise OrchardeyeError(f"{path}: found no header with the columns {wanted}")


def _lines(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for line in reader:
            if any(cells := [cell.strip() for cell in line]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise OrchardeyeError(f"{path}, line {reader.line_num}: {error}") from error


def _rows(path: Path, columns: list[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    if repeated := next((name for name in columns if name and columns.count(name) > 1), None):
        raise OrchardeyeError(f"{path}: two columns are named {repeated}")
    # Beside numbers with a decimal point, a comma could only be grouping thousands.
    decimal_comma = not any(
        re.fullmatch(r"[-+]?[\d,]*\.\d+", cell) for _, cells in lines for cell in cells
    )
    rows = []
    for number, cells in lines:
        place = f"{path}, line {number}"
        if any(cells[len(columns) :]):
            raise OrchardeyeError(f"{place}: more cells than the header has; decimal commas?")
        padded = cells + [""] * len(columns)
        rows.append(Row(place, dict(zip(columns, padded, strict=False)), decimal_comma))
    return rows
