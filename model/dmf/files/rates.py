"""The sample rate that a file's settings state, and the units that they use."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise

from dmf.files.text import UNSIGNED
from dmf.link.timebase import rounded_rate

FREQUENCY_TITLE = re.compile(r"(?i)\W*(freq|stimulus|f\b|[kmg]?hz\b|x\W+[kmg]?hz\b)")
_MICRO = "u\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}\N{REPLACEMENT CHARACTER}"
_SMALL = {"": 1.0, "m": 1e-3, "n": 1e-9, "p": 1e-12} | dict.fromkeys(_MICRO, 1e-6)
_LARGE = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_SPELLED = {"milli": "m", "micro": "u", "nano": "n", "pico": "p"}
_SECONDS = re.compile(rf"(?<![a-z/\d])(?<!\d )([mnp{_MICRO}]?)(?:s|secs?|seconds?)(?![a-z/])")
_HERTZ = re.compile(r"(?<![a-z])([kmg]?)(?:hz|sa?/s|sps|samples/s(?:ec)?|sa)(?![a-z])")
_RATE_KEY = re.compile(r"((sampl(e|ing)|acquisition|acq)(rate|freq|frequency)|^(fs|srate|rate|fsamp))$")
_INTERVAL_KEY = re.compile(
    r"((sampl(e|ing)|time|^[txh]|horiz|horizontal)(interval|period|inc|incr|increment|step|resolution|delta|spacing)"
    r"|sampl(e|ing)time|delta[xt]|wfincrement|^(dt|dx|ts|increment|interval|resolution|spacing))$"
)
_DOUBTFUL_KEYS = ("ts", "rate", "dx", "spacing")  # used only where nothing else gives the rate
_VALUE = re.compile(rf"\s*(?:[a-z]+\d*:)?\s*\+?({UNSIGNED})\s*([^\s\d,;]*)")


def unit_seconds(text: str) -> float | None:
    unit = _SECONDS.search(re.sub("|".join(_SPELLED), lambda word: _SPELLED[word[0]], text.lower()))
    return _SMALL[unit[1]] if unit else None


def unit_hertz(text: str) -> float | None:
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
            (doubtful if name in _DOUBTFUL_KEYS else intervals).append(
                1 / (number * (unit_seconds(value[2]) or unit_seconds(key) or 1))
            )
        elif _RATE_KEY.search(name):
            (doubtful if name in _DOUBTFUL_KEYS else rates).append(
                number * (unit_hertz(value[2]) or unit_hertz(key) or _LARGE.get(value[2], 1))
            )
    # An interval is often the same rate, rounded.
    exact = [rate for rate in rates if intervals and math.isclose(rate, intervals[0], rel_tol=1e-3)]
    return next((rounded_rate(float(f"{rate:.12g}")) for rate in exact + intervals + rates + doubtful), None)
