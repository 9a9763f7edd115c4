"""How library code reports progress without drawing it."""

from collections.abc import Callable, Collection, Iterator

type Progress = Callable[[str, float, float], None]
"""Called with a task's name, the amount done and the total."""


def silent(task: str, done: float, total: float) -> None:
    """The `Progress` that shows nothing."""


def tracked[T](items: Collection[T], task: str, progress: Progress) -> Iterator[T]:
    """Iterate, reporting each item once the caller has dealt with it."""
    for done, item in enumerate(items, 1):
        yield item
        progress(task, done, len(items))
