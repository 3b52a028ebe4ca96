"""Short lists of numbers, such as symbols and taps, from any kind of file."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dmf.dsp.arrays import RealArray
from dmf.files.rates import header_settings
from dmf.files.table.values import EMPTY, Table
from dmf.files.text import PathLike, existing_file, read_text
from dmf.files.times import is_count
from dmf.files.variables import ARRAY_SUFFIXES, read_variables, split_variable
from dmf.link.errors import DmfError

MAX_VECTOR_BYTES = 500_000_000


@dataclass(frozen=True)
class Vectors:
    """Equally long columns with their titles, apart from those that count rows or time."""

    columns: list[tuple[str, RealArray]]
    axes: list[tuple[str, RealArray]]
    settings: list[tuple[str, str]]


def read_vectors(path: PathLike) -> Vectors:
    """A table of text, or a file's longest arrays. `FILE.mat:NAME` chooses an array by name."""
    stem, variable = split_variable(path)
    file = existing_file(stem, MAX_VECTOR_BYTES)
    if file.suffix.lower() in ARRAY_SUFFIXES:
        variables = read_variables(file, variable)
        settings = variables.settings
        named = [(name, c.fetch(0, c.length)) for name, columns in variables.vectors.items() for c in columns]
        named = [(name, v["real"] + 1j * v["imag"] if v.dtype.names else v) for name, v in named]
        for _, values in named:
            if not (finite := np.isfinite(values)).all():
                raise DmfError(f"{path} has {values[finite.argmin()]} as value {finite.argmin() + 1:,}.")
    else:
        table = Table(file)
        table.layout.refuse_lost_first_row()
        settings, values = header_settings(table.layout.header), np.hstack(list(table.blocks())).T
        if len(missing := np.flatnonzero(~(np.abs(values) < EMPTY).all(axis=1))):
            raise table.missing_value(int(missing[0]))
        if values.shape[1] == 1:
            _refuse_gap(file, len(table.layout.header), len(values))
        is_one_row = len(values) == 1
        named = [("", values[0])] if is_one_row else list(zip(table.layout.titles, values.T, strict=True))
    named = [(name, values if values.imag.any() else values.real) for name, values in named]
    axes = [k for k, (name, values) in enumerate(named) if is_count(values, name)]
    if len(axes) == len(named):
        raise DmfError(f"{path} has a column that counts rows or time, and no other column of plain numbers.")
    columns = [pair for k, pair in enumerate(named) if k not in axes]
    return Vectors(columns, [named[k] for k in axes], settings)


def _refuse_gap(path: Path, header_lines: int, rows: int) -> None:
    """A spreadsheet saves a single column's empty cell as an empty line. Double spacing is not that."""
    body = read_text(path, MAX_VECTOR_BYTES).split("\n", header_lines)[-1]
    gaps = list(re.finditer(r"(?m)^ *[-+(\d.].*\n(?=\s*\n *[-+(\d.])", body))
    if 0 < len(gaps) < rows - 1:
        line = header_lines + body.count("\n", 0, gaps[0].end()) + 1
        raise DmfError(f"{path}, line {line}, is empty, so a value may be missing. Fill it in, or delete it.")
