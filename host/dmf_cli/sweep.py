"""The command that measures over many settings."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dmf.link.errors import DmfError
from dmf.link.fec import Fec
from dmf.link.optics import IDEAL, Optics
from dmf_cli import signal_options as shared
from dmf_cli import sweep_options as options
from dmf_cli.board_options import AdcOption, DacOption, UriOption
from dmf_cli.optics_options import OPTICS_OPTIONS, check_described, with_optics
from dmf_cli.options import (
    CancellerOption,
    FeedbackOption,
    LinkOption,
    chosen_link,
    refuse_overwriting,
    refuse_unused_options,
)
from dmf_cli.sweep_options import numbers, whole_numbers, words

if TYPE_CHECKING:
    from dmf.sweep.rows import Scorer
    from dmf.sweep.trials import Trial

app = typer.Typer()

# The options that only some sources of captures can honour, by parameter.
_ONLY_FOR = {
    "simulation": "settings cutoff power seed frames esn0 channel_file channel_cutoff clock_ppm jobs cluster "
    + " ".join(OPTICS_OPTIONS),
    "--uri": "settings cutoff power seed frames level dac_channel adc_channel",
    "--captures": "known mapping rate channel dtype raw_channels variable jobs cluster",
}


@app.command()
@with_optics("drive")
def sweep(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table.")] = Path("sweep.csv"),
    plot: options.Plots = None,
    plot_rate: options.PlotRate = None,
    settings: options.Settings = None,
    cutoff: options.Cutoffs = None,
    power: options.Powers = None,
    esn0: options.Esn0s = None,
    drive: options.Drives = None,
    qam: options.Orders = None,
    receiver: options.Receivers = None,
    seed: options.Seeds = None,
    frames: options.Frames = 1,
    link: LinkOption = None,
    model: options.Models = None,
    canceller: CancellerOption = None,
    train_symbols: Annotated[
        int | None, typer.Option(metavar="N", help="Known symbols to learn from.")
    ] = None,
    feedback_taps: FeedbackOption = None,
    channel_file: shared.ChannelFileOption = None,
    channel_cutoff: options.ChannelCutoffs = None,
    clock_ppm: shared.ClockOption = 0.0,
    uri: UriOption = None,
    level: options.Levels = None,
    dac_channel: DacOption = 1,
    adc_channel: AdcOption = 1,
    captures: options.Captures = None,
    known: shared.KnownOption = None,
    mapping: shared.MappingOption = None,
    rate: shared.RateOption = None,
    channel: shared.ChannelOption = None,
    dtype: shared.DtypeOption = None,
    raw_channels: shared.RawChannelsOption = 1,
    variable: shared.VariableOption = None,
    x: Annotated[str | None, typer.Option(metavar="COLUMN", help="What to plot against.")] = None,
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="What tells curves apart.")] = None,
    fec_limit: Annotated[
        float, typer.Option(metavar="BER", help="The most that the FEC corrects.")
    ] = Fec.limit,
    fec_overhead: Annotated[
        float, typer.Option(metavar="PERCENT", help="Taken off the net rate.")
    ] = Fec.overhead_percent,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    optics: Optics = IDEAL,
) -> None:
    """Measure EVM, SNR, BER and net rate over many settings: simulated, on a board, or from saved captures.

    A LIST is values with commas between, or FIRST:LAST:STEP. Run the same command again to resume.
    """
    from dmf.files.cancellers import read_canceller
    from dmf.files.results import Journal, write_rows
    from dmf.files.rows import checked_suffix
    from dmf.plots.style import PLOT_SUFFIXES, save_figure
    from dmf.plots.sweeps import plot_sweep
    from dmf.sweep.manifest import read_manifest
    from dmf.sweep.pooling import choose_axes
    from dmf.sweep.rows import CORE_FORM, Scorer
    from dmf.sweep.runner import run_sweep, titled_conditions
    from dmf.sweep.trials import Saved
    from dmf_cli.sweep_trials import Bench, Points, StoppedError, simulated_trials
    from dmf_host.errors import ConnectionLostError

    if uri and captures:
        raise DmfError("--uri and --captures are two sources of captures; give one.")
    refuse_unused_options(context, _ONLY_FOR, "--uri" if uri else "--captures" if captures else "simulation")
    if drive:
        check_described("drive", vars(optics))
    checked_suffix(out, (".csv",))
    plots = plot or [out.with_suffix(".pdf")]
    for path in plots:
        checked_suffix(path, PLOT_SUFFIXES)
    config, fec = chosen_link(link), Fec(fec_limit, fec_overhead)
    scorer = Scorer(
        tuple(words(receiver)) or ((CORE_FORM,) if canceller else ("dmf", "cmf")),
        options.chosen_models(model),
        train_symbols,
        fec,
        feedback_taps,
        read_canceller(canceller) if canceller else None,
    )
    set_axes = options.link_axes(config, settings)
    orders = [*whole_numbers("--qam", qam), *set_axes.pop("qam", [])]
    axes: dict[str, list[Any]] = set_axes | {
        "cutoff": numbers("--cutoff", cutoff),
        "channel_cutoff_hz": numbers("--channel-cutoff", channel_cutoff),
        "power_dbm": numbers("--power", power),
        "esn0_db": numbers("--esn0", esn0),
        "drive": numbers("--drive", drive),
        "level_dbfs": numbers("--level", level),
        "qam": orders or [config.qam] * (not config.bands and not config.constellation),
        "seed": whole_numbers("--seed", seed) or [0],
    }
    points = Points(config, axes, tuple(set_axes))
    stack, inputs, files = ExitStack(), [captures, link, channel_file, *(known or [])], points.derived
    trials: list[Trial]
    if captures:
        if len(axes["qam"]) > 1:
            raise DmfError("with --captures, give one --qam, or a qam column in the list.")
        entries = read_manifest(captures)
        order, reading = (
            axes["qam"][0] if qam else None,
            {"dtype": dtype, "raw_channels": raw_channels, "variable": variable},
        )
        symbols = [path.resolve() for path in known or []]
        trials = [
            Saved(e, config if link else None, order, symbols, mapping, rate, channel, reading)
            for e in entries
        ]
        files = entries[0].titles_of_files
        inputs += [entry.path(entry.columns[title]) for entry in entries for title in files]
    elif uri:
        trials, jobs = Bench(stack, uri, config, (dac_channel, adc_channel)).trials(points, frames), 1
    else:
        trials = simulated_trials(points, channel_file, clock_ppm, frames, optics)
    refuse_overwriting([out, *plots], inputs)
    if link or not captures:
        _check_receivers(scorer, trials, any if set_axes else all)
    x, curves = choose_axes([titled_conditions(trial) for trial in trials], x, by or [], files)

    journal = Journal(out.with_name(f"{out.name}.partial"))
    try:
        with stack, _progress(len(trials)) as progress:
            rows = run_sweep(
                trials, scorer, jobs, cluster, journal, progress, (StoppedError, ConnectionLostError)
            )
    except BaseException:
        if journal.path.exists():
            typer.echo(
                f"What is finished is kept in {journal.path}. Run the same command to resume.", err=True
            )
        raise
    write_rows(out, rows)
    figure = plot_sweep(rows, x, curves, fec, bool(settings) if plot_rate is None else plot_rate)
    for path in plots:
        save_figure(figure, path)
    journal.remove()
    failed = [row for row in rows if row["status"] != "ok"]
    print(f"Wrote {len(rows):,} rows to {out}, and their curves to {', '.join(map(str, plots))}.")
    if len(failed) == len(rows):
        raise DmfError(f"every row failed. The first: {failed[0]['message']}")
    if ended := sum(bool(row["signal_ends_early"]) for row in rows):
        print(f"In {ended:,} of them the signal ends early.")
    if failed:
        print(f"{len(failed):,} of them are marked as failed. The first: {failed[0]['message']}")


def _check_receivers(scorer: "Scorer", trials: list["Trial"], needed: Callable[[list[bool]], bool]) -> None:
    """Refuse now, unless the receivers serve as many of the links as are `needed`: any, or all."""
    links, errors = dict.fromkeys(trial.link for trial in trials), {}
    for link in links:
        try:
            scorer.check(link)
        except DmfError as error:
            errors[link] = error
    if not needed([link not in errors for link in links]):
        raise next(iter(errors.values()))


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], object]]:
    """A bar at a terminal, and a line for each tenth in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console, tenths = Console(stderr=True), set[int]()
    columns = BarColumn(), MofNCompleteColumn(), "captures", TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=total)

        def show(done: int) -> None:
            bar.update(task, completed=done)
            if done and not tenths:
                console.print(f"Resuming after {done:,} of {total:,} captures.", highlight=False)
            elif done and not console.is_terminal and 10 * done // total not in tenths:
                console.print(f"{done:,} of {total:,} captures", highlight=False)
            tenths.add(10 * done // total)

        yield show
