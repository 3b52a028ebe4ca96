"""Commands that make tables and figures."""

import typer

app = typer.Typer()
