"""Captures that Vivado's integrated logic analyser (ILA) exports, with a radix for each probe."""

import re
from pathlib import Path

import numpy as np

from dmf.files.samples import named_capture
from dmf.files.text import plain, read_text, split_cells
from dmf.link.capture import Capture, array_columns
from dmf.link.errors import DmfError

MAX_ILA_BYTES = 200_000_000
_BASES = {"BINARY": 2, "OCTAL": 8, "HEX": 16, "UNSIGNED": 10, "SIGNED": 10}
_WIDEST_SAMPLE_BITS = 32  # a wider probe packs several samples or fields


def read_ila(path: Path) -> Capture:
    """Each probe of 2 to 32 bits is a channel."""
    text = plain(read_text(path, MAX_ILA_BYTES))
    delimiter = max(",;\t", key=text.count)
    rows = [(number, split_cells(line, delimiter)) for number, line in enumerate(text.split("\n"), 1)]
    top = next(number for number, row in rows if "sample in buffer" in "".join(row).lower())
    (_, titles), *rows = [(number, row) for number, row in rows[top - 1 :] if len(row) > 1 and any(row[1:])]
    radices = rows.pop(0)[1] if rows and _BASES.keys() & rows[0][1] else []
    if any(row[1] == "0" for _, row in rows[1:]) and "window" in titles[1].lower():
        raise DmfError(f"{path} is a segmented acquisition. Capture with one window.")
    probes, notes = [], list[str]()
    for k, title in enumerate(titles):
        bus = re.search(r"\[(\d+):(\d+)\]", title)
        if not bus or not 1 < (width := abs(int(bus[1]) - int(bus[2])) + 1) <= _WIDEST_SAMPLE_BITS:
            continue
        radix, codes = radices[k].upper().split(" ")[-1] if k < len(radices) else "SIGNED", []
        if radix not in _BASES:
            notes.append(f"{title} has the radix {radix}, and was left out.")
            continue
        for number, row in rows:
            try:
                codes.append(
                    range(-(1 << width), 1 << width).index(int(row[k], _BASES[radix])) - (1 << width)
                )
            except (ValueError, LookupError):
                raise DmfError(
                    f"{path}, line {number}, has no {width}-bit {radix} number for {title}. Export it again "
                    "with its Radix row, and do not save it from a spreadsheet, which changes such numbers."
                ) from None
        values = np.array(codes, np.int64)
        # The radix is only how the bits were shown. Read with the wrong sign, a signal wraps round and jumps.
        signed = values - (values >= 1 << width - 1) * (1 << width)
        if np.abs(np.diff(signed)).sum() < np.abs(np.diff(values)).sum():
            values = signed
            notes.append(f"{title} was read as two's complement.")
        probes += [(title, column) for column in array_columns(values, str(path))]
    if not probes:
        raise DmfError(f"{path} has no probe of 2 to {_WIDEST_SAMPLE_BITS} bits. Give the samples their own.")
    return named_capture(path, probes, None, notes)
