"""A file of scenes, one JSON object a line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.writing import staged

_OPENING = b'{"frame": '


@contextmanager
def scene_log(path: Path, live: bool) -> Iterator[TextIO]:
    """The file appears when the block ends, and replaces nothing but an earlier log.

    A live run can only end in an interruption or a fault, so its scenes are kept through either.
    """
    ending: BaseException | None = None
    with staged(path) as draft:
        _require_replaceable(path)
        with draft.open("w", encoding="utf-8") as file:
            try:
                yield file
            except BaseException as error:
                if not live or isinstance(error, OSError):
                    raise
                ending = error
    if ending:
        raise ending


def _require_replaceable(path: Path) -> None:
    if path.is_dir():
        raise OrchardeyeError(f"{path}: is a folder; name a file")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_OPENING)) not in (b"", _OPENING):
                raise OrchardeyeError(f"{path}: exists and is not a log of scenes; name a new file")
