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
_KINDS = {"detect": "a detector", "classify": "a classifier, for `orchardeye classify`"}


def shipped_models(task: str | None = None) -> dict[str, Path]:
    root = Path(str(files("orchardeye.weights")))
    folders = [found.parent for found in sorted(root.glob(f"*/{DESCRIPTION}"))]
    return {folder.name: folder for folder in folders if not task or task_of(folder) == task}


def task_of(folder: Path) -> object:
    """`detect` or `classify`; None for what is not a model folder."""
    content = read_json(folder / DESCRIPTION) if (folder / DESCRIPTION).is_file() else None
    return content.get("task") if isinstance(content, dict) else None


def find_model(name: str | Path, task: str | None = None) -> Path:
    """The folder or file that a path, or a shipped model's name, stands for."""
    path, shipped = Path(name), shipped_models()
    # A folder of photos that happens to be called `fruit` must not hide the shipped model.
    if str(name) in shipped and not (path / DESCRIPTION).exists():
        return shipped[str(name)]
    if not path.exists():
        suitable = ", ".join(shipped_models(task))
        raise OrchardeyeError(f"{name}: no such model; the shipped ones are {suitable}")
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
    wanted, task = schema.model_fields["task"].default, str(content.get("task"))
    if task != wanted and task in _KINDS:
        raise OrchardeyeError(f"{folder}: is {_KINDS[task]}; this needs {_KINDS[wanted]}")
    return validated(schema, content, path)


def write_description(folder: Path, description: BaseModel) -> None:
    content = {"format_version": FORMAT_VERSION} | description.model_dump(mode="json")
    write_text(folder / DESCRIPTION, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
