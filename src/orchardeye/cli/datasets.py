"""Commands: convert, check and split."""

import typer

app = typer.Typer()
