"""Progress and logs, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from orchardeye.core.progress import Progress

stderr = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A `Progress` that draws one bar for each task, with the time left."""
    tasks: dict[str, rich.progress.TaskID] = {}
    with rich.progress.Progress(console=stderr, redirect_stdout=False) as bars:

        def report(task: str, done: float, total: float) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task)
            bars.update(tasks[task], completed=done, total=total)

        yield report
