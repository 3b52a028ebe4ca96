"""Commands that write and inspect waveforms and captures."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dmf.link.errors import DmfError
from dmf.link.optics import IDEAL, Optics
from dmf_cli import signal_options as shared
from dmf_cli.data_files import SentDataOption, describe_frames, read_data
from dmf_cli.optics_options import with_optics
from dmf_cli.options import LinkOption, QamOption, SeedOption, chosen_link, command_line, refuse_overwriting

if TYPE_CHECKING:
    from dmf.design.channel import Channel
    from dmf.dsp.arrays import FloatArray
    from dmf.link.config import LinkConfig

app = typer.Typer()

_CAPTURE_RMS = 1 / 8  # of full scale, so that int16 never clips
_USUAL_PEAK = 0.9

OutArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="Ends in .npy, .csv, .mat, .sigmf-meta or .bin (int16).")
]


@app.command()
@with_optics()
def simulate(
    out: OutArgument,
    link_file: LinkOption = None,
    qam: QamOption = None,
    cutoff: shared.CutoffOption = None,
    channel_file: shared.ChannelFileOption = None,
    channel_cutoff_hz: shared.ChannelCutoffOption = None,
    esn0_db: shared.Esn0Option = None,
    power_dbm: shared.PowerOption = None,
    clock_ppm: shared.ClockOption = 0.0,
    frames: Annotated[
        int, typer.Option(metavar="N", min=1, help="Whole frames in the capture, or with --data whole loops.")
    ] = 1,
    rate_hz: Annotated[
        float | None, typer.Option("--rate", metavar="HZ", help="The capture's rate. Default: the link's.")
    ] = None,
    symbols_file: Annotated[
        Path | None, typer.Option("--symbols", metavar="FILE", help="Also write one frame's symbols.")
    ] = None,
    data_file: SentDataOption = None,
    is_probe: Annotated[
        bool, typer.Option("--probe", help="Capture the probe that `dmf design` reads.")
    ] = False,
    seed: SeedOption = 0,
    optics: Optics = IDEAL,
) -> None:
    """Write a simulated capture of dmf's own frame, or of a file's bytes."""
    from dmf.files.waveforms import write_samples, write_symbols
    from dmf.link.data_loop import data_symbols, plan_data
    from dmf.link.playback import Playback
    from dmf.link.simulator import Simulator

    link = chosen_link(link_file, qam)
    symbol_files = _symbol_files(symbols_file, out, link) if symbols_file else []
    refuse_overwriting([out, *symbol_files], [link_file, channel_file, data_file])
    if is_probe:
        from dmf_cli.design_channel import described_channel

        if qam or frames > 1 or symbols_file or data_file or rate_hz or clock_ppm:
            raise DmfError("with --probe, give no --qam, --frames, --symbols, --data, --rate or --clock-ppm.")
        described = cutoff, channel_file, channel_cutoff_hz, shared.chosen_esn0_db(esn0_db, power_dbm)
        _simulate_probe(
            out, described_channel(link, link.sample_rate_hz, *described, optics, optics.drive), seed
        )
        print(f"Then run: {command_line(['dmf', 'design', '--capture', str(out)], [('--link', link_file)])}")
        return
    channel = shared.chosen_channel(link, cutoff, channel_file, channel_cutoff_hz)
    simulator = Simulator(
        link, channel, shared.chosen_esn0_db(esn0_db, power_dbm), clock_ppm, seed=seed, optics=optics
    )
    data = read_data(data_file) if data_file else None
    playback = Playback(simulator, frames, rate_hz, None if data is None else data_symbols(link, data))
    known = None if data_file else playback.symbols
    written = write_samples(out, _at_capture_level(playback.chunks()), playback.rate_hz, link, known)
    for path, symbols in zip(symbol_files, playback.symbols, strict=False):
        write_symbols(path, symbols)
    print(
        f"Wrote {written}: {frames:,} {'loop' if data_file else 'frame'}{'s' * (frames > 1)} "
        f"in {playback.length:,} samples at {_in_units(playback.rate_hz, 'S/s')}, "
        f"with Es/N0 at {simulator.esn0_db:.3g} dB."
    )
    if data is not None:
        print(describe_frames(link, plan_data(link, len(data)), len(data)))
    _say_how_to_decode(written, link_file, qam, rate_hz, [], data_file)


@app.command()
def transmit(
    out: OutArgument,
    link_file: LinkOption = None,
    qam: QamOption = None,
    rate_hz: Annotated[
        float | None, typer.Option("--rate", metavar="HZ", help="The AWG's sample rate. Default: the link's.")
    ] = None,
    max_length: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most samples that the AWG holds.")
    ] = None,
    multiple: Annotated[
        int, typer.Option(metavar="N", min=1, help="Make the length a multiple of this.")
    ] = 1,
    cutoff: shared.CutoffOption = None,
    peak: Annotated[
        float | None,
        typer.Option(
            metavar="F", help=f"The largest sample, as a share of full scale. Default: {_USUAL_PEAK}."
        ),
    ] = None,
    level: Annotated[
        float | None,
        typer.Option(metavar="DBFS", help="The RMS level, in place of --peak. A probe's is -15."),
    ] = None,
    is_probe: Annotated[
        bool, typer.Option("--probe", help="Write the probe that `dmf design` reads.")
    ] = False,
    symbols_file: Annotated[
        Path | None,
        typer.Option("--symbols", metavar="FILE", help="Where the symbols go. Default: beside the waveform."),
    ] = None,
    data_file: SentDataOption = None,
) -> None:
    """Write a seamless loop for a DAC or an AWG, and its symbols."""
    from dmf.files.rows import SYMBOL_SUFFIXES
    from dmf.files.waveforms import write_samples, write_symbols
    from dmf.link.channels import band_limit
    from dmf.link.data_loop import data_loop, plan_data
    from dmf.link.transmitter import make_loop

    link = chosen_link(link_file, qam)
    if is_probe:
        if qam or cutoff or symbols_file or peak or data_file:
            raise DmfError("a probe has no symbols, data or band limit, and its level is set by --level.")
        refuse_overwriting([out], [link_file])
        _write_probe(out, link, link_file, rate_hz, max_length, multiple, level)
        return
    suffix = out.suffix if out.suffix.lower() in SYMBOL_SUFFIXES else ".npy"
    symbols_file = symbols_file or (None if data_file else out.parent / f"{out.stem}-symbols{suffix}")
    symbol_files = _symbol_files(symbols_file, out, link) if symbols_file else []
    refuse_overwriting([out, *symbol_files], [link_file, data_file])
    channel = None if cutoff is None else band_limit(link, cutoff)
    data = read_data(data_file) if data_file else None
    if data is None:
        loop = make_loop(link, rate_hz, max_length, multiple, channel=channel)
    else:
        loop = data_loop(link, data, rate_hz, max_length, multiple, channel)
    samples = _scaled(loop.samples, peak, level)
    written = write_samples(
        out, [samples], loop.rate_hz, link, None if data_file else loop.symbols, bare=True
    )
    print(
        f"Wrote {written}: {len(samples):,} samples. Play them in a loop at {_in_units(loop.rate_hz, 'S/s')}."
    )
    for path, symbols in zip(symbol_files, loop.symbols, strict=False):
        write_symbols(path, symbols)
        print(f"Wrote {path}: {len(symbols):,} symbols.")
    if abs(loop.rate_error_ppm) > 0.1:
        print(f"To close the loop, the symbol rate is {loop.rate_error_ppm:+.2g} ppm from the link's.")
    if data is not None:
        plan = plan_data(link, len(data), rate_hz, max_length, multiple)
        print(describe_frames(link, plan, len(data)))
        print(f"Capture {_in_units(plan.capture_samples / loop.rate_hz, 's', 3)} or more.")
    known = [] if loop.whole_frames or data_file else symbol_files
    _say_how_to_decode(Path("CAPTURE"), link_file, qam, None, known, data_file)


@app.command()
def inspect(
    path: shared.CaptureArgument,
    rate_hz: shared.RateOption = None,
    dtype: shared.DtypeOption = None,
    raw_channels: shared.RawChannelsOption = 1,
    variable: shared.VariableOption = None,
    link_file: LinkOption = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plot each channel's spectrum: .png, .pdf or .svg.")
    ] = None,
) -> None:
    """Show what is read from a capture: samples, channels, rate and clipping."""
    from dmf.files.captures import read_capture
    from dmf.measure.levels import measure_levels

    if rate_hz is not None and not 0 < rate_hz <= 1e13:
        raise DmfError(f"--rate is {rate_hz:g}; it is in Hz, above 0.")
    capture = read_capture(path, dtype, raw_channels, variable)
    link = chosen_link(link_file, None, capture.link)
    levels = [measure_levels(capture.chunks(channel)) for channel in range(1, capture.channels + 1)]
    given_hz, rate_hz = rate_hz, capture.chosen_rate_hz(link, rate_hz)
    sources = {given_hz: "from --rate", capture.rate_hz: "from the file"}
    source = sources.get(rate_hz, "assumed: the file states none")
    print(f"File       {capture.name}")
    print(f"Samples    {capture.length:,}, which last {_in_units(capture.length / rate_hz, 's', 4)}")
    print(f"Channels   {capture.channels}")
    print(f"Rate       {_in_units(rate_hz, 'S/s')} ({source})")
    if capture.link:
        orders = ", ".join(f"{band.qam}-QAM" for band in capture.link.split())
        print(f"Link       {orders}{', with the symbols sent' * (capture.known is not None)}")
    for channel, level in enumerate(levels, 1):
        clipping = (
            f"{level.clipped:,} samples ({level.clipped / capture.length:.2%})" if level.clipped else "none"
        )
        print(
            f"Channel {channel:<2} {level.lowest:.5g} to {level.highest:.5g}, mean {level.mean:.4g}, "
            f"RMS {level.rms:.4g}, clipping: {clipping}"
        )
    for note in capture.notes:
        print(f"Note       {note}")
    if plot:
        from dmf.plots.signals import plot_capture
        from dmf.plots.style import save_figure

        save_figure(plot_capture(capture, rate_hz, link), plot)
        print(f"Wrote {plot}.")


def _scaled(samples: "FloatArray", peak: float | None, level_dbfs: float | None) -> "FloatArray":
    from dmf_host import daq3

    if level_dbfs is None:
        peak = _USUAL_PEAK if peak is None else peak
        if not 0 < peak <= 1:
            raise DmfError(f"--peak is {peak:g}; it must be above 0 and at most 1.")
        return samples / abs(samples).max() * peak
    if peak is not None:
        raise DmfError("--peak and --level both set the waveform's size; give one of them.")
    daq3.check_level(level_dbfs)
    return daq3.dac_codes(samples, level_dbfs) / daq3.DAC_FULL_SCALE


def _simulate_probe(out: Path, channel: "Channel", seed: int) -> None:
    import numpy as np

    from dmf.files.waveforms import write_samples
    from dmf.link.probe import PERIODS, probe

    samples = channel.capture(probe(), channel.gains[0], PERIODS, 0, np.random.default_rng(seed))
    written = write_samples(out, _at_capture_level(iter([samples.astype(np.float32)])), channel.rate_hz)
    print(f"Wrote {written}: the probe, in {len(samples):,} samples at {_in_units(channel.rate_hz, 'S/s')}.")


def _write_probe(
    out: Path,
    link: "LinkConfig",
    link_file: Path | None,
    rate_hz: float | None,
    max_length: int | None,
    multiple: int,
    level_dbfs: float | None,
) -> None:
    from dmf.files.waveforms import write_samples
    from dmf.link.probe import PERIODS, probe
    from dmf_host.daq3 import NOMINAL_LEVEL_DBFS

    if rate_hz is not None and not 0 < rate_hz <= 1e13:
        raise DmfError(f"--rate is {rate_hz:g}; it is in Hz, above 0.")
    samples = _scaled(
        probe(max_length, multiple), None, NOMINAL_LEVEL_DBFS if level_dbfs is None else level_dbfs
    )
    played_hz = rate_hz or link.sample_rate_hz
    written = write_samples(out, [samples], played_hz, bare=True)
    print(
        f"Wrote {written}: {len(samples):,} samples. Play them in a loop at {_in_units(played_hz, 'S/s')}, "
        f"and capture {_in_units((PERIODS + 1) * len(samples) / played_hz, 's', 2)}, or at least one loop."
    )
    flags = {"--link": link_file, "--dac-rate": rate_hz and f"{rate_hz:.12g}", "--max-length": max_length}
    flags |= {"--multiple": multiple if multiple > 1 else None, "--level": level_dbfs and f"{level_dbfs:g}"}
    print(f"Then run: {command_line(['dmf', 'design', '--capture', 'CAPTURE'], flags.items())}")


def _symbol_files(path: Path, out: Path, link: "LinkConfig") -> list[Path]:
    from dmf.files.waveforms import symbol_paths

    paths = symbol_paths(path, link)
    if out.resolve() in map(Path.resolve, paths):
        raise DmfError(f"the samples and the symbols would both go to {out}; give --symbols another name.")
    return paths


def _at_capture_level(chunks: Iterator["FloatArray"]) -> Iterator["FloatArray"]:
    gain = 0.0
    for chunk in chunks:
        gain = gain or _CAPTURE_RMS / float(chunk.std())
        yield gain * chunk


def _in_units(value: float, unit: str, digits: int = 9) -> str:
    prefixes = {1e9: "G", 1e6: "M", 1e3: "k", 1: "", 1e-3: "m", 1e-6: "u", 1e-9: "n"}
    scale = next((scale for scale in prefixes if value >= scale * (1 - 1e-9)), 1e-9)
    return f"{value / scale:.{digits}g} {prefixes[scale]}{unit}"


def _say_how_to_decode(
    capture: Path,
    link_file: Path | None,
    qam: int | None,
    rate_hz: float | None,
    known: list[Path],
    data_file: Path | None,
) -> None:
    flags = [("--link", link_file), ("--qam", qam), ("--rate", rate_hz and f"{rate_hz:.12g}")]
    flags += [("--known", path) for path in known]
    flags += [("--data", data_file and f"received-{data_file.name}")]
    print(f"Decode with: {command_line(['dmf', 'receive', str(capture)], flags)}")
