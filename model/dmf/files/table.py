"""Tables of numbers in text files, found by their structure among titles, settings and blank rows."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dmf.files.samples import MAX_CHANNELS
from dmf.files.text import PathLike, open_text, split_cells, stated_delimiters, to_number
from dmf.link.arrays import RealArray
from dmf.link.errors import DmfError

MAX_LINE_CHARACTERS = 200_000_000
_FIRST_BLOCK_CHARACTERS = 1 << 17  # must reach past any header
_BLOCK_CHARACTERS = 1 << 22
_WORTH_ARROW_CHARACTERS = 1 << 18  # below this, importing it takes longer than parsing without it
_SAMPLE_LINES = 200
_SIDE_SETTINGS_LINES = 40


class Table:
    """The columns that hold numbers, what stands above and beside them, and their values block by block."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        text = next(self._texts())
        if text.count("\0") + text.count("\N{REPLACEMENT CHARACTER}") > 8 + len(text) // 20:
            raise DmfError(
                f"{path} is binary, in a format that dmf does not read. Export it as CSV or .mat, "
                "or give --dtype if it holds bare samples."
            )
        lines = text.split("\n")
        sample = [line for line in lines if re.search(r"\d", line)][-_SAMPLE_LINES:]
        self._delimiter = self._find_delimiter(stated_delimiters(text), sample, lines)
        rows = [split_cells(line, self._delimiter) for line in sample]
        self._used = _number_columns(rows)
        if not self._used:
            raise DmfError(f"{path} holds no numbers: it starts {text.strip()[:40]!r}.")
        self._width = len(rows[-1])
        self._left_is_empty = 2 * sum(not row[0] for row in rows) > len(rows)
        cells = [row[k] for row in rows for k in self._used if k < len(row)]
        self._decimal_mark = "," if any("," in cell for cell in cells) else "."
        for k in self._used[:MAX_CHANNELS]:
            self._refuse_digit_groups([row[k] for row in rows if k < len(row)])
        self._header_lines = self._count_header_lines(lines)
        self.header = [split_cells(line, self._delimiter) for line in lines[: self._header_lines]]
        self.margin = [
            [cell for k, cell in enumerate(split_cells(line, self._delimiter)) if k not in used]
            for used in [set(self._used)]
            for line in lines[self._header_lines :][:_SIDE_SETTINGS_LINES]
        ]

    @property
    def titles(self) -> list[str]:
        """For each column, the text of the two rows above it: its name and often its unit."""
        rows = [row for row in self.header if any(row)][-2:]
        rows = [row for row in rows if len(row) > self._used[-1] and row[self._used[-1]]]
        if self._delimiter == " ":  # a name may hold spaces, and a comment mark is no name
            rows = [re.sub(r" (?=[(\[])", "", " ".join(row).lstrip("#% ")).split() for row in rows]
            rows = [row for row in rows if len(row) == self._width]
        return [" ".join(row[k] for row in rows).strip("#% ") for k in self._used]

    def blocks(self) -> Iterator[list[RealArray]]:
        """The columns of one run of rows after another. An empty cell is NaN."""
        line, skipped = 1, self._header_lines
        footer: DmfError | None = None
        for text in self._texts():
            if skipped:
                line, text, skipped = line + skipped, text.split("\n", skipped)[-1], 0
            columns = self._parse_regular(text) if len(text) > _WORTH_ARROW_CHARACTERS else None
            if columns is None:
                columns, footer = self._parse_any(text, line, footer)
            elif footer:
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
            f"{self.place(row)} has an empty, NaN or infinite value; every row needs a number in each column. "
            "If the signal went off the screen, capture it again on a wider range."
        )

    def place(self, row: int) -> str:
        """Names the line that holds a row, counted from 0. For errors: it reads the file again."""
        with open_text(self.path) as stream:
            for number, line in enumerate(stream, 1):
                row -= number > self._header_lines and not _is_blank(self._cells(line), line)
                if row < 0:
                    break
        return f"{self.path}, line {number},"

    def _texts(self) -> Iterator[str]:
        with open_text(self.path) as stream:
            size = _FIRST_BLOCK_CHARACTERS
            while (text := stream.read(size)) or size == _FIRST_BLOCK_CHARACTERS:
                rest = stream.readline(MAX_LINE_CHARACTERS)
                if len(rest) == MAX_LINE_CHARACTERS:
                    raise DmfError(f"{self.path} has a line past the limit of {len(rest):,} characters.")
                yield text + rest
                size = _BLOCK_CHARACTERS

    def _cells(self, line: str) -> list[str]:
        """The cells in the columns of numbers. There are fewer if the line stops early."""
        cells = split_cells(line, self._delimiter)
        return [cells[k] for k in self._used if k < len(cells)]

    def _find_delimiter(self, candidates: tuple[str, ...], sample: list[str], lines: list[str]) -> str:
        def numbers_less_words(delimiter: str) -> int:
            rows = [
                [to_number(cell) for cell in split_cells(line[:2000], delimiter) if cell] for line in sample
            ]
            return sum(max(0, 2 * (len(row) - row.count(None)) - row.count(None)) for row in rows)

        best = max(candidates, key=numbers_less_words)
        return ";" if best == "," and len(candidates) > 1 and self._commas_are_decimal(lines) else best

    def _commas_are_decimal(self, lines: list[str]) -> bool:
        """Tell one column of values such as 3,25 from two columns of whole numbers."""
        lines = [line.strip() for line in lines if line.strip()]
        rows = [line for line in lines[-1000:] if not re.search(r"[^-+\d.,eE\s]", line) and line.strip(",")]
        parts = [re.fullmatch(r"([+-]?\d+)(?:,(\d+))?([eE][+-]?\d+)?", row) for row in rows]
        found = [part for part in parts if part]
        pairs = [part for part in found if part[2]]
        if not pairs or len(found) < len(parts):
            return False
        if len(found) > len(pairs) + 1 or any(p[1] == "-0" or p[3] or re.match(r"0\d", p[2]) for p in pairs):
            return True
        if 0 < len(lines) - len(rows) < len(lines) and len(lines) <= 1000:
            return "," not in lines[lines.index(rows[0]) - 1]  # the row of names has one cell or two
        is_counting = len(pairs) > 2 and set(np.diff([int(part[1]) for part in pairs])) == {1}
        if is_counting or sum(len(part[2]) > 1 for part in pairs) > 100:  # no fraction started with 0
            return False
        raise DmfError(
            f"{self.path} has rows such as {pairs[0][0]!r}, which may be one number or two. "
            "Add a first line that names each column."
        )

    def _refuse_digit_groups(self, cells: list[str]) -> None:
        whole = [cell for cell in cells if re.fullmatch(r"[+-]?\d+", cell)]
        grouped = [cell for cell in cells if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell)]
        rest = [cell for cell in set(cells) - {*whole, *grouped} if to_number(cell) is not None]
        if grouped and not rest and any(100 <= abs(int(cell)) < 1000 for cell in whole):
            raise DmfError(
                f"{self.path} has values such as {grouped[0]!r} among whole numbers, so the mark may "
                "separate thousands. Save it without thousands separators."
            )

    def _count_header_lines(self, lines: list[str]) -> int:
        first = None
        for number, line in enumerate(lines):
            row, cells = split_cells(line, self._delimiter), self._cells(line)
            is_setting = self._used[0] == 1 and self._left_is_empty and any(row[:1])
            is_numbering = row == ["", *map(str, range(len(row) - 1))] and self._used[0] == 0
            values = [to_number(cell) for cell in cells if cell]
            if None in values or is_setting or is_numbering or line.lstrip().startswith(("#", "%")):
                first = None
            elif len(values) == len(self._used):
                return number if first is None else first
            elif values and first is None and len(cells) == len(self._used):
                first = number
        raise DmfError(f"{self.path} has no row with a number in each of its {len(self._used)} columns.")

    def _parse_regular(self, text: str) -> list[RealArray] | None:
        """The fast way, for rows that are all alike and real; None if they are not."""
        import pyarrow
        from pyarrow import csv

        names = [str(k) for k in range(len(split_cells(text[: text.find("\n")], self._delimiter)))]
        used = [str(k) for k in self._used]
        convert = csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(used, pyarrow.float64()),
            include_columns=used,
            null_values=[],
            decimal_point=self._decimal_mark,
        )
        if self._delimiter == " " and ("  " in text or "\n " in text or " \n" in text):
            text = "\n".join(map(" ".join, map(str.split, text.split("\n"))))
        try:
            table = csv.read_csv(
                pyarrow.py_buffer(text.encode()),
                csv.ReadOptions(column_names=names, block_size=1 << 20),
                csv.ParseOptions(delimiter=self._delimiter),
                convert,
            )
        except pyarrow.ArrowException:
            return None
        # Reading the buffers directly, because `to_numpy` imports pandas where that is installed.
        return [
            np.concatenate([np.frombuffer(part.buffers()[1], float, len(part)) for part in column.chunks])
            for column in table.columns
        ]

    def _parse_any(
        self, text: str, first_line: int, footer: DmfError | None
    ) -> tuple[list[RealArray], DmfError | None]:
        """The columns, and the error to raise if rows of numbers follow the words that end this text."""
        rows = []
        for number, line in enumerate(text.split("\n"), first_line):
            cells = self._cells(line)
            if _is_blank(cells, line):
                continue
            values = [to_number(cell) if cell else np.nan for cell in cells]
            if None in values:
                word = cells[values.index(None)][:40]
                footer = footer or DmfError(
                    f"{self.path}, line {number}, has {word!r} where a number belongs."
                )
                if values.count(None) + cells.count("") == len(cells):
                    continue
            if footer:
                raise footer
            if len(values) < len(self._used):
                raise DmfError(
                    f"{self.path}, line {number}, has {len(values)} of {len(self._used)} values. "
                    "If the file was cut short, save it again or delete that line."
                )
            rows.append(values)
        return list(np.array(rows).reshape(-1, len(self._used)).T), footer


def _is_blank(cells: list[str], line: str) -> bool:
    return not any(cells) or (line.lstrip().startswith(("#", "%")) and not re.match(r"\s*#[A-Z/#]{3}", line))


def _number_columns(rows: list[list[str]]) -> list[int]:
    """The columns that hold a number about as often as the fullest one does."""
    counts = Counter(k for row in rows for k, cell in enumerate(row) if to_number(cell) is not None)
    most = max(counts.values(), default=0)
    return sorted(k for k, count in counts.items() if 2 * count > most)
