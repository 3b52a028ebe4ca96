"""Commands that write and inspect waveforms and captures."""

import typer

app = typer.Typer()
