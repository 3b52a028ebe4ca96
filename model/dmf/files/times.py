"""Columns that count rows or time: telling them from signals, and the sample rate that they give."""

import math
import re
from collections.abc import Callable

import numpy as np

from dmf.dsp.arrays import RealArray
from dmf.files.rates import unit_seconds
from dmf.link.errors import DmfError

TIME_TITLE = re.compile(r"(?<![a-z])(time|times|x-axis|seconds?)(?![a-z])|^(t|in s)(?![a-z0-9])")


def is_count(values: RealArray, title: str) -> bool:
    """Whether a column surely counts rows or time: by its title, or by even steps of 1 or of an instant."""
    if values.dtype.kind not in "iuf" or len(values) < 2:
        return False
    steps = np.diff(np.clip(np.nan_to_num(values.astype(float)), -1e30, 1e30))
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
    if values.dtype.kind not in "iuf" or len(values := values[np.abs(values) < np.float64(1e30)]) < 3:
        return False
    steps = np.diff(values.astype(float))
    if np.mean(steps > 0) > 0.95:
        return True
    return bool(steps.min() >= 0 < steps.max() and np.corrcoef(values, np.arange(len(values)))[0, 1] > 0.95)


class TimeAxis:
    """Fits a line to a column of times, fed in pieces, so that their rounding averages out."""

    def __init__(self, title: str, place: Callable[[int], str]) -> None:
        self._unit_s, self._place = unit_seconds(title), place
        self._count, self._last_change, self._longest_run = 0, 0, 1
        self._first = self._last = self._sum = self._moment = 0.0
        self._widest_step, self._narrowest_step = (0.0, 0), math.inf

    def add(self, times: RealArray) -> None:
        if not self._count:
            self._first = self._last = float(times[0])
        elapsed = np.subtract(times, self._first, dtype=float)
        steps = np.empty_like(elapsed)
        steps[0] = float(times[0]) - self._last
        np.subtract(elapsed[1:], elapsed[:-1], out=steps[1:])
        if not (narrowest := steps[not self._count :].min(initial=math.inf)) >= 0:
            raise DmfError(
                f"{self._place(self._count + int(np.argmin(steps >= 0)))} goes back in time. "
                "Save one acquisition in each file, with its rows in order."
            )
        if narrowest:
            self._last_change = self._count + len(steps) - 1
        else:
            changes = np.r_[self._last_change, self._count + np.flatnonzero(steps)]
            runs = np.diff(changes, append=self._count + len(steps))
            self._last_change, self._longest_run = int(changes[-1]), max(self._longest_run, int(runs.max()))
        self._narrowest_step = min(self._narrowest_step, narrowest)
        widest = int(steps.argmax())
        self._widest_step = max(self._widest_step, (float(steps[widest]), self._count + widest))
        total = float(elapsed.sum())
        # Not a dot product: BLAS would start threads, which spin while the parser needs the cores.
        self._moment += (
            float(np.einsum("i,i", elapsed, np.arange(len(times), dtype=float))) + self._count * total
        )
        self._sum, self._count, self._last = self._sum + total, self._count + len(times), float(times[-1])

    def rate_hz(self, stated_hz: float | None) -> float | None:
        """The rate by these times, or `stated_hz` where they only count rows or cannot improve on it."""
        count, span = self._count, self._last - self._first
        if not span:
            return stated_hz
        step = (self._moment - self._sum * (count - 1) / 2) / (count * (count**2 - 1) / 12)
        widest, row = self._widest_step
        if widest > 1.75 * step * self._longest_run:
            raise DmfError(
                f"{self._place(row)} comes {widest / step:,.1f} sample intervals after the one before. "
                "Samples must be evenly spaced, with none missing."
            )
        if (
            self._unit_s is None
            and widest == self._narrowest_step
            and widest.is_integer()
            and (stated_hz or widest == 1)
        ):
            return stated_hz
        rate = 1 / (step * (self._unit_s or 1))
        spread = (widest - self._narrowest_step) / span
        doubt = 3e-8 + spread / 10 + spread**2  # how far the fit may be out
        if stated_hz:
            rate *= 1 if self._unit_s else 1000 ** max(0, round(math.log(stated_hz / rate, 1000)))
            if math.isclose(stated_hz, rate, rel_tol=doubt):
                return stated_hz
        rounded = float(f"{rate:.4g}")
        return rounded if math.isclose(rounded, rate, rel_tol=doubt) else rate
