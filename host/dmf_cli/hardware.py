"""Commands that generate hardware."""

import typer

app = typer.Typer()
