"""Options that several commands share."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dmf.link.errors import DmfError

if TYPE_CHECKING:
    from dmf.link.config import LinkConfig

LinkOption = Annotated[
    Path | None, typer.Option("--link", metavar="FILE.toml", help="The link. Default: the paper's.")
]
QamOption = Annotated[
    int | None, typer.Option("--qam", metavar="M", help="QAM order. Default: the link's, 4.")
]
ModelOption = Annotated[
    Path | None, typer.Option("--model", metavar="FILE", help="A trained model. Default: the packaged one.")
]
CancellerOption = Annotated[
    Path | None,
    typer.Option("--canceller", metavar="FILE", help="Weights for the core's canceller, from `dmf train`."),
]
FeedbackOption = Annotated[
    int | None, typer.Option("--feedback-taps", metavar="N", help="In software, 0 to 32. Default: 6.")
]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="Seeds everything that is random.")]


def chosen_link(
    path: Path | None, qam: int | None = None, recorded: "LinkConfig | None" = None
) -> "LinkConfig":
    """The link in the named file, or else the one that a capture recorded, or else the paper's."""
    import dmf

    link = dmf.read_link(path) if path else recorded or dmf.LinkConfig()
    return link if qam is None else link.with_qam(qam)


def refuse_unused_options(context: typer.Context, only_for: dict[str, str], source: str) -> None:
    """`only_for` lists, for each source, the parameters that it honours and some other source does not."""
    unused = {name for names in only_for.values() for name in names.split()} - {*only_for[source].split()}
    for parameter in context.command.params:
        if parameter.name in unused and context.params[parameter.name] not in (parameter.default, (), []):
            raise DmfError(f"{parameter.opts[0]} has no meaning with {source}.")


def command_line(words: list[str], flags: Iterable[tuple[str, object]]) -> str:
    """A command that a user can paste into a shell. Flags with no value are left out."""
    return shlex.join([*words, *(word for flag, value in flags if value for word in (flag, str(value)))])


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """`FILE.mat:NAME` counts as its file."""
    names = [name for path in inputs if path for name in (str(path), str(path).rpartition(":")[0])]
    existing = list(filter(os.path.isfile, names))
    chosen = [output for output in outputs if output]
    for output in chosen:
        if sum(output.resolve() == other.resolve() for other in chosen) > 1:
            raise DmfError(f"{output} is named for two outputs. Give each its own file.")
        if output.exists() and any(map(output.samefile, existing)):
            raise DmfError(f"writing {output} would overwrite one of the inputs. Choose another name.")
