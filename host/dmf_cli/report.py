"""The command that writes the report."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from dmf_cli import sweep_options as options

app = typer.Typer()


@app.command()
def report(
    models: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder that `dmf train` wrote. Default: the packaged models."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE.html")] = Path("build/report.html"),
    quick: Annotated[bool, typer.Option("--quick", help="Few points, and no training for figure 5.")] = False,
    jobs: options.Jobs = None,
) -> None:
    """Write one HTML page: the paper's figures from our simulation, and every receiver compared."""
    from dmf.files.atomic import write_text
    from dmf.files.models import KINDS, PACKAGED, model_for, model_path, read_model
    from dmf.files.rows import checked_suffix
    from dmf.report.evidence import QUICK, gather
    from dmf.report.page import render

    checked_suffix(out, (".html", ".htm"))
    paths = {kind: model_path(models or PACKAGED, kind) for kind in KINDS}
    link = read_model(paths["dmf"]).link
    chosen = {kind: model_for(link, kind, path) for kind, path in paths.items()}
    model_16_qam = chosen["paper"] if chosen["paper"].link.qam == 16 else None
    if not model_16_qam and not quick and find_spec("torch"):
        from dmf.learn.training import train

        typer.echo("Training the paper's network on 16-QAM, for its figure 5.", err=True)
        model_16_qam = train(link.with_qam(16), "paper").model
    evidence = gather(
        chosen,
        model_16_qam,
        QUICK if quick else None,
        jobs,
        lambda name: typer.echo(f"Simulating: {name}.", err=True),
    )
    write_text(out, render(evidence))
    print(f"Wrote {out}.")
