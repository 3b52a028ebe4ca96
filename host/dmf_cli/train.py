"""The command that trains models."""

import typer

app = typer.Typer()
