"""The values of a table in a text file, block by block."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO, StringIO
from itertools import chain, islice, zip_longest
from pathlib import Path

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
        text = next(self._texts(), "")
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
        """The columns of one run of rows after another. Threads parse a few blocks ahead."""
        line, texts = 1 + len(self.layout.header), self._texts()
        body = chain([next(texts).split("\n", line - 1)[-1]], texts)
        is_large = self.path.stat().st_size >= _WORTH_PANDAS_BYTES
        with ThreadPoolExecutor(_THREADS) as pool:
            started = ((text, pool.submit(parse_plain, text * is_large, self.layout)) for text in body)
            ahead = deque(islice(started, _THREADS + 1))
            while ahead:
                text, parsing = ahead.popleft()
                ahead.extend(islice(started, 1))
                columns, count = (None if self._footer else parsing.result()) or self._parse_any(text, line)
                line += count
                if len(columns[0]):
                    yield columns

    def missing_value(self, row: int) -> DmfError:
        return DmfError(f"{self.place(row)} has an empty, NaN or out-of-range value; it needs a number.")

    def place(self, row: int) -> str:
        """Names the line that holds a row, counted from 0. For errors: it reads the file again."""
        lines = (line for text in self._texts() for line in text.removesuffix("\n").split("\n"))
        for number, line in enumerate(lines, 1):
            row -= number > len(self.layout.header) and bool(self.layout.cells(line))
            if row < 0:
                break
        return self._line(number)

    def _line(self, number: int) -> str:
        if self._turned is None:
            return f"{self.path}, line {number},"
        return f"{self.path}, value {number - len(self.layout.header)},"

    def _texts(self) -> Iterator[str]:
        """The file in blocks of whole lines."""
        with (
            open_text(self.path, keeps_crlf=True) if self._turned is None else StringIO(self._turned) as file
        ):
            size = _FIRST_BLOCK_BYTES
            while text := file.read(size) + file.readline(MAX_LINE_BYTES):
                if len(text) == size + MAX_LINE_BYTES:
                    raise DmfError(f"{self.path} has a line of over {MAX_LINE_BYTES:,} bytes. Save columns.")
                yield plain(text)
                size = _BLOCK_BYTES

    def _rows_as_columns(self, delimiter: str) -> str:
        rows = [split_cells(line, delimiter) for line in read_text(self.path, 2 * MAX_LINE_BYTES).split("\n")]
        widest = max(map(len, rows))
        above = ["\t".join(row) for row in rows if 8 * len(row) <= widest]
        columns = zip_longest(*(row for row in rows if 8 * len(row) > widest), fillvalue="")
        return "\n".join(["sep=\t", *above, *map("\t".join, columns)])

    def _parse_any(self, text: str, first_line: int) -> Parsed:
        """The slow way, cell by cell, which takes any form of number and words the errors."""
        rows, width = [], len(self.layout.columns)
        for number, line in enumerate(text.split("\n"), first_line):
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
        return list(np.array(rows).reshape(-1, width).T), text.count("\n")


def parse_plain(text: str, layout: Layout) -> Parsed | None:
    """The fast way, for rows of plain decimal numbers. It gives None for a block that has anything else."""
    if not text or "\0" in text or (layout.columns[0] and re.search(r'(?m)^[ "]*[#%]', text)):
        return None
    import pandas as pd

    data, separator = text.encode(), r"\s+" if layout.delimiter == " " else layout.delimiter
    options = {"header": None, "na_filter": False, "skipinitialspace": True, "low_memory": False}
    try:
        frame = pd.read_csv(
            BytesIO(data),
            sep=separator,
            decimal=layout.decimal,
            usecols=layout.columns,
            dtype=float,
            **options,
        )
        columns = [frame[k].to_numpy() for k in layout.columns]
    except (ValueError, KeyError):
        return None
    count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    return None if '"' in text and len(frame) < count else (columns, count)  # a stray quote may join lines
