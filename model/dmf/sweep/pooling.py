"""Sorting a sweep's rows into curves, and taking repeats together."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dmf.files.results import Row
from dmf.files.text import to_number
from dmf.link.errors import DmfError
from dmf.measure.confidence import ber_bounds
from dmf.measure.score import overall_ber
from dmf.sweep.manifest import plain_title

START = "start_"  # before the title of a setting that describes the starting link, and not the row's own
_REPEAT_TITLE = re.compile(
    r"(seed|run|repeat|repetition|trial|take|shot|no|n|id|index|number)(_(no|id|number))?|"
)


@dataclass(frozen=True)
class Pooled:
    """Rows that repeat one measurement, taken together. With none that decoded, the figures are NaN."""

    evm_percent: float
    ber_in_lock: float
    lost_share: float
    bit_errors: int
    bits: int  # 0 where the BER is an estimate
    failed: int
    ended_early: int

    @property
    def ber(self) -> float:
        return overall_ber(self.ber_in_lock, self.lost_share)

    @property
    def is_faultless(self) -> bool:
        """Bits were counted, and none was wrong or lost."""
        return bool(self.bits and not self.bit_errors and not self.lost_share)

    def ber_bounds(self) -> tuple[float, float]:
        low, high = ber_bounds(self.bit_errors, self.bits)
        return overall_ber(low, self.lost_share), overall_ber(high, self.lost_share)


def pool(rows: Sequence[Row]) -> Pooled:
    good = [row for row in rows if row["status"] == "ok"]
    if not good:
        return Pooled(math.nan, math.nan, 0, 0, 0, len(rows), 0)
    bits, errors = sum(row["bits"] for row in good), sum(row["bit_errors"] or 0 for row in good)
    evm = math.sqrt(np.mean([row["evm_percent"] ** 2 for row in good]))
    payloads, shares = (np.array([row[title] for row in good]) for title in ("payload_symbols", "lost_share"))
    estimate = np.average([row["ber_in_lock"] for row in good], weights=payloads * (1 - shares) + 1e-9)
    lost_share, ended_early = (
        float(np.average(shares, weights=payloads)),
        sum(row["signal_ends_early"] for row in good),
    )
    return Pooled(
        evm,
        errors / bits if bits else float(estimate),
        lost_share,
        errors,
        bits,
        len(rows) - len(good),
        ended_early,
    )


def net_rate_bps(rows: Sequence[Row]) -> float:
    """The mean over repeats of the total over bands. A capture that failed carries nothing."""
    return float(np.mean([row["total_net_rate_bps"] or 0 for row in rows]))


def grouped(rows: Sequence[Row], titles: Sequence[str]) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.get(title) for title in titles)].append(row)
    return dict(groups)


def choose_axes(
    conditions: Sequence[Row], x: str | None = None, by: Sequence[str] = (), files: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """The column to plot against, and those that tell curves apart. `files` are columns that do neither.

    By default x is the column of numbers with the most values, and any column that tells two rows at
    one x apart makes separate curves, unless it only numbers the repeats.
    """
    titles = list(conditions[0])
    spelled = {plain_title(title): title for title in titles} | {title: title for title in titles}
    spelled |= {title: START + title for title in files if START + title in titles}
    for title in {x, *by} - {None, *spelled}:
        raise DmfError(f"there is no column {title!r} to plot. The columns are: {', '.join(titles)}.")
    derived = {"esn0_db"} if "power_dbm" in titles else set()
    usable = [
        t for t in titles if t not in {*files, *derived} and not _REPEAT_TITLE.fullmatch(plain_title(t))
    ]

    def merit(title: str) -> tuple[bool, bool, int]:
        values = {row[title] for row in conditions} - {None, ""}
        return len(values) > 1, all(cell_number(value) is not None for value in values), len(values)

    x = spelled[x] if x else max(usable or titles, key=merit)
    curves = [spelled[title] for title in by]
    for title in [] if by else usable:
        if len(grouped(conditions, [x, *curves, title])) > len(grouped(conditions, [x, *curves])):
            curves.append(title)
    return x, curves


def cell_number(value: Any) -> float | None:
    number = None if "," in str(value) else to_number(str(value))
    return number if isinstance(number, float) and math.isfinite(number) else None
