"""The `orchardeye` command."""

import logging
import signal
import sys
from typing import Annotated

import typer

from orchardeye.cli import (
    calibrate,
    classify,
    datasets,
    detect,
    devices,
    evaluate,
    pick,
    survey,
    train,
)
from orchardeye.cli.console import stderr
from orchardeye.core.errors import OrchardeyeError

app = typer.Typer(
    help="Fruit detection and 3D picking points for orchard robots.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)

for commands in (pick, devices, calibrate, survey, detect, evaluate, train, datasets, classify):
    app.add_typer(commands.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"orchardeye {version('orchardeye')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(record.getMessage())


def main() -> None:
    log = logging.getLogger("orchardeye")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that `with` blocks clean up.
    try:
        app()
    except (OrchardeyeError, OSError) as error:  # Such as a full disk behind standard output.
        stderr.print(f"error: {error}")
        sys.exit(1)
