"""The options of `dmf sweep`, most of which take a list of values."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dmf.link.errors import DmfError
from dmf.receive.registry import FORMS, ORACLES

if TYPE_CHECKING:
    from dmf.link.config import LinkConfig
    from dmf.network.model import Model

MAX_VALUES = 10_000


def _listed(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="LIST", help=text, show_default=False)


Cutoffs = Annotated[
    list[str] | None, _listed("--cutoff", "Band limits. Default in simulation: the paper's eight.")
]
ChannelCutoffs = Annotated[list[str] | None, _listed("--channel-cutoff", "Cutoffs in Hz for --channel-file.")]
Powers = Annotated[
    list[str] | None, _listed("--power", "Optical powers in dBm. On a board, it asks you to set each.")
]
Esn0s = Annotated[list[str] | None, _listed("--esn0", "Es/N0 in dB, in place of --power. Default: 25.")]
Drives = Annotated[list[str] | None, _listed("--drive", "Drives of --source: RMS current over the bias.")]
Levels = Annotated[list[str] | None, _listed("--level", "The DAC's RMS levels in dBFS. Default: -15.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=LIST",
        help="A link's key as an axis, such as symbol_rate_hz=40e6:80e6:10e6 or band2.qam=4,16. Repeat it "
        "for more. The channel, the power and the noise stay those of the starting link.",
    ),
]
PlotRate = Annotated[
    bool | None,
    typer.Option("--plot-rate/--no-plot-rate", help="Plot the net rate too. Default: with --set."),
]
Orders = Annotated[list[str] | None, _listed("--qam", "QAM orders. Default: the link's.")]
Seeds = Annotated[list[str] | None, _listed("--seed", "Seeds, or repeats on a board. Default: 0.")]
Receivers = Annotated[
    list[str] | None,
    _listed(
        "--receiver",
        f"{', '.join((*FORMS, *ORACLES))}, or your own as package.module:name. Default: dmf,cmf.",
    ),
]
Models = Annotated[
    list[Path] | None,
    typer.Option("--model", metavar="PATH", help="A model file, or the folder that `dmf train` wrote."),
]
Frames = Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Frames in each capture.")]
Captures = Annotated[
    Path | None,
    typer.Option(metavar="LIST.csv", help="Saved captures: a 'file' column, and any of your own."),
]
Plots = Annotated[
    list[Path] | None,
    typer.Option("--plot", metavar="FILE", help=".pdf, .svg or .png. Default: a PDF beside --out."),
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=1024, help="Processes. Default: one for each core.")
]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Run on this Dask scheduler, tcp://HOST:PORT, or start a 'local' one."
    ),
]


def words(given: list[str] | None) -> list[str]:
    return list(
        dict.fromkeys(word.strip() for text in given or [] for word in text.split(",") if word.strip())
    )


def numbers(flag: str, given: list[str] | None) -> list[float]:
    """Values from lists such as 0.5,0.6 and ranges such as -20:0:2.5, which include their end."""
    values = []
    for word in words(given):
        try:
            parts = [float(part) for part in word.split(":")]
            first, last, step = parts if len(parts) > 2 else (parts[0], parts[-1], 1.0)
            count = math.floor((last - first) / step + 1e-9) + 1
        except (ValueError, ZeroDivisionError, OverflowError):
            count = 0
        if not 1 <= count <= MAX_VALUES:
            raise DmfError(
                f"{flag} has {word!r}. Give numbers with commas between, or FIRST:LAST:STEP "
                f"for up to {MAX_VALUES:,} of them."
            )
        if count == 1 and first != last:
            raise DmfError(f"{flag} {word} steps past its end at once. The order is FIRST:LAST:STEP.")
        values += [round(first + k * step, 10) for k in range(count)]
    return values


def whole_numbers(flag: str, given: list[str] | None) -> list[int]:
    values = numbers(flag, given)
    if any(value < 0 or value % 1 for value in values):
        raise DmfError(f"{flag} takes whole numbers from 0.")
    return list(map(int, values))


def link_axes(link: "LinkConfig", settings: list[str] | None) -> dict[str, list[Any]]:
    """The values of each key that `--set` names."""
    from dmf.sweep.link_axes import KEYS, link_key

    axes: dict[str, list[Any]] = {}
    for setting in settings or []:
        title, _, listed = (part.strip() for part in setting.partition("="))
        if not words([listed]):
            raise DmfError(f"--set has {setting!r}. Give KEY=LIST, such as symbol_rate_hz=40e6:80e6:10e6.")
        read = whole_numbers if KEYS[link_key(link, title)[1]] is int else numbers
        axes.setdefault(title, []).extend(read(f"--set {title}", [listed]))
    return axes


def chosen_models(paths: list[Path] | None) -> dict[str, "Model"]:
    from dmf.files.models import KINDS, model_path, read_model

    files = []
    for path in paths or []:
        inside = [file for kind in KINDS if (file := model_path(path, kind)).is_file()]
        files += inside or [path]
    return {model.kind: model for model in map(read_model, files)}
