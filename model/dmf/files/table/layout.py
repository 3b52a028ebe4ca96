"""Finding a table of numbers by its structure, among titles, settings and blank rows."""

import re
from collections import Counter

from dmf.files.rates import header_settings, stated_rate_hz
from dmf.files.text import UNSIGNED, split_cells, stated_delimiters, to_number
from dmf.files.times import TIME_TITLE
from dmf.link.errors import DmfError

_SAMPLE_LINES = 200
_SIDE_SETTINGS_LINES = 40
_WIDE = 16
_NO_VALUE = re.compile(r"#[A-Z/]+0?[!?]|(?i:#?n/?a|null|none|tb[cd]|missing|unknown|\?+)")
_QUALIFIED = re.compile(  # a number with a word or mark of doubt before it, or with a mark or unit after it
    rf"(?i)((about|approx\w*|around|roughly|circa|ca|over|under)\.?|[~<>=(\N{{ALMOST EQUAL TO}}]*) ?"
    rf"[+-]?{UNSIGNED} ?([?*!)%]*|[mu]?V|\(\D*\))"
)
_COUNT_KEY = re.compile(r"(?i)\D*(values|points|samples|symbols|taps|count|length)\b")
_CODE = re.compile(r"(?i)(0x)?[\da-f]{2,16}h?")


class Layout:
    """Where the numbers are in the start of a text, and what stands above and beside them."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        lines = text.split("\n")
        sample = _last_lines_with_digits(lines)
        self.delimiter = self._find_delimiter(stated_delimiters(text), sample, lines)
        self._rows = rows = [split_cells(line, self.delimiter) for line in sample]
        self._width = max(map(len, rows), default=0)
        self.is_in_rows = self._width > max(_WIDE, 8 * sum(len(row) > _WIDE for row in rows))
        if self.is_in_rows:
            return
        self.columns = _number_columns(rows)
        if not self.columns:
            raise DmfError(f"{name} holds no numbers: it starts {text.strip()[:40]!r}.")
        for k in range(self._width):
            self._refuse_digit_groups([row[k] for row in rows if k < len(row)])
        count = self._count_header_lines(lines, 2 * sum(not row[0] for row in rows) > len(rows))
        self.decimal = "," if any("," in cell for cell in self.cells(sample[-1])) else "."
        self._line_above = lines[count - 1].strip() if count else ""
        self.header = [split_cells(line, self.delimiter) for line in lines[:count]]
        self.margin = [
            [cell for k, cell in enumerate(split_cells(line, self.delimiter)) if k not in self.columns]
            for line in lines[count:][:_SIDE_SETTINGS_LINES]
        ]

    @property
    def titles(self) -> list[str]:
        """For each column, the text of the two rows above it: its name and often its unit."""
        rows = [row for row in self.header if any(row)][-2:]
        rows = [row for row in rows if not self._is_setting(row)]
        if self.delimiter == " ":  # a name may hold spaces, and then only the first is sure of its column
            rows = [re.sub(r" (?=[(\[])", "", " ".join(row).lstrip("#% ")).split() for row in rows[-1:]]
            rows = [row if len(row) == self._width else [*row[:1], *[" "] * self._width] for row in rows]
        last = self.columns[-1]
        rows = [row for row in rows if len(row) > last and (row[last] or row is rows[-1])]
        return [" ".join(row[k] for row in rows).strip("#% ") for k in self.columns]

    def cells(self, line: str) -> list[str]:
        """A line's cells in the columns of numbers: fewer if it stops early, none if blank or a comment."""
        if self._width == 1 and line.strip() == '""':  # how CSV writers put a missing value
            return [""]
        row = split_cells(line, self.delimiter)
        cells = [row[k] for k in self.columns if k < len(row)]
        is_comment = row[:1] and row[0].startswith(("#", "%")) and not _NO_VALUE.fullmatch(row[0])
        return cells if any(cells) and not is_comment else []

    def refuse_codes(self) -> None:
        """A column of hexadecimal would be passed over as text, and one of binary read as decimal."""
        for cells in map(set, zip(*self._rows[len(self._rows) // 2 :], strict=False)):
            is_hex = all(map(_CODE.fullmatch, cells)) and None in map(to_number, cells)
            if len(cells) > 2 and (is_hex or all(re.fullmatch("[01]{8,}", cell) for cell in cells)):
                raise DmfError(f"{self._name} has hexadecimal or binary, such as {max(cells)}. Save decimal.")

    def refuse_lost_first_row(self) -> None:
        """Where each row counts, a line between the titles and the numbers must not be a spoilt row."""
        line, above = self._line_above, "".join(self.header[-2]) if len(self.header) > 1 else ""
        is_row = self.cells(line) and re.search(r"(?<![\w.])\d", line) and re.fullmatch(r"\D+", above)
        is_setting = _COUNT_KEY.match(line) or stated_rate_hz(header_settings(self.header[-1:]))
        if line == '""' or (is_row and not is_setting):
            raise DmfError(f"{self._name}, line {len(self.header)}, has {line[:40]!r} where numbers belong.")

    def _is_setting(self, row: list[str]) -> bool:
        """A row with a number in it titles nothing, unless it is time's title, then channels' numbers."""
        cells = [row[k] for k in self.columns if k < len(row)]
        return any(to_number(cell) is not None for cell in cells) and not TIME_TITLE.match(cells[0].lower())

    def _find_delimiter(self, candidates: tuple[str, ...], sample: list[str], lines: list[str]) -> str:
        def numbers_less_words(delimiter: str) -> int:
            rows = (
                [to_number(cell) for cell in split_cells(line[:2000], delimiter) if cell] for line in sample
            )
            return sum(max(0, 2 * len(row) - 3 * row.count(None)) for row in rows)

        if ";" in candidates and 2 * sum(1 for line in sample if re.search(r"\d;-?\d", line)) > len(sample):
            return ";"  # or commas between thousands would pass for separators
        has_spaces = 2 * sum(len(line.split()) > 1 for line in sample) > len(sample)
        best = max(candidates, key=lambda mark: numbers_less_words(mark) * (mark != " " or has_spaces))
        return ";" if best == "," and len(candidates) > 1 and self._commas_are_decimal(lines) else best

    def _commas_are_decimal(self, lines: list[str]) -> bool:
        """Tell one column of values such as 3,25 from two columns of whole numbers."""
        lines = [line.strip() for line in lines if line.strip(", \t")]
        rows = [line for line in lines if re.fullmatch(r"[-+\d.,eE\s]*\d[,\s]*", line[:100])][-1000:]
        parts = [re.fullmatch(r"([+-]?\d+)(?:,(\d+))?([eE][+-]?\d+)?", row) for row in rows]
        pairs = [part for part in parts if part and part[2]]
        is_counting = len(pairs) > 2 and all(int(p[1]) == int(pairs[0][1]) + k for k, p in enumerate(pairs))
        are_bits = set(rows) == {"0,0", "0,1", "1,0", "1,1"}
        if not pairs or None in parts or is_counting or are_bits:
            return False
        if len(parts) > len(pairs) + 1 or any(p[1] == "-0" or p[3] or re.match(r"0\d", p[2]) for p in pairs):
            return True
        if sum(len(part[2]) > 1 for part in pairs) > 100:  # no fraction started with 0
            return False
        if names := next(
            (line for line in lines[: lines.index(rows[0])][::-1] if re.search("[a-zA-Z]", line)), ""
        ):
            return "," not in names
        raise DmfError(
            f"{self._name} has rows such as {pairs[0][0]!r}, which may be one number or two. "
            "Add a first line that names each column."
        )

    def _refuse_digit_groups(self, cells: list[str]) -> None:
        whole = [cell for cell in cells if re.fullmatch(r"[+-]?\d{1,18}", cell)]
        grouped = [cell for cell in cells if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell)]
        rest = [cell for cell in set(cells) - {*whole, *grouped} if to_number(cell) is not None]
        millions = [cell for cell in cells if re.match(r"[+-]?\d{1,3}([., ])\d{3}\1\d{3}", cell)]
        is_doubtful = grouped and not rest and any(100 <= abs(int(cell)) < 1000 for cell in whole)
        if is_doubtful or 2 * len(millions) > len(self._rows):
            raise DmfError(
                f"{self._name} has values such as {(millions + grouped)[0]!r}, whose mark may separate "
                "thousands. Save it without thousands separators."
            )

    def _count_header_lines(self, lines: list[str], left_is_empty: bool) -> int:
        """The lines above the first row of numbers, which may be a row with a value missing or spoilt."""
        first = None
        for number, line in enumerate(lines):
            row, cells = split_cells(line, self.delimiter), self.cells(line)
            values = [to_number(cell) for cell in cells if cell]
            is_setting = any(row[:1]) and self.columns[0] == 1 and left_is_empty
            is_numbering = self.columns[0] == 0 < len(row) - 1 and row == ["", *map(str, range(len(row) - 1))]
            is_under_title = cells == [""] and number > 0 and first is None
            if None in values or is_setting or is_numbering or is_under_title:
                first = number if None in values and self._is_damaged_row(cells) else None
            elif len(values) == len(self.columns):
                return number if first is None else first
            elif first is None and len(cells) == len(self.columns):
                first = number
        raise DmfError(f"{self._name} has no row with a number in each of its {len(self.columns)} columns.")

    def _is_damaged_row(self, cells: list[str]) -> bool:
        """Whether a row with words in it is a row of numbers gone wrong, and no title or setting."""
        words = [cell for cell in cells if cell and to_number(cell) is None]
        if len(cells) < len(self.columns) or len(words) > 1 or stated_rate_hz(header_settings([cells])):
            return False
        worded = re.match(r"[a-z]+ [+-]?\d" + ("" if len(cells) > 1 else r"*[.,]\d"), word := words[0])
        return word != cells[0] != "" or bool(
            worded or _NO_VALUE.fullmatch(word) or _QUALIFIED.fullmatch(word)
        )


def _last_lines_with_digits(lines: list[str]) -> list[str]:
    """Where to look for the table's shape: past the header, and not in comments."""
    return [line for line in lines if re.match(r"\s*(?![#%\s]).*?\d", line)][-_SAMPLE_LINES:]


def _number_columns(rows: list[list[str]]) -> list[int]:
    """The columns that hold a number about as often as the fullest one does."""
    counts = Counter(k for row in rows for k, cell in enumerate(row) if to_number(cell) is not None)
    most = max(counts.values(), default=0)
    return sorted(k for k, count in counts.items() if 2 * count > most)
