"""Commands: train and export."""

import typer

app = typer.Typer()
