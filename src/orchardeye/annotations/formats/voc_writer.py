"""Writing Pascal VOC, in the form that LabelImg opens."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.formats.output import (
    DECIMALS,
    Losses,
    Placed,
    make_folders,
    note_unwritten,
)
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, tracked

_FIELDS = frozenset({"pose", "truncated", "occluded", "difficult"})
_NOT_XML = re.compile("[\x00-\x1f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def write(
    dataset: Dataset, placed: list[Placed], root: Path, losses: Losses, progress: Progress
) -> None:
    names = [_text(name) for name in dataset.names]
    make_folders(placed, root, "annotations")
    (root / "classes.txt").write_text("".join(f"{name}\n" for name in dataset.names), "utf-8")
    for item in tracked(placed, "Writing", progress):
        sample = item.sample
        note_unwritten(sample, _FIELDS, losses)
        losses["outlines reduced to their boxes"] += sum(map(bool, sample.outlines))
        losses["crowds written as difficult objects"] += int(sample.crowd.sum())
        columns = zip(
            [names[index] for index in sample.classes.tolist()],
            sample.boxes.astype(float).round(DECIMALS).tolist(),
            sample.crowd.tolist(),
            sample.attributes,
            strict=True,
        )
        objects = "".join(_object(*row) for row in columns)
        item.path(root, "annotations", ".xml").write_text(
            f"<annotation>\n\t<filename>{_text(item.name)}</filename>\n\t<size>\n"
            f"\t\t<width>{sample.size[0]}</width>\n\t\t<height>{sample.size[1]}</height>\n"
            f"\t\t<depth>3</depth>\n\t</size>\n{objects}</annotation>\n",
            "utf-8",
        )


def _text(value: str) -> str:
    if _NOT_XML.search(value):
        raise OrchardeyeError(f"{value!r} holds a control character, which VOC cannot store")
    return escape(value, quote=False)


def _object(name: str, box: Sequence[float], crowd: bool, fields: Mapping[str, Any]) -> str:
    pose = _text(str(fields["pose"])) if "pose" in fields else "Unspecified"
    occluded = "\t\t<occluded>1</occluded>\n" if fields.get("occluded") else ""
    return (
        f"\t<object>\n\t\t<name>{name}</name>\n\t\t<pose>{pose}</pose>\n"
        f"\t\t<truncated>{bool(fields.get('truncated')):d}</truncated>\n{occluded}"
        f"\t\t<difficult>{crowd or bool(fields.get('difficult')):d}</difficult>\n\t\t<bndbox>\n"
        f"\t\t\t<xmin>{box[0]:.12g}</xmin>\n\t\t\t<ymin>{box[1]:.12g}</ymin>\n"
        f"\t\t\t<xmax>{box[2]:.12g}</xmax>\n\t\t\t<ymax>{box[3]:.12g}</ymax>\n"
        "\t\t</bndbox>\n\t</object>\n"
    )
