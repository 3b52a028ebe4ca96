"""The values of a table in a text file, block by block."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from dmf.dsp.arrays import FloatArray, RealArray
from dmf.files.layout import Layout
from dmf.files.lines import MAX_LINE_BYTES, as_text, line_blocks
from dmf.files.text import PathLike, open_utf8, read_text, split_cells, to_number
from dmf.link.errors import DmfError

EMPTY = float(np.finfo(float).max)  # stands for an empty cell, as against one that says NaN
_THREADS = 2  # more would wait for the one that reads
_WORTH_NUMBA_BYTES = 1 << 19  # for a smaller file, importing it takes longer than parsing without it


class Table:
    """Columns of real or complex numbers. A file with a vector in each row reads as if they were columns."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._turned: bytes | None = None
        text = self._head()
        if len(re.findall("[\0-\x08\N{REPLACEMENT CHARACTER}]", text)) > 8 + len(text) // 20:
            raise DmfError(
                f"{path} is binary, in a format that dmf does not read. Export it as CSV or .mat, "
                "or give --dtype if it holds bare samples."
            )
        self.layout = Layout(str(path), text)
        if self.layout.is_in_rows:
            self._turned = self._rows_as_columns(self.layout.delimiter)
            self.layout = Layout(str(path), self._head())
        if self.layout.is_in_rows:
            raise DmfError(f"{path} has too many rows and columns; put each vector in one column.")

    def blocks(self) -> Iterator[list[RealArray]]:
        """The columns of one run of rows after another."""
        line = 1 + len(self.layout.header)
        footer: DmfError | None = None
        for block, scanned in self._scanned_blocks():
            if scanned and not footer:
                values, count = scanned
            else:
                text = as_text(block)
                (values, footer), count = self._parse_any(text, line, footer), text.count("\n")
            if values.size:
                yield list(values)
            line += count

    def read(self) -> RealArray:
        """Every value, as (rows, columns), none of them missing."""
        values = np.concatenate([np.stack(block, axis=1) for block in self.blocks()])
        if len(bad := np.flatnonzero(~(np.abs(values) < EMPTY).all(axis=1))):
            raise self.missing_value(int(bad[0]))
        return values

    def missing_value(self, row: int) -> DmfError:
        return DmfError(
            f"{self.place(row)} has an empty, NaN or out-of-range value; each cell needs a number."
        )

    def place(self, row: int) -> str:
        """Names the line that holds a row, counted from 0. For errors: it reads the file again."""
        lines = (line for block in self._line_blocks() for line in as_text(block).split("\n")[:-1])
        for number, line in enumerate(lines, 1):
            row -= number > len(self.layout.header) and bool(self.layout.cells(line))
            if row < 0:
                break
        return self._line(number)

    def _line(self, number: int) -> str:
        if self._turned is None:
            return f"{self.path}, line {number},"
        return f"{self.path}, value {number - len(self.layout.header)},"

    def _line_blocks(self) -> Iterator[bytes]:
        return line_blocks(open_utf8(self.path) if self._turned is None else BytesIO(self._turned), self.path)

    def _head(self) -> str:
        return as_text(next(self._line_blocks()))

    def _rows_as_columns(self, delimiter: str) -> bytes:
        lines = read_text(self.path, 2 * MAX_LINE_BYTES).split("\n")
        rows = [split_cells(line, delimiter) for line in lines]
        widest = max(map(len, rows))
        above = ["\t".join(row) for row in rows if 8 * len(row) <= widest]
        columns = zip_longest(*(row for row in rows if 8 * len(row) > widest), fillvalue="")
        return "\n".join(["sep=\t", *above, *map("\t".join, columns)]).encode()

    def _scanned_blocks(self) -> Iterator[tuple[bytes, tuple[FloatArray, int] | None]]:
        """The blocks below the header, each with what the fast way made of it, a few blocks ahead."""
        layout, blocks = self.layout, self._line_blocks()
        body = chain([b"".join(next(blocks).splitlines(keepends=True)[len(layout.header) :])], blocks)
        if self.path.stat().st_size < _WORTH_NUMBA_BYTES:
            yield from ((block, None) for block in body)
            return
        from dmf.files.scan import scan_rows

        with ThreadPoolExecutor(_THREADS) as pool:
            started = (
                (block, pool.submit(scan_rows, block, layout.delimiter, layout.columns, EMPTY))
                for block in body
            )
            ahead = deque(islice(started, 2 * _THREADS))
            while ahead:
                block, scanning = ahead.popleft()
                ahead.extend(islice(started, 1))
                yield block, scanning.result()

    def _parse_any(
        self, text: str, first_line: int, footer: DmfError | None
    ) -> tuple[RealArray, DmfError | None]:
        """The columns, and the error to raise if rows of numbers follow the words that end this text."""
        rows, width = [], len(self.layout.columns)
        for number, line in enumerate(text.split("\n"), first_line):
            if not (cells := self.layout.cells(line)):
                continue
            values = [to_number(cell) if cell else EMPTY for cell in cells]
            if None in values:
                word = cells[values.index(None)][:40]
                footer = footer or DmfError(f"{self._line(number)} has {word!r} where a number belongs.")
                if not any(re.match(r"[-+.]?\d", cell) for cell in cells):
                    continue
            if footer:
                raise footer
            if len(values) < width:
                raise DmfError(
                    f"{self._line(number)} has {len(values)} of {width} values. "
                    "If the file was cut short, save it again or delete that line."
                )
            rows.append(values)
        return np.array(rows).reshape(-1, width).T, footer
