"""Pascal VOC as LabelImg writes it: an XML file for each image.

Coordinates are taken as they stand, with no shift by one, since LabelImg applies none.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import defusedxml.ElementTree

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.formats.sheets import (
    MAX_SHEET_BYTES,
    Label,
    Sheet,
    clean_name,
    number,
    read_sheets,
    stated_size,
)
from orchardeye.annotations.layout import Tree, base_name
from orchardeye.annotations.problems import ERROR, Problem, Problems
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress
from orchardeye.core.reading import read_bytes

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = ("truncated", "occluded", "difficult")


def read(tree: Tree, problems: Problems, progress: Progress) -> Dataset:
    return read_sheets(tree, tree.files[".xml"], _parse, problems, progress)


def _root(file: Path) -> Element:
    content = read_bytes(file, MAX_SHEET_BYTES)
    # An entity needs a `<!` declaration (with zero bytes in UTF-16). Without one, the
    # standard parser is as safe, and quicker.
    may_declare = b"<!" in content or b"\0" in content
    try:
        return (defusedxml.ElementTree if may_declare else ElementTree).fromstring(content.lstrip())
    except defusedxml.DefusedXmlException as error:
        raise OrchardeyeError(f"{file}: declares XML entities, which are not expanded") from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise OrchardeyeError(f"{file}: not valid XML: {error}") from error


@lru_cache
def _plain(tag: str) -> str:
    return tag.rpartition("}")[2].lower()


def _children(parent: Element | None) -> dict[str, Element]:
    return {} if parent is None else {_plain(child.tag): child for child in parent}


def _texts(children: dict[str, Element]) -> dict[str, str]:
    return {tag: text for tag, child in children.items() if (text := (child.text or "").strip())}


def _parse(file: Path, problems: Problems) -> Sheet | None:
    root = _root(file)
    if _plain(root.tag) != "annotation":
        problems.add("file left out", file, f"its root is <{root.tag}>, not VOC's <annotation>")
        return None
    children = _children(root)
    fields, size = _texts(children), _texts(_children(children.get("size")))
    stated = stated_size(size.get("width"), size.get("height"), str(file))
    labels = []
    for count, element in enumerate((child for child in root if _plain(child.tag) == "object"), 1):
        try:
            labels.append(_label(element, f"{file}, object {count}", problems))
        except OrchardeyeError as error:
            problems.append(Problem(ERROR, str(error)))
    return Sheet(base_name(fields.get("filename", fields.get("path", ""))), stated, labels)


def _label(element: Element, place: str, problems: Problems) -> Label:
    children = _children(element)
    box_element = children.get("bndbox", children.get("bbox"))
    fields, corners = _texts(children), _texts(_children(box_element))
    if "name" not in fields or not corners:
        raise OrchardeyeError(f"{place}: has no {'<bndbox>' if 'name' in fields else '<name>'}")
    x0, y0, x1, y1 = (number(corners.get(tag), place, f"<{tag}>") for tag in _CORNERS)
    if x0 > x1 or y0 > y1:
        problems.add("corners swapped", place, "a minimum is above its maximum")
    attributes: dict[str, Any] = {
        flag: 1 for flag in _FLAGS if fields.get(flag, "").lower() in ("1", "1.0", "true", "yes")
    }
    if fields.get("pose", "Unspecified").lower() != "unspecified":
        attributes["pose"] = fields["pose"]
    box = (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
    return Label(clean_name(fields["name"]), box, place, attributes=attributes)
