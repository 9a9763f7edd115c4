"""Writing results so that a crash never leaves half of one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

from orchardeye.core.errors import OrchardeyeError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path to create beside `target`, which takes its place when the block succeeds."""
    resolved = target.resolve()
    if resolved.is_char_device() or resolved.is_fifo():
        yield target  # Renaming onto /dev/null or a pipe would destroy it.
        return
    draft = resolved.with_name(f".{token_hex(4)}.partial{resolved.suffix}")
    try:
        if not resolved.parent.exists():
            resolved.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(resolved)
    except OSError as error:
        raise OrchardeyeError(f"{target}: cannot write: {error.strerror or error}") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        elif draft.exists():
            draft.unlink()


def write_bytes(target: Path, content: bytes) -> None:
    with staged(target) as draft:
        draft.write_bytes(content)


def write_text(target: Path, content: str) -> None:
    write_bytes(target, content.encode())


def require_vacant(folder: Path) -> None:
    """Refuse a result folder that already holds something."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OrchardeyeError(f"{folder}: already exists and is not empty; choose a new folder")


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yield a folder to fill, which appears as `target` whole or not at all."""
    require_vacant(target)
    with staged(target) as draft:
        draft.mkdir()
        yield draft
