"""Commands that talk to a board."""

from typing import Annotated

import typer

app = typer.Typer()

UriOption = Annotated[
    str | None, typer.Option("--uri", metavar="URI", help="The board, as ip:ADDRESS. There is no default.")
]
