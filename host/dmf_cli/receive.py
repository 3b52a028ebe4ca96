"""Commands that decode a capture."""

import typer

app = typer.Typer()
