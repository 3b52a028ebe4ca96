"""Opening what users save, and splitting it into cells and numbers."""

import csv
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path

from dmf.link.errors import DmfError

PathLike = str | os.PathLike[str]
HEAD_BYTES = 4096  # enough to tell a file's kind
DELIMITERS = (";", "\t", ",", " ")
UNSIGNED = r"(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:[eE][+-]?\d+)?"
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{INFINITY}": "inf"})
_SIGN_BETWEEN_PARTS = re.compile(rf"(?<=\d) ([+-]) *(?={UNSIGNED}[ij])|(?<=\d)\+(-)")


def existing_file(path: PathLike, max_bytes: int | None = None) -> Path:
    """The path, once it is known to be a file with something in it."""
    file = Path(path)
    if not file.is_file():
        raise DmfError(f"{path} is not a regular file." if file.exists() else f"{path} does not exist.")
    if not (size := file.stat().st_size):
        raise DmfError(f"{path} is empty. Save or export it again.")
    if max_bytes and size > max_bytes:
        raise DmfError(f"{path} holds {size:,} bytes; the limit for this kind of file is {max_bytes:,}.")
    return file


@contextmanager
def damage_reported(path: PathLike, kind: str) -> Iterator[None]:
    """Turn whatever a format's own library raises on a bad file into one error."""
    try:
        yield
    except (DmfError, PermissionError, ImportError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:120].rstrip(".") or type(error).__name__
        raise DmfError(f"{path} is cut short, damaged or not {kind} ({reason}). Save it again.") from error


def open_text(path: PathLike) -> TextIOWrapper:
    with existing_file(path).open("rb") as raw:
        return Path(path).open(encoding=json.detect_encoding(raw.read(4)), errors="replace")


def read_text(path: PathLike, max_bytes: int) -> str:
    with open_text(existing_file(path, max_bytes)) as stream:
        return stream.read()


def stated_delimiters(text: str) -> tuple[str, ...]:
    """The delimiter that a spreadsheet's `sep=` line names, or else all that are in use."""
    stated = re.match(r'"?sep=(.)', text)
    return (stated[1],) if stated else DELIMITERS


def split_cells(line: str, delimiter: str) -> list[str]:
    """The cells of one line, without quotes or padding. A space stands for any run of white space."""
    if delimiter == " ":
        return _SIGN_BETWEEN_PARTS.sub(r"\1\2", line).replace('"', "").split()
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]


def plain(text: str) -> str:
    """Text without the typographic forms of digits, signs and spaces that word processors put in."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_SIGNS)


def to_number(cell: str) -> float | complex | None:
    """A cell's value, with either decimal mark and with i or j for the imaginary unit; None for text."""
    if "_" in cell or cell.endswith(","):
        return None
    text = cell.replace(",", ".").removeprefix("'")
    try:
        return float(text)
    except ValueError:
        if not re.search(r"[\d.][ij]\)?$", text):
            return None
    try:
        return complex(_SIGN_BETWEEN_PARTS.sub(r"\1\2", text).replace("i", "j"))
    except ValueError:
        return None
