"""The command that designs a link."""

import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from dmf.link.errors import DmfError
from dmf.link.fec import Fec
from dmf.link.optics import IDEAL, NOMINAL_DRIVE, Optics
from dmf_cli import signal_options as shared
from dmf_cli.board_options import AdcOption, DacOption, UriOption, chosen_board
from dmf_cli.optics_options import OPTICS_OPTIONS, check_described, with_optics
from dmf_cli.options import SeedOption, chosen_link, command_line, refuse_overwriting, refuse_unused_options

app = typer.Typer()

# The options that only some descriptions of a channel can honour, by parameter.
_ONLY_FOR = {
    "simulation": "cutoff channel_file channel_cutoff esn0 power dac_rate " + " ".join(OPTICS_OPTIONS),
    "--capture": "rate channel dtype raw_channels variable level dac_rate",
    "--uri": "level dac_channel adc_channel",
}


def _option(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **more)


@app.command()
@with_optics("drive")
def design(
    context: typer.Context,
    out: Annotated[Path, _option("LINK.toml", "The link that is chosen.")] = Path("designed.toml"),
    plot: Annotated[Path | None, _option("FILE", ".pdf, .svg or .png. Default: a PDF beside --out.")] = None,
    bands: Annotated[int, _option("N", "Load bits and power over this many m-CAP bands.")] = 1,
    hardware: Annotated[bool, typer.Option("--hardware", help="Keep to what the core can serve.")] = False,
    fec_limit: Annotated[float, _option("BER", "The most that the FEC corrects.")] = Fec.limit,
    fec_overhead: Annotated[float, _option("PERCENT", "Taken off the net rate.")] = Fec.overhead_percent,
    margin: Annotated[float, _option("DB", "The link must pass with this much more noise.")] = 0.5,
    link: Annotated[
        Path | None,
        _option("FILE.toml", "The starting link, which --esn0 and --cutoff describe. Default: the paper's."),
    ] = None,
    dac_rate: Annotated[
        float | None, _option("HZ", "The DAC's or AWG's rate. Default: the starting link's.")
    ] = None,
    max_length: Annotated[
        int | None, _option("N", "The most samples that it holds. Default: 524,288.", min=1)
    ] = None,
    multiple: Annotated[int, _option("N", "Its waveforms' length is a multiple of this.", min=1)] = 1,
    cutoff: shared.CutoffOption = None,
    channel_file: shared.ChannelFileOption = None,
    channel_cutoff: shared.ChannelCutoffOption = None,
    esn0: shared.Esn0Option = None,
    power: shared.PowerOption = None,
    drive: Annotated[
        float | None, _option("F", "Hold the --source at this drive. Default: choose it.")
    ] = None,
    capture: Annotated[
        Path | None, _option("FILE", "A capture of what `dmf transmit --probe` wrote.")
    ] = None,
    rate: shared.RateOption = None,
    channel: shared.ChannelOption = None,
    dtype: shared.DtypeOption = None,
    raw_channels: shared.RawChannelsOption = 1,
    variable: shared.VariableOption = None,
    uri: UriOption = None,
    level: Annotated[
        float | None, _option("DBFS", "The probe's RMS level, and the highest that is chosen. Default: -15.")
    ] = None,
    dac_channel: DacOption = 1,
    adc_channel: AdcOption = 1,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the figures as JSON, and nothing else.")
    ] = False,
    seed: SeedOption = 0,
    optics: Optics = IDEAL,
) -> None:
    """Find the fastest link that a channel can carry, check it by decoding, and write its link file."""
    if uri and capture:
        raise DmfError("--uri and --capture are two ways to measure a channel; give one.")
    refuse_unused_options(context, _ONLY_FOR, "--uri" if uri else "--capture" if capture else "simulation")
    if not (uri or capture or channel_file or cutoff or optics.distorts):
        raise DmfError("describe the channel: give --channel-file, --cutoff, --source, --capture or --uri.")
    if drive is not None:
        check_described("drive", vars(optics))

    import dmf
    from dmf.design import sounding
    from dmf.design.channel import at_converter_rate
    from dmf.design.plans import USUAL_LOOP_SAMPLES, Goal
    from dmf.design.search import design_link
    from dmf.files.links import write_link
    from dmf.files.rows import checked_suffix
    from dmf.link.probe import probe
    from dmf.plots.style import PLOT_SUFFIXES, save_figure
    from dmf.sweep.link_axes import held_esn0_db
    from dmf_cli.design_channel import described_channel
    from dmf_cli.design_summary import figures, summary
    from dmf_host import daq3

    plot = plot or out.with_suffix(".pdf")
    checked_suffix(out, (".toml",))
    checked_suffix(plot, PLOT_SUFFIXES)
    refuse_overwriting([out, plot], [link, channel_file, capture])
    start, level_dbfs = chosen_link(link), daq3.NOMINAL_LEVEL_DBFS if level is None else level
    daq3.check_level(level_dbfs)
    if dac_rate is not None and not 1e3 <= dac_rate <= 1e13:
        raise DmfError(f"--dac-rate is {dac_rate:g}; it is in Hz, from 1e3 to 1e13.")
    longest = min(max_length or USUAL_LOOP_SAMPLES, daq3.MAX_LOOP_SAMPLES if uri else math.inf)
    step = math.lcm(multiple, daq3.ALIGN_SAMPLES)
    goal = Goal(bands, hardware, Fec(fec_limit, fec_overhead), margin, int(longest), step)

    with ExitStack() as stack:
        if uri:
            board = stack.enter_context(chosen_board(uri, start, level, dac_channel, adc_channel))
            board.link = at_converter_rate(start, board.rate_hz)
            _show("measuring the board's link with the probe")
            known = sounding.bench_channel(board, probe(max_length, step), board.rate_hz)
            where = "a virtual board" if board.is_virtual else "the board"
        elif capture:
            recorded = dmf.read_capture(capture, dtype, raw_channels, variable)
            _show("measuring the link from the probe")
            sent, rate_hz = probe(max_length, multiple), dac_rate or start.sample_rate_hz
            known = sounding.measured_channel(recorded, sent, rate_hz, rate, channel)
            where = "a model of the capture"
        else:
            esn0_db, rate_hz = shared.chosen_esn0_db(esn0, power), dac_rate or start.sample_rate_hz
            known = described_channel(
                start, rate_hz, cutoff, channel_file, channel_cutoff, esn0_db, optics, drive
            )
            where = "the simulator"
        result = design_link(known, goal, start, seed, _show)

    if uri or capture:
        setting = {"level_dbfs": round(level_dbfs + 20 * math.log10(result.gain), 2)}
    else:
        setting = {"drive": round(result.gain * NOMINAL_DRIVE, 6)} if optics.source else {}
        setting["esn0_db"] = round(held_esn0_db(start, result.link, esn0_db), 2)
    text = summary(result, where, setting)
    write_link(out, result.link, text)
    save_figure(result.plot(), plot)
    if as_json:
        print(json.dumps(figures(result, setting), allow_nan=False))
        return
    flags: dict[str, object] = {
        "--link": out,
        "--max-length": max_length,
        "--multiple": multiple if multiple > 1 else None,
        "--level": setting.get("level_dbfs"),
    }
    print(f"{text}\nWrote {out} and {plot}.")
    print(f"Make its waveform with: {command_line(['dmf', 'transmit', 'wave.csv'], flags.items())}")


def _show(line: str) -> None:
    typer.echo(line, err=True)
