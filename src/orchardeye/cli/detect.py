"""Commands: detect and label."""

import typer

app = typer.Typer()
