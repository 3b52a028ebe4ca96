"""Options that say how to read a capture and its symbols, and that describe a simulated link."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dmf.link.errors import DmfError

if TYPE_CHECKING:
    from dmf.dsp.arrays import FloatArray
    from dmf.files.samples import Sent
    from dmf.link.config import LinkConfig

DEFAULT_ESN0_DB = 25.0

CaptureArgument = Annotated[
    Path,
    typer.Argument(
        metavar="CAPTURE", help="An oscilloscope's own file, CSV, .npy, .mat, SigMF, WAV or bare samples."
    ),
]
RateOption = Annotated[
    float | None,
    typer.Option(
        "--rate", metavar="HZ", help="The sample rate of a file that states none. Default: the link's."
    ),
]
ChannelOption = Annotated[
    int | None,
    typer.Option(
        "--channel", metavar="N", min=1, help="Counted from 1. Default: the one that carries the frame."
    ),
]
DtypeOption = Annotated[
    str | None,
    typer.Option(
        "--dtype", metavar="TYPE", help="Read bare samples of this type: int8, int16, '>i2', float32..."
    ),
]
RawChannelsOption = Annotated[
    int, typer.Option("--raw-channels", metavar="N", min=1, help="Channels interleaved in bare samples.")
]
VariableOption = Annotated[
    str | None,
    typer.Option(
        "--variable", metavar="NAME", help="The capture's array in a .mat file. Default: the longest."
    ),
]
KnownOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--known",
        metavar="FILE",
        help="The frame's first symbols or all, or their bits: .npy, .mat or text. "
        "FILE.mat:NAME chooses a variable. Repeat it for each band. Default: dmf's own frame.",
    ),
]
MappingOption = Annotated[
    str | None,
    typer.Option(
        "--mapping",
        metavar="NAME|FILE",
        help="Which bits each point stands for: gray, binary, matlab, matlab-binary, "
        "or a file of the points in label order.",
    ),
]

CutoffOption = Annotated[
    float | None,
    typer.Option(
        "--cutoff", metavar="F", help="The paper's band limit, as a fraction of the bandwidth: 0.5 to 0.9."
    ),
]
ChannelFileOption = Annotated[
    Path | None,
    typer.Option("--channel-file", metavar="FILE", help="Touchstone, a table of frequency and dB, or taps."),
]
ChannelCutoffOption = Annotated[
    float | None,
    typer.Option("--channel-cutoff", metavar="HZ", help="Scale the measured channel to be 3 dB down here."),
]
Esn0Option = Annotated[
    float | None, typer.Option("--esn0", metavar="DB", help=f"Es/N0. Default: {DEFAULT_ESN0_DB:g}.")
]
PowerOption = Annotated[
    float | None, typer.Option("--power", metavar="DBM", help="Received optical power, which sets Es/N0.")
]
ClockOption = Annotated[
    float, typer.Option("--clock-ppm", metavar="PPM", help="How much faster the transmitter's clock runs.")
]


def chosen_known(paths: list[Path] | None, link: "LinkConfig", mapping: str | None = None) -> "Sent | None":
    if not paths:
        return None
    from dmf.files.symbols import read_band_symbols

    bands = read_band_symbols(paths, link, mapping)
    return bands if link.bands else bands[0]


def chosen_channel(
    link: "LinkConfig", cutoff: float | None, file: Path | None = None, file_cutoff_hz: float | None = None
) -> "FloatArray":
    """The band limit and the measured channel in series, at the working rate. Either may be absent."""
    import numpy as np

    from dmf.files.channels import read_channel
    from dmf.link.channels import band_limit

    if file is None and file_cutoff_hz is not None:
        raise DmfError(
            "--channel-cutoff scales a measured channel; give one with --channel-file, or use --cutoff."
        )
    taps = np.ones(1) if file is None else read_channel(file, link, file_cutoff_hz, _note)
    return taps if cutoff is None else np.convolve(taps, band_limit(link, cutoff))


def _note(text: str) -> None:
    typer.echo(f"note: {text}", err=True)


def chosen_esn0_db(esn0_db: float | None, power_dbm: float | None) -> float:
    from dmf.link.optical import esn0_db_at

    if power_dbm is None:
        return DEFAULT_ESN0_DB if esn0_db is None else esn0_db
    if esn0_db is not None:
        raise DmfError("--power and --esn0 both set the noise; give one of them.")
    if not abs(power_dbm) <= 60:
        raise DmfError(f"the optical power is {power_dbm:g} dBm; it must be from -60 to 60.")
    return esn0_db_at(power_dbm)
