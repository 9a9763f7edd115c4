"""The folder that holds a model. Nothing in it is code."""

import json
from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import read_json, validated
from orchardeye.core.writing import write_text

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
FLOAT_WEIGHTS = "weights.safetensors"


def shipped_models() -> dict[str, Path]:
    root = Path(str(files("orchardeye.weights")))
    return {found.parent.name: found.parent for found in sorted(root.glob(f"*/{DESCRIPTION}"))}


def find_model(name: str | Path) -> Path:
    """The folder or file that a path, or a shipped model's name, stands for."""
    path, shipped = Path(name), shipped_models()
    # A folder of photos that happens to be called `fruit` must not hide the shipped model.
    if str(name) in shipped and not (path / DESCRIPTION).exists():
        return shipped[str(name)]
    if not path.exists():
        raise OrchardeyeError(f"{name}: no such model; the shipped ones are {', '.join(shipped)}")
    return path


def read_description[T: BaseModel](folder: Path, schema: type[T]) -> T:
    path = folder / DESCRIPTION
    if not path.exists():
        raise OrchardeyeError(f"{folder}: not a model folder, since it has no {DESCRIPTION}")
    content = read_json(path)
    version = content.pop("format_version", None) if isinstance(content, dict) else None
    if version != FORMAT_VERSION:
        raise OrchardeyeError(
            f"{path}: format version {version}; this orchardeye reads version {FORMAT_VERSION}"
        )
    return validated(schema, content, path)


def write_description(folder: Path, description: BaseModel) -> None:
    content = {"format_version": FORMAT_VERSION} | description.model_dump(mode="json")
    write_text(folder / DESCRIPTION, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
