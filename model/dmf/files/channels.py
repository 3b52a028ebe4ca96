"""Measured channels: Touchstone files, tables of gain against frequency, and lists of taps."""

import math
import re
import warnings
from collections.abc import Callable
from io import StringIO
from pathlib import Path

import numpy as np

from dmf.dsp.arrays import FloatArray, RealArray
from dmf.files.rates import FREQUENCY_TITLE, stated_rate_hz, unit_hertz
from dmf.files.text import PathLike, damage_reported, read_text
from dmf.files.times import time_axis
from dmf.files.vectors import Vectors, read_vectors
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.response import Response, is_like_decibels

MAX_CHANNEL_TAPS = 65_536
MAX_TOUCHSTONE_BYTES = 100_000_000
_SURELY_HZ = 1e7  # a frequency this high is in no larger unit
_SURELY_DB = -3  # a gain this far below 0 is no linear gain or real part
_WITHOUT_PHASE = ("dB", "linear")
_FORMS = (*_WITHOUT_PHASE, "dB and phase", "linear and phase", "imaginary and real", "complex")
_TITLES = "Title the columns as in: Frequency (MHz),Gain (dB),Phase (deg). The phase may be left out."
_PARTS = {  # what a title says that its column holds; the first that fits wins
    "phase": r"(?<![a-z])(pha|ang|deg|rad|arg)|\N{DEGREE SIGN}",
    "dB": r"(?<![a-z])(?<!\b\d )(?<!\b\d\d )(?<!\b\d)db[mu]?[vw]?(?![a-z])|log ?mag",
    "real": r"(?<![a-z])re(al)?(?![a-z])",
    "imaginary": r"(?<![a-z])im(ag\w*)?(?![a-z])",
    "linear": r"(?<![a-z])(lin|abs|mag|ampl|gain)",
}


def read_channel(
    path: PathLike, link: LinkConfig, cutoff_hz: float | None = None, say: Callable[[str], object] = len
) -> FloatArray:
    """The impulse response at the link's working rate. `say` is told how a table of frequencies was read.

    A Touchstone file gives its S21. Taps are at the rate that their file states, or else at the link's
    sample rate. `cutoff_hz` stretches the frequency axis so that the response is 3 dB down there.
    """
    response, taps = _read(path, link, say)
    return taps if taps is not None and cutoff_hz is None else response.scaled(cutoff_hz).taps(link)


def read_response(path: PathLike, link: LinkConfig, say: Callable[[str], object] = len) -> Response:
    """The same file as gains over frequency, whatever band they cover."""
    return _read(path, link, say)[0]


def _read(
    path: PathLike, link: LinkConfig, say: Callable[[str], object]
) -> tuple[Response, FloatArray | None]:
    """Also the file's own taps, if they are at the link's working rate."""
    if re.fullmatch(r"\.(s\d+p|ts)", Path(path).suffix.lower()):
        return _read_touchstone(Path(path)), None
    vectors = read_vectors(path)
    named = sorted(vectors.axes + vectors.columns, key=lambda pair: not FREQUENCY_TITLE.match(pair[0]))
    if len(named) > 1 and (FREQUENCY_TITLE.match(named[0][0]) or named[0][1].real.max() >= _SURELY_HZ):
        response, note = _table_response(path, named[:1] + vectors.columns)
        say(note)
        return response, None
    taps, rate_hz = _taps(path, vectors, link)
    is_at_rate = math.isclose(rate_hz, link.working_rate_hz, rel_tol=1e-4)
    return Response.of_taps(str(path), taps, rate_hz), taps if is_at_rate else None


def _read_touchstone(path: Path) -> Response:
    from skrf.io.touchstone import Touchstone

    stream = StringIO(read_text(path, MAX_TOUCHSTONE_BYTES))
    stream.name = path.name.lower()
    with damage_reported(path, "a Touchstone file"), warnings.catch_warnings(action="ignore"):
        frequencies_hz, scattering = Touchstone(stream).get_sparameter_arrays()
    if scattering.shape[1:] != (2, 2):
        raise DmfError(f"{path} must hold a two-port measurement: S21 is the channel.")
    return Response.measured(str(path), frequencies_hz, scattering[:, 1, 0])


def _named_parts(named: list[tuple[str, RealArray]]) -> list[tuple[str, str, RealArray]]:
    """The columns that describe the way through the channel, each with what it holds, or "" if unsure."""
    through = [(title, values) for title, values in named if re.search("(?i)s_?21", title)]
    parts = []
    for title, values in through or named:
        part = next((part for part, words in _PARTS.items() if re.search(words, title.lower())), "")
        if np.iscomplexobj(values):
            part = "complex"
        elif part in ("", "linear") and values.min() < 0:
            part = "dB" if values.min() < _SURELY_DB else ""
        if not re.search(r"(?i)s_?(\d)\1", title) and (values.any() or part in ("dB", "imaginary")):
            parts.append((part, title, values))
    has_db = any(part == "dB" for part, *_ in parts)
    return [column for column in parts if not (has_db and column[0] in ("linear", "real", "imaginary"))]


def _table_response(path: PathLike, named: list[tuple[str, RealArray]]) -> tuple[Response, str]:
    """From frequencies and the columns beside them, with a sentence on how they were read."""
    (axis, frequencies), *others = named
    if not (unit_hz := unit_hertz(axis) or float(frequencies.max() >= _SURELY_HZ)):
        raise DmfError(f"{path} does not give the unit of its frequencies. {_TITLES}")
    columns = _named_parts([pair for pair in others if not np.array_equal(pair[1], frequencies)])
    if (form := " and ".join(sorted(part for part, *_ in columns))) not in _FORMS:
        raise DmfError(f"{path} does not show which one column is the gain through the channel. {_TITLES}")
    gains = np.ones(len(frequencies), complex)
    for part, title, values in sorted(columns, key=lambda column: column[0] == "imaginary"):
        if part == "dB":
            level = -values if re.search("(?i)loss|atten", title) and values.mean() > 0 else values
            gains *= 10 ** ((level - level.max() if re.search(r"(?i)db[^\W_\d]", title) else level) / 20)
        elif part == "phase":
            gains *= np.exp(1j * (values if re.search(r"(?i)(?<!g)rad", title) else np.radians(values)))
        else:
            gains = gains + 1j * values if part == "imaginary" else gains * values
    has_phase = form not in _WITHOUT_PHASE
    note = f"{path} gives the gain as {form}. The channel has {'that' if has_phase else 'minimum'} phase."
    return Response.measured(str(path), unit_hz * frequencies.astype(float), gains, has_phase), note


def _taps(path: PathLike, vectors: Vectors, link: LinkConfig) -> tuple[FloatArray, float]:
    (title, taps), *others = vectors.columns
    if others or np.iscomplexobj(taps) or not taps.any():
        raise DmfError(f"{path} must hold one column of real taps, or a response by frequency. {_TITLES}")
    if len(taps := taps.astype(float)) > MAX_CHANNEL_TAPS:
        raise DmfError(f"{path} holds {len(taps):,} taps; the limit is {MAX_CHANNEL_TAPS:,}.")
    rate_hz = stated_rate_hz(vectors.settings)
    for axis_title, times in vectors.axes:
        axis = time_axis(axis_title, lambda row: f"{path}, tap {row + 1:,},")
        axis.add(times)
        rate_hz = axis.rate_hz(rate_hz)
    is_db = re.search(_PARTS["dB"], title.lower()) or (not rate_hz and is_like_decibels(taps))
    if is_db and not re.search("(?i)tap|impulse", title):
        raise DmfError(
            f"{path} seems to hold decibels, but has no frequencies with a unit. {_TITLES} "
            "If these are taps, title them 'taps'."
        )
    return taps, rate_hz or link.sample_rate_hz
