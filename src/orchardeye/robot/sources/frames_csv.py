"""A folder's `frames.csv`: when, and from where, each frame was taken."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from numpy.typing import NDArray

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import is_image
from orchardeye.core.table import Row, read_table
from orchardeye.robot.naming import naming
from orchardeye.robot.rigid import from_position_and_quaternion

TIME_COLUMNS = ("frame", "time_s")
POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")


class Entry(NamedTuple):
    stem: str
    time_s: float | None = None
    pose: NDArray | None = None


def read_frames_csv(path: Path, stems: Collection[str]) -> list[Entry]:
    """The rows, in order of time, with each name spelt as in `stems` where it is one of them."""
    rows = read_table(path, TIME_COLUMNS)
    spellings: dict[str, list[str]] = {}
    for stem in stems:
        spellings.setdefault(loose_name(stem), []).append(stem)
    posed = any(row.cells.get(column) for row in rows for column in POSE_COLUMNS)
    if posed and (missing := [name for name in POSE_COLUMNS if name not in rows[0].cells]):
        raise OrchardeyeError(f"{path}: a pose also needs the columns {', '.join(missing)}")
    timed = any(row.cells["time_s"] for row in rows)
    entries: dict[str, Entry] = {}
    for row in rows:
        stem = row.cells["frame"]
        if stem not in stems:
            matches = spellings.get(loose_name(stem), [stem])
            if len(matches) > 1:
                raise OrchardeyeError(f"{row.place}: {stem} could be {' or '.join(matches)}")
            stem = matches[0]
        if stem in entries:
            raise OrchardeyeError(f"{row.place}: frame {stem} is listed twice")
        time_s = row.number("time_s") if timed else None
        entries[stem] = Entry(stem, time_s, read_pose(row) if posed else None)
    return sorted(entries.values(), key=lambda entry: entry.time_s or 0)


def read_pose(row: Row) -> NDArray:
    values = [row.number(column) for column in POSE_COLUMNS]
    with naming(row.place):
        return from_position_and_quaternion(values)


def loose_name(name: str) -> str:
    """What survives of a name when a spreadsheet takes it for a number, or a person types it."""
    path = Path(name.replace("\\", "/"))
    stem = path.stem if is_image(path) else name
    number = re.fullmatch(r"(\d+)([.,]0+)?", stem)
    return (number[1].lstrip("0") or "0") if number else stem.casefold()
