"""Printing results."""

from collections.abc import Iterable, Iterator, Mapping

Row = Mapping[str, str | int | float | None]


def markdown_lines(rows: Iterable[Row]) -> Iterator[str]:
    """A table, a line at a time as its rows arrive."""
    for number, row in enumerate(rows):
        lines = [list(row), ["---"] * len(row)] * (number == 0) + [list(map(_cell, row.values()))]
        yield from (f"| {' | '.join(cells)} |" for cells in lines)


def _cell(value: str | int | float | None) -> str:
    return "" if value is None else format(value, {float: ".3f", int: ","}.get(type(value), ""))
