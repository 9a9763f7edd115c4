"""Reading users' files, with errors that name them."""

import json
import re
from collections import Counter
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, from_json

from orchardeye.core.errors import OrchardeyeError

MAX_FILE_BYTES = 2 << 30
MAX_TEXT_BYTES = 256 << 20
MAX_YAML_BYTES = 1 << 20
MAX_NESTING = 200
"""The JSON parser's own limit, which YAML is held to as well."""
_TOO_DEEP = f"nested beyond the limit of {MAX_NESTING} levels"
_NBSP = "\N{NO-BREAK SPACE}".encode()
_LAYOUT = re.compile(rb"(?m)(?:^|[:,])(?: |%b)+" % _NBSP)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise OrchardeyeError(f"{path}: larger than the limit of {limit >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise OrchardeyeError(f"{path}: {error.strerror}") from error


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise OrchardeyeError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def parse_json(content: bytes, origin: object) -> Any:
    try:
        return from_json(content.decode(json.detect_encoding(content)))
    except ValueError as error:
        cause = _TOO_DEEP if "recursion limit" in str(error) else f"not valid JSON: {error}"
        raise OrchardeyeError(f"{origin}: {cause}") from error


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path), path)


def read_yaml(path: Path) -> Any:
    # Text copied from a web page may be laid out with no-break spaces.
    content = _LAYOUT.sub(lambda gap: gap[0].replace(_NBSP, b" "), read_bytes(path, MAX_YAML_BYTES))
    try:
        loader = yaml.SafeLoader(content)
        if (root := loader.get_single_node()) is None:
            return None
        _check_nodes(root, path)
        return loader.construct_document(root)
    except RecursionError as error:
        raise OrchardeyeError(f"{path}: {_TOO_DEEP}") from error
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise OrchardeyeError(f"{path}: not valid YAML: {cause}") from error


def _check_nodes(root: yaml.Node, path: Path) -> None:
    """PyYAML lets a few aliases stand for any amount of content, and a key replace its twin."""
    pending, size = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        size += len(node.value)  # Characters or items, so at most the file's length if written out.
        if size > MAX_YAML_BYTES:
            raise OrchardeyeError(
                f"{path}: its aliases expand beyond the limit of {MAX_YAML_BYTES >> 20} MB"
            )
        if depth > MAX_NESTING:
            raise OrchardeyeError(f"{path}: {_TOO_DEEP}")
        if isinstance(node, yaml.SequenceNode):
            pending += ((item, depth + 1) for item in node.value)
        elif isinstance(node, yaml.MappingNode):
            pending += ((part, depth + 1) for pair in node.value for part in pair)
            keys = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
            if twice := [key for key, count in keys.items() if count > 1]:
                raise OrchardeyeError(f"{path}: the key {twice[0]} is given twice; keep one")


def validated[T: BaseModel](schema: type[T], content: object, origin: object) -> T:
    """Check parsed content against a schema; the error names `origin` and the first fields.

    Keys and keywords may be in any letter case, which is put right within `content`.
    """
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        problems = error.errors(include_input=False)
    if sum(_respell(content, problem) for problem in problems):
        return validated(schema, content, origin)
    causes = [
        f"{'.'.join(map(str, problem['loc'])) or 'content'}: {problem['msg']}"
        for problem in problems[:3]
    ]
    raise OrchardeyeError(f"{origin}: {'; '.join(causes)}")


def _respell(content: Any, problem: ErrorDetails) -> bool:
    """Give a refused key or keyword its plain spelling, and say whether that changed it."""
    try:
        *above, key = problem["loc"]
        parent = reduce(getitem, above, content)
        value = parent[key]
    except LookupError, TypeError, ValueError:
        return False
    if problem["type"] == "extra_forbidden":
        if (plain := re.sub(r"[ -]", "_", str(key).strip().lower())) not in parent:
            parent[plain] = parent.pop(key)
            return True
    elif problem["type"] == "literal_error" and isinstance(value, str):
        parent[key] = int(value) if re.fullmatch(r"\d{1,9}", value) else value.strip().lower()
        return parent[key] != value
    return False
