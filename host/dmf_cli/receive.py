"""The command that decodes a capture."""

import json
import sys
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from dmf.link.errors import DmfError, NoFrameError
from dmf.receive.registry import KINDS
from dmf_cli.data_files import exit_unless_unchanged, write_received
from dmf_cli.options import (
    CancellerOption,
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
    from dmf.link.config import LinkConfig
    from dmf.link.decoded import Decoded
    from dmf.receive.data import ReceivedFile
    from dmf.receive.playing import Outcome

app = typer.Typer()
_SENT_ROWS = 1 << 20  # written at once


class _Outputs(NamedTuple):
    symbols: Path | None
    bits: Path | None
    llr: Path | None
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
    canceller: CancellerOption = None,
    rate: RateOption = None,
    channel: ChannelOption = None,
    out: Annotated[
        Path | None,
        _output("Save the symbols: .npy, .mat, .csv or .txt. Bands go to FILE.band1.npy and so on."),
    ] = None,
    bits: Annotated[Path | None, _output("Save the decided bits, on the same rows.")] = None,
    llr: Annotated[Path | None, _output("Save each bit's ln(P(0) / P(1)), on the same rows.")] = None,
    sent: Annotated[Path | None, _output("Save the symbols that were sent, on the same rows.")] = None,
    data: Annotated[
        Path | None,
        _output("Save the file that `dmf transmit --data` sent. Exits with 3 if it has errors, 4 if gaps."),
    ] = None,
    data_llr: Annotated[
        Path | None, _output("Save the LLRs of that file's bits: a row for each byte.")
    ] = None,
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
    from dmf.receive.data import assemble, check_data_capture, preambles

    if data_llr and not data:
        raise DmfError("--data-llr goes with --data. For the LLRs of every symbol, give --llr.")
    if data and (known or mapping):
        raise DmfError(
            "data frames have dmf's own preamble and labels, so --data takes no --known or --mapping."
        )
    outputs = _Outputs(out, bits, llr, sent)
    for path in filter(None, [*outputs, data_llr]):
        checked_suffix(path, SYMBOL_SUFFIXES)
    recorded = dmf.read_capture(capture, dtype, raw_channels, variable)
    config = chosen_link(link, qam, recorded.link)
    if data:
        check_data_capture(config, recorded, rate)
    symbols = preambles(config) if data else chosen_known(known, config, mapping)
    by_band = [outputs.of_band(number) for number in range(1, len(config.bands) + 1)] or [outputs]
    inputs = [capture, link, model, canceller, Path(mapping or ""), *(known or [])]
    refuse_overwriting([*(path for paths in by_band for path in paths), data, data_llr], inputs)
    bands = config.split()
    given = dict(enumerate(symbols if isinstance(symbols, list) else [symbols] * len(bands)))
    with redirect_stdout(sys.stderr), ExitStack() as stack:  # a user's own receiver may print
        decoder = dmf.Receiver(config, receiver, model, fixed, blind, train_symbols, feedback_taps, canceller)
        points = {band: read_mapping(mapping, bands[band]) if mapping else None for band in given}
        files = [
            _Files(stack.enter_context(ExitStack()), *each, bool(data))
            for each in zip(bands, by_band, strict=True)
        ]
        outcomes = decoder.outcomes(recorded, given, rate, channel, points, dict(enumerate(files)))
        for band, outcome in outcomes.items():
            files[band].close(outcome)
    if not data or all(isinstance(outcome, NoFrameError) for outcome in outcomes.values()):
        _print(list(outcomes.values()), bool(config.bands), as_json)
        return
    file = assemble({band: files[band].with_rows(outcome) for band, outcome in outcomes.items()})
    write_received(file, data, data_llr)
    try:
        _print(list(outcomes.values()), bool(config.bands), as_json, file)
    except NoFrameError as error:  # the file's own state says what a lost band has cost
        typer.echo(f"warning: {error}", err=True)
    exit_unless_unchanged(file, data)


def _print(
    outcomes: list["Outcome"], has_bands: bool, as_json: bool, file: "ReceivedFile | None" = None
) -> None:
    figures, failures = list[dict[str, Any]](), []
    for number, outcome in enumerate(outcomes, 1):
        if isinstance(outcome, NoFrameError):
            failures.append(f"band {number}: {outcome}" if has_bands else str(outcome))
            figures.append({"error": str(outcome)})
        elif as_json:
            figures.append(outcome.figures())
        else:
            if has_bands:
                print("\n" * (number > 1) + f"{'band':10}{number}, at {outcome.link.carrier_hz / 1e6:g} MHz")
            print(outcome.summary())
    if file and as_json:
        figures = [each | {"data": file.figures()} for each in figures]
    elif file:
        print(f"\n{file.summary()}")
    if as_json and len(failures) < len(figures):
        print(json.dumps(figures if has_bands else figures[0], allow_nan=False))
    if failures:
        raise NoFrameError("\n".join(failures))


class _Files:
    """One band's sink. Its files appear only if it is closed with a result."""

    def __init__(self, stack: ExitStack, link: "LinkConfig", paths: _Outputs, keeps_rows: bool) -> None:
        from dmf.files.rows import bit_writer, llr_writer, symbol_writer

        self._stack, width = stack, link.bits_per_symbol
        self._kept: list[Decoded] | None = [] if keeps_rows else None
        self._symbols = paths.symbols and stack.enter_context(symbol_writer(paths.symbols))
        self._bits = paths.bits and stack.enter_context(bit_writer(paths.bits, width))
        self._llrs = paths.llr and stack.enter_context(llr_writer(paths.llr, width))
        self._sent = paths.sent and stack.enter_context(symbol_writer(paths.sent))

    def __call__(self, rows: "Decoded") -> None:
        if self._kept is not None:
            self._kept.append(rows)
        if self._symbols:
            self._symbols(rows.symbols)
        if self._bits:
            self._bits(rows.bits())
        if self._llrs:
            self._llrs(rows.llrs())

    def with_rows(self, outcome: "Outcome") -> "Outcome":
        if isinstance(outcome, NoFrameError):
            return outcome
        return replace(outcome, rows=outcome.rows.followed_by(self._kept or []))

    def close(self, outcome: "Outcome") -> None:
        with suppress(NoFrameError), self._stack:
            if isinstance(outcome, NoFrameError):
                raise outcome
            for first in range(0, outcome.symbol_count, _SENT_ROWS):
                if self._sent:
                    self._sent(outcome.sent(first, first + _SENT_ROWS))
