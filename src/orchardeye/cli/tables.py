"""Tables on standard output."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.cells import cell_len

if TYPE_CHECKING:
    from orchardeye.annotations.summary import Table


def print_tables(tables: Iterable[Table]) -> None:
    """Plain columns that are never cut or wrapped, so that scripts can read them too."""
    for table in tables:
        widths = [max(map(cell_len, column)) for column in zip(*table.rows, strict=True)]
        print(f"\n{table.title}" if table.title else "")
        for label, *cells in table.rows:
            pairs = zip(cells, widths[1:], strict=True)
            figures = [" " * (width - cell_len(cell)) + cell for cell, width in pairs]
            print("  ".join([label + " " * (widths[0] - cell_len(label)), *figures]).rstrip())
