"""Commands that generate hardware."""

from pathlib import Path
from typing import Annotated

import typer

from dmf_cli.options import chosen_link

app = typer.Typer()


@app.command()
def hls(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets one Vitis project for each kernel.")],
    models: Annotated[
        Path | None, typer.Option(metavar="DIR", help="What `dmf train` wrote. Default: the packaged models.")
    ] = None,
    link: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="The link. Default: the one that the models are for."),
    ] = None,
) -> None:
    """Generate the HLS kernels, simulate them in C and, with Vitis, make their IP."""
    from dmf_hls.flow import build, load_design

    build(load_design(models, chosen_link(link) if link else None), out, typer.echo)
