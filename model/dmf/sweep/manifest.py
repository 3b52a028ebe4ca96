"""A user's list of saved captures: a table with a column of file names, and any others of their own."""

import csv
import os
import re
from collections import Counter
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

from dmf.files.text import PathLike, plain, read_text, stated_delimiters, to_number
from dmf.files.variables import split_variable
from dmf.link.errors import DmfError

MAX_MANIFEST_BYTES = 20_000_000
_HEADER_ROWS = 100
_FILE_TITLE = re.compile(r"(capture|scope)?_?(file_?(name|path)?|path)s?|captures?")
_OTHER_FILES = ("known", "link", "mapping")
Rows = list[tuple[int, list[str]]]  # each with the line that it ends on


@dataclass(frozen=True)
class Entry:
    """One row. `columns` holds it all under the user's own titles, with decimal commas made points."""

    columns: dict[str, str]
    file_title: str
    folder: Path

    @property
    def titles_of_files(self) -> list[str]:
        return [self.file_title, *(title for title in self.columns if plain_title(title) in _OTHER_FILES)]

    def setting(self, name: str) -> str:
        """The cell under a title such as "Rate (Hz)" for `rate_hz`; empty if there is none."""
        return next((cell for title, cell in self.columns.items() if plain_title(title) == name), "")

    def path(self, name: str) -> Path:
        return _resolve(self.folder, name)


def plain_title(title: str) -> str:
    return re.sub(r"\W+", "_", title.lower()).strip("_")


def read_manifest(path: PathLike) -> list[Entry]:
    """Its rows. File names are relative to the list's own folder."""
    text, folder = read_text(path, MAX_MANIFEST_BYTES).replace("\0", ""), Path(path).resolve().parent
    found = []
    for delimiter in stated_delimiters(text):
        try:
            reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error:
            continue
        rows = [(line, row) for line, row in rows if any(row) and not row[0].startswith("```")]
        if place := _find_titles(rows, folder):
            found.append((rows[place[0] :], place[1], delimiter))
    if not found:
        raise DmfError(
            f"{path} has no column of captures. Start it with a row of titles, and title that column 'file'."
        )
    rows, column, delimiter = max(found, key=lambda table: 0 if table[2] == " " else len(table[0][0][1]))
    entries = _entries(path, rows, column, folder, delimiter)
    if not entries:
        raise DmfError(f"{path} has titles, but lists no captures.")
    return entries


def _resolve(folder: Path, name: str) -> Path:
    """The file as named, or as it would be named without Windows's slashes and a word processor's spaces."""
    paths = [folder / os.path.expanduser(form) for form in (name, plain(name).replace("\\", "/"))]  # noqa: PTH111
    return next((path for path in paths if os.path.exists(split_variable(path)[0])), paths[0])  # noqa: PTH110


def _find_titles(rows: Rows, folder: Path) -> tuple[int, int] | None:
    """The row of titles and the column of captures: by its title, or else by naming files that exist."""
    head = [row for _, row in rows[:_HEADER_ROWS]]
    cells = {(number, k): cell for number, row in enumerate(head) for k, cell in enumerate(row) if cell}
    files = {place: split_variable(_resolve(folder, cell))[0] for place, cell in cells.items()}
    existing = [place for place in files if os.path.isfile(files[place])]  # noqa: PTH113 (Path's raises on a long name)
    titled = [place for place, cell in cells.items() if _FILE_TITLE.fullmatch(plain_title(cell))]
    for number, column in titled:
        if any(later > number and other == column for later, other in existing):
            return number, column
    for column, _ in Counter(column for _, column in existing).most_common():
        number = next(number for number, other in existing if other == column)
        while number >= 0 and re.search(r"\.[a-zA-Z][\w-]*$", "".join(head[number][column : column + 1])):
            number -= 1  # past captures that are missing
        title = head[number][column : column + 1] if number >= 0 else []
        if title and plain_title(title[0]) not in _OTHER_FILES:
            return number, column
    return titled[-1] if titled else None


def _entries(path: PathLike, rows: Rows, file_column: int, folder: Path, delimiter: str) -> list[Entry]:
    (_, titles), *rows = rows
    rows = [(line, row) for line, row in rows if row != titles and (row[0][:1] != "#" or any(row[1:]))]
    if rows and not "".join(rows[0][1][file_column:][:1]) and not re.search(r"\d", "".join(rows[0][1])):
        del rows[0]  # units
    for line, row in rows:
        if any(row[len(titles) :]):
            raise DmfError(
                f"{path}, line {line}, has more cells than there are titles. "
                f"Put quotes round any value that holds {delimiter!r}."
            )
    columns: dict[str, list[str]] = {}
    names = [" ".join(title.split()) or f"column {k + 1}" for k, title in enumerate(titles)]
    for k, title in enumerate(names):
        cells = [row[k] if k < len(row) else "" for _, row in rows]
        if titles[k] or any(cells):
            if plain_title(title) and plain_title(title) in map(plain_title, columns):
                raise DmfError(f"{path} has two columns titled {title!r}; rename one.")
            columns[title] = cells if k == file_column else _with_decimal_points(cells, delimiter)
    return [
        Entry(dict(zip(columns, row, strict=True)), names[file_column], folder)
        for row in zip(*columns.values(), strict=True)
    ]


def _with_decimal_points(cells: list[str], delimiter: str) -> list[str]:
    """Numbers as other programs read them. Where 1,250 could be either, it stays text."""
    with_comma = [cell for cell in cells if "," in cell]
    may_be_thousands = all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in with_comma)
    if with_comma and may_be_thousands and delimiter != ";":
        return cells
    return [
        plain(cell).replace(",", ".").removeprefix("'") if isinstance(to_number(plain(cell)), float) else cell
        for cell in cells
    ]
