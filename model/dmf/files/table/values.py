"""The values of a table in a text file, block by block."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO, StringIO
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from dmf.dsp.arrays import RealArray
from dmf.files.table.layout import Layout
from dmf.files.text import PathLike, open_text, plain, read_text, split_cells, to_number
from dmf.link.errors import DmfError

MAX_LINE_BYTES = 100_000_000
EMPTY = float(np.finfo(float).max)  # stands for an empty cell, as against one that says NaN
_FIRST_BLOCK_BYTES = 1 << 16  # must reach past any header
_BLOCK_BYTES = 1 << 22
_THREADS = 2  # more would wait for the one that reads
_WORTH_PANDAS_BYTES = 1 << 20  # for a smaller file, importing it takes longer than parsing without it
Parsed = tuple[list[RealArray], int]  # a block's columns, and its count of lines


class Table:
    """Columns of real or complex numbers. A file with a vector in each row reads as if they were columns."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._turned: str | None = None
        self._footer: DmfError | None = None  # raised if rows of numbers follow the words that end the table
        text = "\n".join(_lines(next(self._raw_blocks(), b"")))
        if len(re.findall("[\0-\x08\N{REPLACEMENT CHARACTER}]", text)) > 8 + len(text) // 20:
            raise DmfError(
                f"{path} is binary, in a format that dmf does not read. Export it as CSV or .mat, "
                "or give --dtype if it holds bare samples."
            )
        self.layout = Layout(str(path), text)
        if self.layout.is_in_rows:
            self._turned = self._rows_as_columns(self.layout.delimiter)
            self.layout = Layout(str(path), "\n".join(_lines(next(self._raw_blocks()))))
        if self.layout.is_in_rows:
            raise DmfError(f"{path} has too many rows and columns; put each vector in one column.")

    def blocks(self) -> Iterator[list[RealArray]]:
        """The columns of one run of rows after another. Threads parse a few blocks ahead."""
        line, blocks = 1 + len(self.layout.header), self._raw_blocks()
        body = chain([b"".join(next(blocks).splitlines(keepends=True)[line - 1 :])], blocks)
        is_large = self.path.stat().st_size >= _WORTH_PANDAS_BYTES
        with ThreadPoolExecutor(_THREADS) as pool:
            started = ((block, is_large and pool.submit(parse_plain, block, self.layout)) for block in body)
            ahead = deque(islice(started, _THREADS + 1))
            while ahead:
                block, parsing = ahead.popleft()
                ahead.extend(islice(started, 1))
                parsed = parsing and not self._footer and parsing.result()
                columns, count = parsed or self._parse_any(_lines(block), line)
                line += count
                if len(columns[0]):
                    yield columns

    def missing_value(self, row: int) -> DmfError:
        return DmfError(f"{self.place(row)} has an empty, NaN or out-of-range value; it needs a number.")

    def place(self, row: int) -> str:
        """Names the line that holds a row, counted from 0. For errors: it reads the file again."""
        for number, line in enumerate(chain.from_iterable(map(_lines, self._raw_blocks())), 1):
            row -= number > len(self.layout.header) and bool(self.layout.cells(line))
            if row < 0:
                break
        return self._line(number)

    def _line(self, number: int) -> str:
        if self._turned is None:
            return f"{self.path}, line {number},"
        return f"{self.path}, value {number - len(self.layout.header)},"

    def _raw_blocks(self) -> Iterator[bytes]:
        """The file as UTF-8, in blocks of whole lines. Decoding is slow, so it is avoided."""
        with open_text(self.path) as file:
            raw: Any = file.buffer
            is_ready = file.encoding == "utf-8" and b"\n" in raw.peek()
            stream = StringIO(self._turned) if self._turned else raw if is_ready else file
            size = _FIRST_BLOCK_BYTES
            while block := stream.read(size) + stream.readline(MAX_LINE_BYTES):
                if len(block) == size + MAX_LINE_BYTES:
                    raise DmfError(f"{self.path} has a line of over {MAX_LINE_BYTES:,} bytes. Save columns.")
                block, size = block.encode() if isinstance(block, str) else block, _BLOCK_BYTES
                yield block if block.isascii() else plain(block.decode(errors="replace")).encode()

    def _rows_as_columns(self, delimiter: str) -> str:
        rows = [split_cells(line, delimiter) for line in read_text(self.path, 2 * MAX_LINE_BYTES).split("\n")]
        widest = max(map(len, rows))
        above = ["\t".join(row) for row in rows if 8 * len(row) <= widest]
        columns = zip_longest(*(row for row in rows if 8 * len(row) > widest), fillvalue="")
        return "\n".join(["sep=\t", *above, *map("\t".join, columns)])

    def _parse_any(self, lines: list[str], first_line: int) -> Parsed:
        """The slow way, cell by cell, which takes any form of number and words the errors."""
        rows, width = [], len(self.layout.columns)
        for number, line in enumerate(lines, first_line):
            if not (cells := self.layout.cells(line)):
                continue
            values = [to_number(cell) if cell else EMPTY for cell in cells]
            if None in values:
                cause = f"{self._line(number)} has {cells[values.index(None)][:40]!r} where a number belongs."
                self._footer = self._footer or DmfError(cause)
                if not any(re.match(r"[-+.]?\d", cell) for cell in cells):
                    continue
            if self._footer:
                raise self._footer
            if len(values) < width:
                raise DmfError(
                    f"{self._line(number)} has {len(values)} of {width} values. "
                    "If the file was cut short, save it again or delete that line."
                )
            rows.append(values)
        return list(np.array(rows).reshape(-1, width).T), len(lines)


def _lines(block: bytes) -> list[str]:
    return [line.decode() for line in block.splitlines()]


def parse_plain(block: bytes, layout: Layout) -> Parsed | None:
    """The fast way, for rows of plain decimal numbers. It gives None for a block that has anything else."""
    import pandas as pd

    # pandas would read up to a NUL, and the numbers in a comment.
    if b"\0" in block or (layout.columns[0] and (b"#" in block or b"%" in block)):
        return None
    has_quotes, separator = b'"' in block, r"\s+" if layout.delimiter == " " else layout.delimiter
    form = {"sep": separator, "decimal": layout.decimal, "header": None, "skipinitialspace": has_quotes}
    wanted = {"usecols": layout.columns, "dtype": float, "na_filter": False}
    try:
        frame = pd.read_csv(BytesIO(block), **form, **wanted)
        columns = [frame[k].to_numpy() for k in layout.columns]
    except (ValueError, KeyError):
        return None
    count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    return None if has_quotes and len(frame) < count else (columns, count)  # a stray quote may join lines
