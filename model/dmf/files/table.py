"""The values of a table in a text file, block by block."""

from collections.abc import Iterator
from io import StringIO
from itertools import zip_longest
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from dmf.files.layout import Layout
from dmf.files.text import PathLike, open_text, read_text, split_cells, to_number
from dmf.link.arrays import FloatArray, RealArray
from dmf.link.errors import DmfError

MAX_LINE_CHARACTERS = 100_000_000
_FIRST_BLOCK_CHARACTERS = 1 << 16  # must reach past any header
_BLOCK_CHARACTERS = 1 << 22
_WORTH_ARROW_CHARACTERS = 1 << 19  # below this, importing it takes longer than parsing without it


class Table:
    """Columns of real or complex numbers. A file with a vector in each row reads as if they were columns."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._turned: str | None = None
        text = next(self._texts())
        if text.count("\0") + text.count("\N{REPLACEMENT CHARACTER}") > 8 + len(text) // 20:
            raise DmfError(
                f"{path} is binary, in a format that dmf does not read. Export it as CSV or .mat, "
                "or give --dtype if it holds bare samples."
            )
        self.layout = Layout(str(path), text)
        if self.layout.is_in_rows:
            self._turned = self._rows_as_columns(self.layout.delimiter)
            self.layout = Layout(str(path), next(self._texts()))
        if self.layout.is_in_rows:
            raise DmfError(f"{path} has too many rows and columns; put each vector in one column.")

    def blocks(self) -> Iterator[list[RealArray]]:
        """The columns of one run of rows after another. An empty cell is NaN."""
        line, skipped = 1, len(self.layout.header)
        footer: DmfError | None = None
        for text in self._texts():
            if skipped:
                line, text, skipped = line + skipped, text.split("\n", skipped)[-1], 0
            is_long = max(len(text), line * 8) > _WORTH_ARROW_CHARACTERS
            columns = self._parse_regular(text) if is_long else None
            if columns is None:
                columns, footer = self._parse_any(text, line, footer)
            elif footer and len(columns[0]):
                raise footer
            if len(columns[0]):
                yield columns
            line += text.count("\n")

    def read(self) -> RealArray:
        """Every value, as (rows, columns), none of them missing."""
        values = np.concatenate([np.stack(block, axis=1) for block in self.blocks()])
        if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
            raise self.missing_value(int(bad[0]))
        return values

    def missing_value(self, row: int) -> DmfError:
        return DmfError(
            f"{self.place(row)} has an empty, NaN or out-of-range value; each cell needs a number."
        )

    def place(self, row: int) -> str:
        """Names the line that holds a row, counted from 0. For errors: it reads the file again."""
        with self._open() as stream:
            for number, line in enumerate(stream, 1):
                row -= number > len(self.layout.header) and bool(self.layout.cells(line))
                if row < 0:
                    break
        return self._line(number)

    def _line(self, number: int) -> str:
        if self._turned is None:
            return f"{self.path}, line {number},"
        return f"{self.path}, value {number - len(self.layout.header)},"

    def _open(self) -> TextIO:
        return open_text(self.path) if self._turned is None else StringIO(self._turned)

    def _texts(self) -> Iterator[str]:
        with self._open() as stream:
            size = _FIRST_BLOCK_CHARACTERS
            while (text := stream.read(size)) or size == _FIRST_BLOCK_CHARACTERS:
                rest = stream.readline(MAX_LINE_CHARACTERS)
                if len(rest) == MAX_LINE_CHARACTERS:
                    raise DmfError(
                        f"{self.path} has a line of over {len(rest):,} characters; save it in columns."
                    )
                yield text + rest
                size = _BLOCK_CHARACTERS

    def _rows_as_columns(self, delimiter: str) -> str:
        lines = read_text(self.path, 2 * MAX_LINE_CHARACTERS).split("\n")
        rows = [split_cells(line, delimiter) for line in lines]
        widest = max(map(len, rows))
        above = ["\t".join(row) for row in rows if 8 * len(row) <= widest]
        columns = zip_longest(*(row for row in rows if 8 * len(row) > widest), fillvalue="")
        return "\n".join(["sep=\t", *above, *map("\t".join, columns)])

    def _parse_regular(self, text: str) -> list[RealArray] | None:
        """The fast way, for rows that are all alike and real; None if they are not."""
        import pyarrow
        from pyarrow import csv

        layout = self.layout
        if layout.delimiter == " " and any(odd in text for odd in ("  ", "\n ", " \n", "\t")):
            text = "\n".join(map(" ".join, map(str.split, text.split("\n"))))
        width = len(split_cells(text[: text.find("\n")], layout.delimiter))
        used = [str(k) for k in layout.columns]
        convert = csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(used, pyarrow.float64()),
            include_columns=used,
            null_values=[""],
            decimal_point=layout.decimal_mark,
        )
        try:
            table = csv.read_csv(
                pyarrow.py_buffer(text.encode()),
                csv.ReadOptions(column_names=[str(k) for k in range(width)]),
                csv.ParseOptions(delimiter=layout.delimiter),
                convert,
            )
        except pyarrow.ArrowException:
            return None
        columns = [np.concatenate([_floats(part) for part in column.chunks]) for column in table.columns]
        if all(column.null_count for column in table.columns):
            filled = [
                np.concatenate([_is_filled(part) for part in column.chunks]) for column in table.columns
            ]
            return [column[np.any(filled, axis=0)] for column in columns]
        return columns

    def _parse_any(
        self, text: str, first_line: int, footer: DmfError | None
    ) -> tuple[list[RealArray], DmfError | None]:
        """The columns, and the error to raise if rows of numbers follow the words that end this text."""
        rows, width = [], len(self.layout.columns)
        for number, line in enumerate(text.split("\n"), first_line):
            if not (cells := self.layout.cells(line)):
                continue
            values = [to_number(cell) if cell else np.nan for cell in cells]
            if None in values:
                word = cells[values.index(None)][:40]
                footer = footer or DmfError(f"{self._line(number)} has {word!r} where a number belongs.")
                if values.count(None) + cells.count("") == len(cells):
                    continue
            if footer:
                raise footer
            if len(values) < width:
                raise DmfError(
                    f"{self._line(number)} has {len(values)} of {width} values. "
                    "If the file was cut short, save it again or delete that line."
                )
            rows.append(values)
        return list(np.array(rows).reshape(-1, width).T), footer


def _is_filled(part: Any) -> RealArray:
    if not part.null_count:
        return np.ones(len(part), bool)
    return np.unpackbits(np.frombuffer(part.buffers()[0], np.uint8), count=len(part), bitorder="little") > 0


def _floats(part: Any) -> FloatArray:
    """An Arrow array's values, from its buffer: `to_numpy` imports pandas where that is installed."""
    values = np.frombuffer(part.buffers()[1] or b"", float, len(part))
    return np.where(_is_filled(part), values, np.nan) if part.null_count else values
