"""Commands that talk to a board."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dmf.link.errors import DmfError
from dmf.link.fec import Fec
from dmf.link.optics import IDEAL, Optics
from dmf_cli.board_options import AdcOption, DacOption, LevelOption, UriOption, VirtualOption, chosen_board
from dmf_cli.optics_options import with_optics
from dmf_cli.options import CancellerOption, LinkOption, ModelOption, QamOption, SeedOption, chosen_link
from dmf_cli.signal_options import (
    ChannelCutoffOption,
    ChannelFileOption,
    CutoffOption,
    Esn0Option,
    PowerOption,
    chosen_channel,
    chosen_esn0_db,
)

if TYPE_CHECKING:
    from dmf.link.config import LinkConfig
    from dmf.network.model import Model
    from dmf_host.findings import Finding

app = typer.Typer()
say = partial(print, flush=True)


@app.command()
@with_optics()
def virtual_board(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")],
    link: LinkOption = None,
    cutoff: CutoffOption = None,
    channel_file: ChannelFileOption = None,
    channel_cutoff: ChannelCutoffOption = None,
    esn0: Esn0Option = None,
    power: PowerOption = None,
    gain: Annotated[
        float | None, typer.Option(metavar="DB", help="From the DAC's full scale to the ADC's. Default: -9.")
    ] = None,
    seed: SeedOption = 0,
    model: ModelOption = None,
    canceller: CancellerOption = None,
    stock: Annotated[bool, typer.Option("--stock", help="ADI's own bitstream, which has no core.")] = False,
    fault: Annotated[
        str | None, typer.Option(metavar="KIND", help="stall, drop, freeze, overflow, dead or stale.")
    ] = None,
    fault_after: Annotated[int, typer.Option(metavar="N", min=0, help="Good captures before the fault.")] = 0,
    fault_count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Captures that it spoils. Default: all.")
    ] = None,
    optics: Optics = IDEAL,
) -> None:
    """Serve a simulated ZCU102 and DAQ3 to libiio on 127.0.0.1, until interrupted."""
    import time

    from dmf.files.cancellers import canceller_for, read_canceller
    from dmf_host.virtual import Fault, VirtualBoard
    from dmf_host.virtual.analogue import LOOP_GAIN_DB

    if fault is None and (fault_after or fault_count):
        raise DmfError("--fault-after and --fault-count describe a fault; name one with --fault.")
    config = chosen_link(link)
    core_model = None if stock else _virtual_core(config, model)
    weights = None
    if canceller:
        if core_model is None:
            raise DmfError("a canceller needs a core, and this board has none. Give --model, and no --stock.")
        config = config.with_qam(read_canceller(canceller).link.qam)  # the order is only a register
        weights = canceller_for(config, canceller)
    with VirtualBoard(
        config,
        chosen_channel(config, cutoff, channel_file, channel_cutoff),
        chosen_esn0_db(esn0, power),
        seed,
        None if fault is None else Fault(fault, fault_after, fault_count),
        model=core_model,
        gain_db=LOOP_GAIN_DB if gain is None else gain,
        port=port,
        optics=optics,
        canceller=weights,
    ) as virtual:
        say(f"virtual board {'with the' if core_model else 'with no'} core at {virtual.uri}")
        while True:
            time.sleep(3600)


@app.command()
def loopback(
    uri: UriOption = None,
    virtual: VirtualOption = False,
    link: LinkOption = None,
    qam: QamOption = None,
    receiver: Annotated[
        str, typer.Option(metavar="NAME", help="The host's: dmf, paper, cmf, lms or rls.")
    ] = "dmf",
    model: ModelOption = None,
    canceller: CancellerOption = None,
    cutoff: CutoffOption = None,
    seconds: Annotated[
        float, typer.Option(metavar="N", min=0, help="Keep transmitting, and show lock, EVM and BER.")
    ] = 0,
    max_ber: Annotated[
        float, typer.Option(metavar="BER", help="The most that passes: the FEC limit.")
    ] = Fec.limit,
    no_core: Annotated[bool, typer.Option("--no-core", help="Test the host's receiver alone.")] = False,
    level: LevelOption = None,
    dac_channel: DacOption = 1,
    adc_channel: AdcOption = 1,
) -> None:
    """Send frames through a board, and give a verdict on the host's receiver and on the core."""
    import dmf
    from dmf.files.cancellers import canceller_for
    from dmf.files.models import packaged_model
    from dmf_host.loopback import Loopback

    config = chosen_link(link, qam)
    if canceller and no_core:
        raise DmfError("a canceller is for the core, which --no-core leaves out.")
    weights = canceller_for(config, canceller) if canceller else None
    named = dmf.read_model(model) if model else None
    is_for_core = named is not None and named.kind == "dmf"
    decoder = dmf.Receiver(config, receiver, None if is_for_core and receiver != "dmf" else model)
    core_models = [found for found in (named, packaged_model("dmf")) if found and found.kind == "dmf"]
    virtual_core = _virtual_core(config, model if is_for_core else None) if virtual else None
    with ExitStack() as stack:
        uri = _chosen_uri(stack, uri, virtual, config, None if no_core else virtual_core)
        board = stack.enter_context(chosen_board(uri, config, level, dac_channel, adc_channel))
        say(f"{board.uri}: {'a virtual board; all figures are simulated' if board.is_virtual else 'a DAQ3'}")
        test = Loopback(board, decoder, [] if no_core else core_models, cutoff, max_ber, weights)
        failures = _show(test.run(seconds, say))
    _conclude("loopback", failures)


@app.command()
def capture(
    out: Annotated[Path, typer.Argument(metavar="NAME", help="Writes NAME.sigmf-meta and NAME.sigmf-data.")],
    uri: UriOption = None,
    virtual: VirtualOption = False,
    link: LinkOption = None,
    qam: QamOption = None,
    cutoff: CutoffOption = None,
    frames: Annotated[int, typer.Option(metavar="N", min=1, help="Whole frames to hold, at least.")] = 1,
    level: LevelOption = None,
    dac_channel: DacOption = 1,
    adc_channel: AdcOption = 1,
) -> None:
    """Send frames through a board, and save the ADC's samples as SigMF with the link and the symbols."""
    from dmf_host.recording import record

    config = chosen_link(link, qam)
    with ExitStack() as stack:
        uri = _chosen_uri(stack, uri, virtual, config, None)
        board = stack.enter_context(chosen_board(uri, config, level, dac_channel, adc_channel))
        say(f"wrote {record(board, out, frames, cutoff)}")


@app.command()
def doctor(
    uri: UriOption = None, link: LinkOption = None, model: ModelOption = None, adc_channel: AdcOption = 1
) -> None:
    """Check the tools, libiio and a board, and say how to fix each finding. Silences the transmitter."""
    from dmf.files.models import packaged_model, read_model
    from dmf_host import doctor as checks
    from dmf_host.findings import Finding

    config, host_model = chosen_link(link), read_model(model) if model else packaged_model("dmf")

    def examine() -> Iterator[Finding]:
        yield from checks.check_tools()
        yield (libiio := checks.check_libiio())
        if uri is None or libiio.failed:
            yield Finding("skip", "board", "not contacted. It takes libiio, and --uri ip:ADDRESS.")
            return
        try:
            with chosen_board(uri, config, None, 1, adc_channel) as board:
                yield from checks.check_board(board, host_model)
        except DmfError as error:
            yield Finding("FAIL", "board", str(error))

    _conclude("doctor", _show(examine()))


def _virtual_core(link: "LinkConfig", path: Path | None) -> "Model | None":
    """The model for a virtual board's core, or None if no bitstream for this link could have one."""
    from dmf.files.models import model_for, packaged_model
    from dmf.golden.geometry import broken_constraints

    if broken_constraints(link) or not (path or packaged_model("dmf").fits(link)):
        return None
    return model_for(link, "dmf", path)


def _chosen_uri(
    stack: ExitStack, uri: str | None, virtual: bool, link: "LinkConfig", core: "Model | None"
) -> str:
    if virtual == (uri is not None):
        raise DmfError("name one board: give --uri ip:ADDRESS, or --virtual for a simulated one.")
    if uri is not None:
        return uri
    from dmf_host.virtual import VirtualBoard

    return stack.enter_context(VirtualBoard(link, model=core)).uri


def _show(findings: Iterable["Finding"]) -> list[str]:
    """Print each finding as it comes, so that a later fault loses none. Returns the subjects that failed."""
    failures = []
    for finding in findings:
        say(finding)
        failures += [finding.subject] * finding.failed
    return list(dict.fromkeys(failures))


def _conclude(command: str, failures: list[str]) -> None:
    if failures:
        raise DmfError(f"{command} FAILED: {', '.join(failures)}.")
    say(f"{command} passed")
