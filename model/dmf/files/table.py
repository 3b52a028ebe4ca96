"""The values of a table in a text file, block by block."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from io import StringIO
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TextIO

import numpy as np

from dmf.files.layout import Layout
from dmf.files.text import PathLike, open_text, plain, read_text, split_cells, to_number
from dmf.link.arrays import FloatArray, RealArray
from dmf.link.errors import DmfError

MAX_LINE_CHARACTERS = 100_000_000
EMPTY = float(np.finfo(float).max)  # stands for an empty cell, as against one that says NaN
_FIRST_BLOCK_CHARACTERS = 1 << 16  # must reach past any header
_BLOCK_CHARACTERS = 1 << 20
_THREADS = 2  # more would wait for the one that reads
_WORTH_NUMBA_BYTES = 1 << 19  # for a smaller file, importing it takes longer than parsing without it


class Table:
    """Columns of real or complex numbers. A file with a vector in each row reads as if they were columns."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._turned: str | None = None
        text = next(self._texts())
        if len(re.findall("[\0-\x08\N{REPLACEMENT CHARACTER}]", text)) > 8 + len(text) // 20:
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
        """The columns of one run of rows after another."""
        line = 1 + len(self.layout.header)
        footer: DmfError | None = None
        for text, scanned in self._scanned_texts():
            if scanned and not footer:
                values, count = scanned
            else:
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
        with self._open() as stream:
            for number, line in enumerate(stream, 1):
                row -= number > len(self.layout.header) and bool(self.layout.cells(plain(line)))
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
                yield plain(text + rest)
                size = _BLOCK_CHARACTERS

    def _rows_as_columns(self, delimiter: str) -> str:
        lines = read_text(self.path, 2 * MAX_LINE_CHARACTERS).split("\n")
        rows = [split_cells(line, delimiter) for line in lines]
        widest = max(map(len, rows))
        above = ["\t".join(row) for row in rows if 8 * len(row) <= widest]
        columns = zip_longest(*(row for row in rows if 8 * len(row) > widest), fillvalue="")
        return "\n".join(["sep=\t", *above, *map("\t".join, columns)])

    def _scanned_texts(self) -> Iterator[tuple[str, tuple[FloatArray, int] | None]]:
        """The text below the header in blocks, each with what the fast way made of it, a few blocks ahead."""
        layout, texts = self.layout, self._texts()
        body = chain([next(texts).split("\n", len(layout.header))[-1]], texts)
        if self.path.stat().st_size < _WORTH_NUMBA_BYTES:
            yield from ((text, None) for text in body)
            return
        from dmf.files.scan import scan_rows

        with ThreadPoolExecutor(_THREADS) as pool:
            started = (
                (text, pool.submit(scan_rows, text, layout.delimiter, layout.columns, EMPTY)) for text in body
            )
            ahead = deque(islice(started, 2 * _THREADS))
            while ahead:
                text, scanning = ahead.popleft()
                ahead.extend(islice(started, 1))
                yield text, scanning.result()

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
