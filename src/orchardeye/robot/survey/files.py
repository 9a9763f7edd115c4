"""A survey's results as files."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from orchardeye.core.images import write_image
from orchardeye.core.writing import write_text
from orchardeye.robot.survey.picture import draw_survey
from orchardeye.robot.survey.result import SIZE_CLASS_MM, Survey

FILES = ("fruits.csv", "fruits.ply", "sizes.csv", "survey.json", "map.png")
_FRUIT_COLUMNS = "id x_m y_m z_m diameter_m sigma_m sightings pickable label recording"


def write_files(survey: Survey, out: Path) -> None:
    table, cloud, sizes, summary, picture = (out / name for name in FILES)
    fruit_rows = (
        (
            number,
            *fruit.center_m,
            fruit.diameter_m,
            fruit.sigma_m,
            fruit.sightings,
            int(fruit.pickable),
            _as_text(fruit.label),
            _as_text(fruit.recording),
        )
        for number, fruit in enumerate(survey.fruits, 1)
    )
    size_rows = ((low, low + SIZE_CLASS_MM, count) for low, count in survey.size_classes().items())
    write_text(table, _csv(_FRUIT_COLUMNS.split(), fruit_rows))
    write_text(cloud, _ply(survey))
    write_text(sizes, _csv(("from_mm", "to_mm", "count"), size_rows))
    write_text(summary, json.dumps(survey.to_dict()) + "\n")
    write_image(picture, draw_survey(survey))


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _ply(survey: Survey) -> str:
    # Doubles, since a float would round map coordinates such as UTM to half a metre.
    properties = [f"property double {name}" for name in ("x", "y", "z", "diameter")]
    points = [" ".join(map(str, (*fruit.center_m, fruit.diameter_m))) for fruit in survey.fruits]
    header = ["ply", "format ascii 1.0", f"element vertex {len(points)}", *properties, "end_header"]
    return "\n".join([*header, *points, ""])
