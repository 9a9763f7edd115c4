"""Commands: record and doctor."""

import typer

app = typer.Typer()
