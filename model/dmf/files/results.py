"""A sweep's rows: the journal that lets it resume, and the finished table."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dmf.files.atomic import replacing, write_reported
from dmf.files.text import PathLike, to_number

JOURNAL_VERSION = 2
Row = dict[str, Any]  # None is an empty cell


class Journal:
    """Finished work, one JSON line at a time, each under a key that stands for all its inputs."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.done: dict[str, list[Row]] = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else []:
            try:
                entry = json.loads(line)
                if entry["version"] == JOURNAL_VERSION:
                    self.done[entry["key"]] = entry["rows"]
            except (ValueError, KeyError, TypeError):
                continue  # a line that a kill cut short: its work is done again

    def add(self, key: str, rows: list[Row]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with write_reported(self.path, self.path), self.path.open("a", encoding="utf-8") as stream:
            stream.write("\n" + json.dumps({"version": JOURNAL_VERSION, "key": key, "rows": rows}))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def write_rows(path: PathLike, rows: Sequence[Row]) -> None:
    titles = list(dict.fromkeys(title for row in rows for title in row))
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(_cell, titles))
        writer.writerows([_cell(row.get(title)) for title in titles] for row in rows)


def _cell(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if isinstance(value, float):
        return f"{value:.10g}"
    text = "" if value is None else str(value)
    is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r")) and not isinstance(to_number(text), float)
    return "'" * is_formula + text
