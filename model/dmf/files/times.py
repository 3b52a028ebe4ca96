"""Columns that count rows or time, and how to tell them from signals."""

import re
from collections.abc import Callable

import numpy as np

from dmf.dsp.arrays import RealArray
from dmf.files.rates import FREQUENCY_TITLE, unit_seconds
from dmf.link.errors import DmfError
from dmf.link.timebase import TimeAxis

TIME_TITLE = re.compile(r"(?<![a-z])(time|times|x-axis|seconds?)(?![a-z])|^(t|in s)(?![a-z0-9])")
OVER_RANGE = 1e30  # instruments write 9.9e37 for a sample that they could not measure


def is_count(values: RealArray, title: str) -> bool:
    """Whether a column surely counts rows or time: by its title, or by even steps of 1 or of an instant."""
    if values.dtype.kind not in "iuf" or len(values) < 2:
        return False
    steps = np.diff(np.clip(np.nan_to_num(values.astype(float)), -OVER_RANGE, OVER_RANGE))
    if TIME_TITLE.search(title.lower()) and np.mean(steps >= 0) > 0.9:
        return True
    step = np.median(steps)
    is_even = np.mean(np.abs(steps - step) < 0.01 * step) > 0.95
    return bool(is_even and (0 < step < 1e-4 or (step == 1 and values[0] >= 0)))


def axis_columns(titled: list[tuple[str, RealArray]]) -> list[int]:
    """Which columns of a capture are not signals, judged by their starts.

    Before the first signal, a steady rise is enough: times printed with few digits rise unevenly.
    """
    axes: list[int] = []
    for k, (title, values) in enumerate(titled):
        is_leading = k == len(axes) < len(titled) - 1
        repeats_axis = any(np.array_equal(values, titled[axis][1]) for axis in axes)
        if is_count(values, title) or repeats_axis or (is_leading and _rises(values)):
            axes.append(k)
    return axes


def _rises(values: RealArray) -> bool:
    if values.dtype.kind not in "iuf" or len(values := values[np.abs(values) < np.float64(OVER_RANGE)]) < 3:
        return False
    steps = np.diff(values.astype(float))
    if np.mean(steps > 0) > 0.95:
        return True
    return bool(steps.min() >= 0 < steps.max() and np.corrcoef(values, np.arange(len(values)))[0, 1] > 0.95)


def time_axis(title: str, place: Callable[[int], str]) -> TimeAxis:
    """`place` names a row, counted from 0, for errors."""
    if FREQUENCY_TITLE.match(title):
        raise DmfError(f"{place(0)} is in a table against frequency. A capture is a signal against time.")
    return TimeAxis(unit_seconds(title), place)
