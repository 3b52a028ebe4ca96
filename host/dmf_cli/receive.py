"""The command that decodes a capture."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from dmf.link.errors import NoFrameError
from dmf_cli.options import LinkOption, ModelOption, QamOption, chosen_link, refuse_overwriting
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

app = typer.Typer()


@app.command()
def receive(
    capture: CaptureArgument,
    known: KnownOption = None,
    qam: QamOption = None,
    receiver: Annotated[str, typer.Option(metavar="NAME", help="dmf, paper, cmf, lms or rls.")] = "dmf",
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
        typer.Option(
            metavar="FILE.npy", help="Save the symbols. With several bands: FILE.band1.npy and so on."
        ),
    ] = None,
    train_symbols: Annotated[
        int | None, typer.Option(metavar="N", help="Known symbols to learn from. Default: the preamble's 64.")
    ] = None,
    mapping: MappingOption = None,
    dtype: DtypeOption = None,
    raw_channels: RawChannelsOption = 1,
    variable: VariableOption = None,
) -> None:
    """Decode a capture, and print its EVM and bit errors."""
    import dmf
    from dmf.files.npy import npy_writer

    recorded = dmf.read_capture(capture, dtype, raw_channels, variable)
    config = chosen_link(link, qam, recorded.link)
    symbols = chosen_known(known, config, mapping)
    decoder = dmf.Receiver(config, receiver, model, fixed, blind, train_symbols)
    count = len(config.split())
    outs = [
        out.with_suffix(f".band{n + 1}{out.suffix}") if out and config.bands else out for n in range(count)
    ]
    refuse_overwriting(outs, [capture, link, model, Path(mapping or ""), *(known or [])])

    failures = []
    for band, path in enumerate(outs):
        try:
            with ExitStack() as stack:
                sink = stack.enter_context(npy_writer(path)) if path else len
                sent = symbols[band] if isinstance(symbols, list) else symbols
                result = decoder.receive(recorded, sent, rate, channel, band, sink)
        except NoFrameError as error:
            failures.append(f"band {band + 1}: {error}" if config.bands else str(error))
            continue
        if config.bands:
            print("\n" * bool(band) + f"{'band':10}{band + 1}, at {result.link.carrier_hz / 1e6:g} MHz")
        print(result.summary())
    if failures:
        raise NoFrameError("\n".join(failures))
