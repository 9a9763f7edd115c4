"""Reading users' files, with errors that name them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from orchardeye.core.errors import OrchardeyeError

if TYPE_CHECKING:
    from pydantic import BaseModel

MAX_FILE_BYTES = 2 << 30
MAX_YAML_BYTES = 4 << 20


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise OrchardeyeError(f"{path}: larger than the limit of {limit >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise OrchardeyeError(f"{path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise OrchardeyeError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def parse_json(content: bytes | str, origin: object) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise OrchardeyeError(f"{origin}: not valid JSON: {error}") from error


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path), path)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(read_bytes(path, MAX_YAML_BYTES))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise OrchardeyeError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error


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
