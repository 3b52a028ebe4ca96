"""The sample rate that a list of rounded times stands for, and whether those times are even."""

import math
from collections.abc import Callable

import numpy as np

from dmf.dsp.arrays import RealArray
from dmf.link.errors import DmfError

FLOAT32_ERROR = 2.0**-23  # the share of its value by which a float32 may be out
_FIT_POINTS = 512  # for each piece of a column, which is averaged in this many runs of rows
_GAP_STEPS = 1.75  # a step this much longer than the mean is a missing row
_MOST_DRIFT = 0.02  # of a step: float32 sums that are further out than this no longer give a rate
_PRINTING_ERROR = 1e-6  # the share of its value by which a float32 is out once printed with 7 digits
_LONGEST_FLOAT32_SUM = 1 << 24  # steps, after which such a sum stops rising


def rounded_rate(rate_hz: float, doubt: float = FLOAT32_ERROR) -> float:
    """The round number that a rate stands for, if there is one within this share of it."""
    rounded = (float(f"{rate_hz:.{digits}g}") for digits in (4, 5))
    return next((near for near in rounded if math.isclose(near, rate_hz, rel_tol=doubt)), float(rate_hz))


class TimeAxis:
    """Fits a line to a column of times, fed in pieces, so that their rounding averages out."""

    def __init__(self, unit_s: float | None, place: Callable[[int], str]) -> None:
        self._unit_s, self._place = unit_s, place
        self._count, self._last_change, self._longest_run = 0, 0, 1
        self._widest_step, self._narrowest_step = (0.0, 0), math.inf
        self._points: list[RealArray] = []  # the middle row, mean time and length of each run of rows

    def add(self, times: RealArray) -> None:
        times, count = np.asarray(times, float), self._count
        if not count:
            self._first = self._last = times[0]
        steps = np.empty_like(times)
        steps[0] = times[0] - self._last
        np.subtract(times[1:], times[:-1], out=steps[1:])
        if not (narrowest := steps[not count :].min(initial=math.inf)) >= 0:
            raise DmfError(
                f"{self._place(count + int(np.argmin(steps >= 0)))} goes back in time, as a segmented "
                "acquisition does. Save one acquisition in each file, with its rows in order."
            )
        if not narrowest:  # times with few digits repeat
            runs = np.diff(np.r_[self._last_change, count + np.flatnonzero(steps), count + len(steps)])
            self._longest_run = max(self._longest_run, int(runs.max()))
        self._last_change = count + len(steps) - (1 if narrowest else int(runs[-1]))
        self._narrowest_step = min(self._narrowest_step, narrowest)
        widest = int(steps.argmax())
        self._widest_step = max(self._widest_step, (float(steps[widest]), count + widest))
        starts = np.arange(0, len(times), 1 + len(times) // _FIT_POINTS)
        sizes = np.diff(starts, append=len(times))
        self._points.append(
            np.c_[count + starts + (sizes - 1) / 2, np.add.reduceat(times, starts) / sizes, sizes]
        )
        self._count, self._last = count + len(times), times[-1]

    def rate_hz(self, stated_hz: float | None) -> float | None:
        """The rate by these times, or `stated_hz` where they only count rows or cannot improve on it."""
        span, (widest, row) = self._last - self._first, self._widest_step
        if not span or (stated_hz and self._is_float32_sum(1 / stated_hz / (self._unit_s or 1))):
            return stated_hz
        rows, means, sizes = np.concatenate(self._points).T
        step = float(np.polyfit(rows, means - self._first, 1, w=np.sqrt(sizes))[0])
        if widest > _GAP_STEPS * step * self._longest_run:
            raise DmfError(
                f"{self._place(row)} comes {widest / step:,.1f} sample intervals after the one before. "
                "Samples must be evenly spaced, with none missing."
            )
        self._refuse_uneven(rows, means - self._first - step * rows, step)
        counts_rows = widest == self._narrowest_step and widest.is_integer() and (stated_hz or widest == 1)
        if counts_rows and self._unit_s is None:
            return stated_hz
        rate, spread = 1 / (step * (self._unit_s or 1)), (widest - self._narrowest_step) / span
        doubt = FLOAT32_ERROR + spread / 10 + spread**2  # how far the fit may be out
        if stated_hz and not self._unit_s:
            rate *= 1000 ** max(0, round(math.log(stated_hz / rate, 1000)))
        return stated_hz if math.isclose(stated_hz or 0, rate, rel_tol=doubt) else rounded_rate(rate, doubt)

    def _is_float32_sum(self, step: float) -> bool:
        """Whether the times drift just as they do where a program adds `step` for each row, in float32."""
        drift = abs(self._last - self._first - step * (self._count - 1))
        printing = _PRINTING_ERROR * max(abs(self._first), abs(self._last))
        if self._count > _LONGEST_FLOAT32_SUM or drift < FLOAT32_ERROR * step * self._count:
            return False
        summed = np.cumsum(np.insert(np.full(self._count - 1, step, np.float32), 0, self._first))[-1]
        return bool(abs(self._last - summed) < max(drift / 10, min(printing, step)))

    def _refuse_uneven(self, rows: RealArray, errors: RealArray, step: float) -> None:
        """Rounding moves a time by less than the steps differ. Only a float32 sum lets that add up."""
        rounding = self._widest_step[0] - self._narrowest_step + step / 10
        drift = min(FLOAT32_ERROR * max(abs(self._first), abs(self._last)), _MOST_DRIFT * step)
        for lag in (1 << power for power in range((len(rows) - 1).bit_length())):
            excess = np.abs(errors[lag:] - errors[:-lag]) - drift * (rows[lag:] - rows[:-lag])
            if excess.max() > 2 * rounding:
                raise DmfError(
                    f"{self._place(int(rows[excess.argmax()]))} is among uneven times, with steps of "
                    f"{self._narrowest_step:.3g} to {self._widest_step[0]:.3g}. Resample to one fixed step."
                )
