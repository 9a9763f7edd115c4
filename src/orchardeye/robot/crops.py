"""What is known of a kind of fruit before it is seen."""

import os
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field

from orchardeye.classify.ripeness import Hues
from orchardeye.core.detections import GENERIC_LABEL
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import read_yaml, validated


class Crop(NamedTuple):
    name: str
    diameter_m: tuple[float, float]
    """The least and greatest width at the equator."""
    height: tuple[float, float]
    """The usual range of height over width."""
    ripeness: Hues = Hues()


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the least must come first")
    return pair


def _in_metres(pair: tuple[float, float]) -> tuple[float, float]:
    if not all(0 < width < 1 for width in pair):
        raise ValueError("widths are in metres, such as [0.06, 0.09]")
    return _ascending(pair)


type _Ratio = Annotated[float, Field(ge=0.3, le=3)]


class _Entry(BaseModel, extra="forbid"):
    diameter_m: Annotated[tuple[float, float], AfterValidator(_in_metres)]
    height: Annotated[tuple[_Ratio, _Ratio], AfterValidator(_ascending)] = (0.85, 1.15)
    ripeness: Hues = Hues()


class _CropsFile(BaseModel, extra="forbid"):
    version: Literal[1] = 1
    crops: dict[str, _Entry] = Field(min_length=1)


def load_crop(name: str | None = None, file: str | os.PathLike[str] | None = None) -> Crop:
    """A shipped crop, or one from the user's `file`, whose entries take precedence.

    Without a name: the only crop in `file`, or any fruit if there is no file.
    """
    with as_file(files("orchardeye.configs") / "crops.yaml") as shipped:
        crops = _read(shipped)
    own = {} if file is None else _read(Path(file))
    crops |= own
    if name is None:
        if len(own) > 1:
            raise OrchardeyeError(f"{file}: name one of its crops: {', '.join(own)}")
        name = next(iter(own), GENERIC_LABEL)
    if (crop := crops.get(_key(name))) is None:
        raise OrchardeyeError(f"unknown crop {name!r}; choose from {', '.join(sorted(crops))}")
    return crop


def _read(path: Path) -> dict[str, Crop]:
    entries = validated(_CropsFile, read_yaml(path), path).crops
    return {
        _key(name): Crop(name, entry.diameter_m, entry.height, entry.ripeness)
        for name, entry in entries.items()
    }


def _key(name: str) -> str:
    return name.strip().casefold()
