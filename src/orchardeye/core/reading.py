"""Reading users' files, with errors that name them."""

import json
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from pydantic_core import from_json

from orchardeye.core.errors import OrchardeyeError

if TYPE_CHECKING:
    from pydantic import BaseModel

MAX_FILE_BYTES = 2 << 30
MAX_TEXT_BYTES = 256 << 20
MAX_YAML_BYTES = 1 << 20
MAX_NESTING = 200
"""The JSON parser's own limit, which YAML is held to as well."""
_TOO_DEEP = f"nested beyond the limit of {MAX_NESTING} levels"


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise OrchardeyeError(f"{path}: larger than the limit of {limit >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise OrchardeyeError(f"{path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    try:
        return read_bytes(path, MAX_TEXT_BYTES).decode("utf-8-sig")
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
    try:
        loader = yaml.SafeLoader(read_bytes(path, MAX_YAML_BYTES))
        if (root := loader.get_single_node()) is None:
            return None
        _require_bounded(root, path)
        return loader.construct_document(root)
    except RecursionError as error:
        raise OrchardeyeError(f"{path}: {_TOO_DEEP}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise OrchardeyeError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error


def _require_bounded(root: yaml.Node, path: Path) -> None:
    """Aliases let a few lines stand for any amount of content."""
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
        if isinstance(node, yaml.CollectionNode):
            children = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
            pending += ((child, depth + 1) for child in children)


def validated[T: BaseModel](schema: type[T], content: object, origin: object) -> T:
    """Check parsed content against a schema; the error names `origin` and the first fields."""
    from pydantic import ValidationError  # Not at the top: `eval` starts sooner without it.

    try:
        return schema.model_validate(content)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc'])) or 'content'}: {problem['msg']}"
            for problem in error.errors(include_input=False)[:3]
        ]
        raise OrchardeyeError(f"{origin}: {'; '.join(problems)}") from None
