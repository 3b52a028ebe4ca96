"""The command that decodes a capture."""

import json
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from dmf.link.errors import NoFrameError
from dmf.receive.registry import KINDS
from dmf_cli.options import (
    FeedbackOption,
    LinkOption,
    ModelOption,
    QamOption,
    chosen_link,
    refuse_overwriting,
)
from dmf_cli.signal_options import (
    CaptureArgument,
    ChannelOption,
    DtypeOption,
    KnownOption,
    MappingOption,
    RateOption,
    RawChannelsOption,
    VariableOption,
    chosen_known,
)

if TYPE_CHECKING:
    from dmf.dsp.arrays import ComplexArray
    from dmf.link.config import LinkConfig
    from dmf.link.known import Known
    from dmf.receive.receiver import Sink
    from dmf.receive.reception import Reception

app = typer.Typer()
_SENT_ROWS = 1 << 20  # written at once


class _Outputs(NamedTuple):
    symbols: Path | None
    bits: Path | None
    sent: Path | None

    def of_band(self, number: int) -> "_Outputs":
        return _Outputs(*(path and path.with_suffix(f".band{number}{path.suffix}") for path in self))


def _output(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text)


@app.command()
def receive(
    capture: CaptureArgument,
    known: KnownOption = None,
    qam: QamOption = None,
    receiver: Annotated[
        str, typer.Option(metavar="NAME", help=f"{', '.join(KINDS)}, or your own as package.module:name.")
    ] = "dmf",
    fixed: Annotated[bool, typer.Option("--fixed", help="Run the integer model of the hardware.")] = False,
    blind: Annotated[
        bool, typer.Option("--blind", help="Keep the network's taps; adjust only timing and gain.")
    ] = False,
    link: LinkOption = None,
    model: ModelOption = None,
    rate: RateOption = None,
    channel: ChannelOption = None,
    out: Annotated[
        Path | None,
        _output("Save the symbols: .npy, .mat, .csv or .txt. Bands go to FILE.band1.npy and so on."),
    ] = None,
    bits: Annotated[Path | None, _output("Save the decided bits, on the same rows.")] = None,
    sent: Annotated[Path | None, _output("Save the symbols that were sent, on the same rows.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the figures as JSON, and nothing else.")
    ] = False,
    train_symbols: Annotated[
        int | None, typer.Option(metavar="N", help="Known symbols to learn from. Default: the preamble's 64.")
    ] = None,
    feedback_taps: FeedbackOption = None,
    mapping: MappingOption = None,
    dtype: DtypeOption = None,
    raw_channels: RawChannelsOption = 1,
    variable: VariableOption = None,
) -> None:
    """Decode a capture, and print its EVM and bit errors."""
    import dmf
    from dmf.files.rows import SYMBOL_SUFFIXES, checked_suffix
    from dmf.files.symbols import read_mapping

    outputs = _Outputs(out, bits, sent)
    for path in filter(None, outputs):
        checked_suffix(path, SYMBOL_SUFFIXES)
    recorded = dmf.read_capture(capture, dtype, raw_channels, variable)
    config = chosen_link(link, qam, recorded.link)
    symbols = chosen_known(known, config, mapping)
    by_band = [outputs.of_band(number) for number in range(1, len(config.bands) + 1)] or [outputs]
    inputs = [capture, link, model, Path(mapping or ""), *(known or [])]
    refuse_overwriting([path for paths in by_band for path in paths], inputs)
    with redirect_stdout(sys.stderr):  # a user's own receiver may print
        decoder = dmf.Receiver(config, receiver, model, fixed, blind, train_symbols, feedback_taps)

    figures, failures = [], []
    for band, (single, paths) in enumerate(zip(config.split(), by_band, strict=True)):
        given = symbols[band] if isinstance(symbols, list) else symbols
        points = read_mapping(mapping, single) if mapping else None
        wanted = (
            decoder.known(recorded.sent(band) if given is None else given, band, points) if bits else None
        )
        try:
            with redirect_stdout(sys.stderr):
                result = _saved(
                    single,
                    paths,
                    wanted,
                    partial(decoder.receive, recorded, given, rate, channel, band, mapping=points),
                )
        except NoFrameError as error:
            failures.append(f"band {band + 1}: {error}" if config.bands else str(error))
            figures.append({"error": str(error)})
            continue
        if as_json:
            figures.append(result.figures())
            continue
        if config.bands:
            print("\n" * bool(band) + f"{'band':10}{band + 1}, at {result.link.carrier_hz / 1e6:g} MHz")
        print(result.summary())
    if as_json and len(failures) < len(figures):
        print(json.dumps(figures if config.bands else figures[0], allow_nan=False))
    if failures:
        raise NoFrameError("\n".join(failures))


def _saved(
    link: "LinkConfig", paths: _Outputs, known: "Known | None", decode: Callable[["Sink"], "Reception"]
) -> "Reception":
    """Decode one band into its files. `known` says which bits the points stand for, where bits are wanted."""
    from dmf.files.rows import bit_writer, symbol_writer
    from dmf.receive.reception import decided_bits

    with ExitStack() as stack:
        put_symbols = paths.symbols and stack.enter_context(symbol_writer(paths.symbols))
        put_bits = paths.bits and stack.enter_context(bit_writer(paths.bits, link.bits_per_symbol))
        put_sent = paths.sent and stack.enter_context(symbol_writer(paths.sent))

        def sink(symbols: "ComplexArray") -> None:
            if put_symbols:
                put_symbols(symbols)
            if put_bits and known:
                put_bits(decided_bits(link, known, symbols))

        result = decode(sink)
        for first in range(0, result.symbol_count, _SENT_ROWS):
            if put_sent:
                put_sent(result.sent(first, first + _SENT_ROWS))
    return result
