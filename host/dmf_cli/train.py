"""The command that trains models."""

import hashlib
import shutil
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dmf.link.errors import DmfError
from dmf.link.optics import IDEAL, Optics
from dmf_cli.board_options import AdcOption, DacOption, LevelOption, UriOption, chosen_board
from dmf_cli.optics_options import with_optics
from dmf_cli.options import LinkOption, QamOption, SeedOption, chosen_link
from dmf_cli.progress import progress
from dmf_cli.signal_options import (
    ChannelCutoffOption,
    ChannelFileOption,
    ChannelOption,
    CutoffOption,
    DtypeOption,
    Esn0Option,
    KnownOption,
    MappingOption,
    PowerOption,
    RateOption,
    RawChannelsOption,
    VariableOption,
    chosen_channel,
    chosen_esn0_db,
    chosen_known,
)

if TYPE_CHECKING:
    from dmf.dsp.arrays import FloatArray
    from dmf.learn.blocks import Blocks
    from dmf.learn.training import Trained
    from dmf_host.board import Board

app = typer.Typer()


class Networks(StrEnum):
    PAPER = "paper"
    DMF = "dmf"
    BOTH = "both"
    CANCELLER = "canceller"


@app.command()
@with_optics()
def train(
    link: LinkOption = None,
    qam: QamOption = None,
    receiver: Annotated[
        Networks, typer.Option(help="Which network to train. `both` is paper and dmf.")
    ] = Networks.BOTH,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the models and curves.")] = Path("models"),
    seed: SeedOption = 0,
    blocks: Annotated[
        int | None, typer.Option(metavar="N", help="Blocks of 10,000 symbols. Fewer are quicker and worse.")
    ] = None,
    cutoff: CutoffOption = None,
    esn0: Esn0Option = None,
    power: PowerOption = None,
    channel_file: ChannelFileOption = None,
    channel_cutoff: ChannelCutoffOption = None,
    capture: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Train on the channel that this capture shows. May be repeated."),
    ] = None,
    known: KnownOption = None,
    mapping: MappingOption = None,
    rate: RateOption = None,
    channel: ChannelOption = None,
    dtype: DtypeOption = None,
    raw_channels: RawChannelsOption = 1,
    variable: VariableOption = None,
    uri: UriOption = None,
    level: LevelOption = None,
    dac_channel: DacOption = 1,
    adc_channel: AdcOption = 1,
    optics: Optics = IDEAL,
) -> None:
    """Train the networks: in simulation, on your own channel, or with a board in the loop."""
    if not capture and (known or mapping or rate or channel or dtype or variable or raw_channels != 1):
        raise DmfError("--known, --rate, --channel and the like describe a capture; give one with --capture.")
    if uri is None and (level is not None or (dac_channel, adc_channel) != (1, 1)):
        raise DmfError("--level, --dac-channel and --adc-channel describe a board; name one with --uri.")
    if uri is not None and optics != IDEAL:
        raise DmfError("--source, --clip, --fading and --adc-bits are simulated; a board brings its own.")
    has_noise = (esn0, power) != (None, None)
    if receiver is Networks.CANCELLER:
        is_described = bool(cutoff or channel_file or channel_cutoff or has_noise or optics != IDEAL)
        _check_canceller_source(bool(capture), uri is not None, is_described, has_noise, blocks)
    elif cutoff is not None or has_noise:
        raise DmfError(
            "--cutoff, --esn0 and --power are for --receiver canceller; the others draw their own."
        )
    import dmf

    files = [dmf.read_capture(path, dtype, raw_channels, variable) for path in capture or ()]
    config = chosen_link(link, qam, files[0].link if files else None)
    if receiver is Networks.CANCELLER:
        from dmf.golden.geometry import check_link
        from dmf.learn.core_runs import Recording
        from dmf_cli.train_canceller import recordings_from, train_and_save

        check_link(config)
        sent = chosen_known(known, config, mapping)
        taps = chosen_channel(config, cutoff, channel_file, channel_cutoff)
        assert not isinstance(sent, list)  # m-CAP has just been refused
        out.mkdir(parents=True, exist_ok=True)
        if files:
            recordings = [Recording(file, sent, rate, channel) for file in files]
        elif uri is not None:
            board = chosen_board(uri, config, level, dac_channel, adc_channel)
            recordings = recordings_from(config, board, seed, taps)
        else:
            simulator = dmf.Simulator(config, taps, chosen_esn0_db(esn0, power), seed=seed, optics=optics)
            recordings = recordings_from(config, nullcontext(simulator), seed, None)
        train_and_save(config, recordings, seed, out)
        return

    from dmf.learn import training
    from dmf.learn.progress import labelled
    from dmf.learn.sounding import sound_channel

    kinds = list(training.RECIPES) if receiver is Networks.BOTH else [receiver.value]
    counts = {kind: training.block_count(config, kind, blocks) for kind in kinds}
    symbols = chosen_known(known, config, mapping)
    assert not isinstance(symbols, list)  # m-CAP has just been refused
    own = [sound_channel(config, file, symbols, rate, channel) for file in files]
    if channel_file or channel_cutoff:
        own.append(chosen_channel(config, None, channel_file, channel_cutoff))
    out.mkdir(parents=True, exist_ok=True)

    if uri is None:
        for kind, count in counts.items():
            _save(training.train(config, kind, seed, own, count, labelled(progress, kind), optics), out)
        return
    board = chosen_board(uri, config, level, dac_channel, adc_channel)
    folder = out / f"unfinished-{_fingerprint(board, seed, own)}"
    for kind, captured in _captured(board, counts, seed, own, folder).items():
        _save(training.fit_model(config, kind, captured, seed, labelled(progress, kind)), out)
    for kind in kinds:
        shutil.rmtree(folder / kind)
    if not any(folder.iterdir()):
        folder.rmdir()


def _check_canceller_source(
    has_capture: bool, has_board: bool, is_described: bool, has_noise: bool, blocks: int | None
) -> None:
    """A canceller learns one link, so it takes exactly one source."""
    if blocks is not None:
        raise DmfError("--blocks is for the other networks; a canceller takes as many symbols as it needs.")
    if has_capture and (has_board or is_described):
        raise DmfError("a canceller learns one link: give --capture, --uri or the simulator's options alone.")
    if has_board and has_noise:
        raise DmfError("--esn0 and --power are simulated; a board brings its own noise.")
    if not (has_capture or has_board or is_described):
        raise DmfError(
            "a canceller learns one link's distortion. Give --capture FILE, or --uri ip:ADDRESS, "
            "or simulate one, as with --source led --drive 0.4 --esn0 35."
        )


def _captured(
    board: "Board", counts: dict[str, int], seed: int, own: Sequence["FloatArray"], folder: Path
) -> dict[str, "Blocks"]:
    """Every block first, so that the transmitter is silent while the networks learn."""
    from dmf.learn.gather import capture_blocks
    from dmf.learn.progress import labelled
    from dmf.learn.training import block_source

    try:
        with board:
            return {
                kind: capture_blocks(
                    block_source(board.link, kind, seed, own),
                    count,
                    board,
                    folder / kind,
                    labelled(progress, kind),
                )
                for kind, count in counts.items()
            }
    except BaseException:
        if folder.exists():
            print(
                f"The blocks so far are in {folder}. The same command resumes from them; "
                "delete that folder if the set-up changes.",
                file=sys.stderr,
            )
        raise


def _fingerprint(board: "Board", seed: int, own: Sequence["FloatArray"]) -> str:
    """Of all that decides what is sent and where, so that no run resumes from another's blocks."""
    from importlib.metadata import version

    settings = (board.uri, board.link, board.level_dbfs, board.dac_channel, board.adc_channel, seed)
    text = repr((version("dmf"), settings, [channel.tolist() for channel in own]))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _save(trained: "Trained", out: Path) -> None:
    from dmf.files.models import model_path, write_model
    from dmf.golden.geometry import broken_constraints
    from dmf.plots.learning import final_ratio, write_curves

    model = trained.model
    path = model_path(out, model.kind)
    write_model(path, model)
    write_curves(out, model.kind, trained.curves)
    ratios = ", ".join(f"{name} {final_ratio(curve):.3f}" for name, curve in trained.curves.items())
    print(f"{path}: hash {model.digest[:8]}; EVM over the oracle's in training: {ratios}", flush=True)
    if model.integer is None:
        reasons = "; ".join(broken_constraints(model.link))
        print(f"It is float only, because the hardware cannot serve this link: {reasons}.", flush=True)
