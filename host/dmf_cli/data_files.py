"""What `--data` reads and writes, and what the commands then say."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dmf.link.errors import DmfError

if TYPE_CHECKING:
    from dmf.link.config import LinkConfig
    from dmf.link.data_loop import DataPlan
    from dmf.receive.data import ReceivedFile

# Exit statuses when a file is written. 1 is any other error, and 2 is a wrong use of the command.
HAS_ERRORS, IS_INCOMPLETE = 3, 4

SentDataOption = Annotated[
    Path | None,
    typer.Option("--data", metavar="FILE", help="Send this file's bytes, in place of dmf's own payload."),
]


def read_data(path: Path) -> bytes:
    from dmf.link.data_frame import MAX_DATA_BYTES

    with path.open("rb") as stream:
        data = stream.read(MAX_DATA_BYTES + 1)
    if len(data) > MAX_DATA_BYTES:
        raise DmfError(f"{path} holds more than {MAX_DATA_BYTES:,} bytes, the limit for --data. Split it.")
    return data


def describe_frames(link: "LinkConfig", plan: "DataPlan", size: int) -> str:
    count = sum(plan.frames)
    text = f"The loop carries {size:,} bytes in {count:,} frame{'s' * (count > 1)}."
    if not link.bands and (length := plan.frame_symbols[0]) != link.frame_symbols:
        text += (
            f" A frame has {length:,} symbols: for --fixed, set frame_symbols = {length} in the link file."
        )
    return text


def write_received(file: "ReceivedFile", path: Path, llr_path: Path | None) -> None:
    from dmf.files.atomic import replacing
    from dmf.files.rows import llr_writer

    if not file.is_unchanged and _holds_original(path, file):  # as when `--data` names the file that was sent
        kept = path.with_name(f"{path.name}.{file.checksum}")
        with replacing(kept) as scratch:
            scratch.write_bytes(path.read_bytes())
        typer.echo(f"note: {path} held the file as it was sent. That is kept as {kept}.", err=True)
    with replacing(path) as scratch:
        scratch.write_bytes(file.data)
        if llr_path:
            with llr_writer(llr_path, 8) as append:
                append(file.llrs)


def _holds_original(path: Path, file: "ReceivedFile") -> bool:
    from dmf.link.data_frame import checksum

    has_its_size = path.is_file() and path.stat().st_size == len(file.data)
    return has_its_size and checksum(path.read_bytes()) == int(file.checksum, 16)


def exit_unless_unchanged(file: "ReceivedFile", path: Path) -> None:
    if file.lost_bytes:
        typer.echo(
            f"error: {path} is incomplete: {file.lost_bytes:,} of its {len(file.data):,} bytes were lost, "
            "and are written as 0. A capture must last for one loop and one frame more.",
            err=True,
        )
        raise typer.Exit(IS_INCOMPLETE)
    if not file.is_unchanged:
        typer.echo(f"error: {path} is written whole, but has bit errors: its checksum differs.", err=True)
        raise typer.Exit(HAS_ERRORS)
