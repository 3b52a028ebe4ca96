"""A capture's sample rate, from the settings that its file states or from a column of times."""

import math
import re
from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from dmf.files.text import UNSIGNED
from dmf.link.arrays import RealArray
from dmf.link.errors import DmfError

_MICRO = "u\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}\N{REPLACEMENT CHARACTER}"
_SMALL = {"": 1.0, "m": 1e-3, "n": 1e-9, "p": 1e-12} | dict.fromkeys(_MICRO, 1e-6)
_LARGE = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_SPELLED = {"milli": "m", "micro": "u", "nano": "n", "pico": "p"}
_SECONDS = re.compile(rf"(?<![a-z/\d])(?<!\d )([mnp{_MICRO}]?)(?:s|secs?|seconds?)(?![a-z/])")
_HERTZ = re.compile(r"(?<![a-z])([kmg]?)(?:hz|sa?/s|sps|samples/s(?:ec)?|sa)(?![a-z])")
_RATE_KEY = re.compile(r"((sampl(e|ing)|acquisition|acq)(rate|freq|frequency)|^(fs|srate|rate|fsamp))$")
_INTERVAL_KEY = re.compile(
    r"((sampl(e|ing)|time|^[txh]|horiz|horizontal)(interval|period|inc|incr|increment|step|resolution|delta)"
    r"|sampl(e|ing)time|delta[xt]|^(dt|ts|increment|interval|resolution))$"
)
_MAY_BE_OF_SYMBOLS = ("ts", "rate")  # used only where nothing else gives the rate
TIME_TITLE = re.compile(r"(?<![a-z])(time|times|x-axis|seconds?)(?![a-z])|^(t|in s)(?![a-z0-9])")
_VALUE = re.compile(rf"\s*(?:[a-z]+\d*:)?\s*\+?({UNSIGNED})\s*([^\s\d,;]*)")


def _unit_seconds(text: str) -> float | None:
    unit = _SECONDS.search(re.sub("|".join(_SPELLED), lambda word: _SPELLED[word[0]], text.lower()))
    return _SMALL[unit[1]] if unit else None


def _unit_hertz(text: str) -> float | None:
    unit = _HERTZ.search(text.lower())
    return _LARGE[unit[1]] if unit else None


def header_settings(rows: list[list[str]]) -> list[tuple[str, str]]:
    """Each reading of rows as keys and values: side by side, within a cell, or one above the other."""
    within = [
        (found[1], found[2])
        for row in rows
        for found in re.finditer(r"([^,;:=\t]+)[:=,;\t]+(?=([^;\t]+))", ";".join(row))
    ]
    beside = [(row[k], " ".join(row[k + 1 : k + 3])) for row in rows for k in range(len(row))]
    spaced = [found.groups() for row in rows if (found := re.match(r"(\D+?)[\s:=]+(\d.*)", " ".join(row)))]
    above = [
        pair for upper, lower in pairwise(rows) if len(upper) > 2 for pair in zip(upper, lower, strict=False)
    ]
    return [*beside, *within, *((key, value) for key, value in spaced), *above]


def stated_rate_hz(settings: Iterable[tuple[str, str]]) -> float | None:
    """The rate that settings give. An interval wins: it describes the saved points, not the acquisition."""
    rates: list[float] = []
    intervals: list[float] = []
    doubtful: list[float] = []
    for key, text in settings:
        value = _VALUE.match(text.lower())
        if not value or not 0 < (number := float(value[1].replace(",", "."))) < math.inf:
            continue
        words = _HERTZ.sub("", _SECONDS.sub("", re.sub(r"[(\[].*", "", key.lower())))
        name = re.sub(r"[^a-z]", "", words)
        if _INTERVAL_KEY.search(name):
            (doubtful if name in _MAY_BE_OF_SYMBOLS else intervals).append(
                1 / (number * (_unit_seconds(value[2]) or _unit_seconds(key) or 1))
            )
        elif _RATE_KEY.search(name):
            (doubtful if name in _MAY_BE_OF_SYMBOLS else rates).append(
                number * (_unit_hertz(value[2]) or _unit_hertz(key) or _LARGE.get(value[2], 1))
            )
    # An interval is often the same rate, rounded.
    exact = [rate for rate in rates if intervals and math.isclose(rate, intervals[0], rel_tol=1e-3)]
    return next((float(f"{rate:.12g}") for rate in exact + intervals + rates + doubtful), None)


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
        self._unit_s, self._place = _unit_seconds(title), place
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
