"""Commands: pick and demo."""

import typer

app = typer.Typer()
