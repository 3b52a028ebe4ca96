"""Measured channels: Touchstone files and lists of taps."""

import math
import re
import warnings
from io import StringIO
from pathlib import Path

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.files.rates import stated_rate_hz
from dmf.files.text import PathLike, damage_reported, read_text
from dmf.files.times import TimeAxis
from dmf.files.vectors import read_vectors
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

MAX_CHANNEL_TAPS = 65_536
MAX_TOUCHSTONE_BYTES = 100_000_000
_GRID = 1 << 16
_IGNORED_ENERGY = 1e-7


def read_channel(path: PathLike, link: LinkConfig, cutoff_hz: float | None = None) -> FloatArray:
    """The impulse response at the link's working rate.

    A Touchstone file gives its S21. Taps are at the rate that their file states, or else at the link's
    sample rate. `cutoff_hz` stretches the frequency axis so that the response is 3 dB down there.
    """
    if re.fullmatch(r"\.(s\d+p|ts)", Path(path).suffix.lower()):
        frequencies_hz, response = _read_touchstone(Path(path))
    else:
        taps, rate_hz = _read_taps(path, link)
        if cutoff_hz is None and math.isclose(rate_hz, link.working_rate_hz, rel_tol=1e-4):
            return taps
        size = 16 * max(len(taps), 1024)
        frequencies_hz, response = np.fft.rfftfreq(size, 1 / rate_hz), np.fft.rfft(taps, size)
    if cutoff_hz is not None:
        if not 0 < cutoff_hz < math.inf:
            raise DmfError(f"the channel's cutoff is {cutoff_hz:g} Hz; it must be above 0.")
        frequencies_hz = frequencies_hz * cutoff_hz / _half_power_hz(path, frequencies_hz, response)
    low_hz, high_hz = link.band_edges_hz
    if frequencies_hz[-1] < high_hz or np.searchsorted(frequencies_hz, high_hz) < 2:
        raise DmfError(
            f"{path} covers {frequencies_hz[0]:g} to {frequencies_hz[-1]:g} Hz"
            f"{' once scaled' * (cutoff_hz is not None)}, but the band is {low_hz:g} to {high_hz:g} Hz. "
            "Measure that band, or move the response with --channel-cutoff, in Hz."
        )
    return _impulse_response(frequencies_hz / link.working_rate_hz, response)


def _read_touchstone(path: Path) -> tuple[FloatArray, ComplexArray]:
    from skrf.io.touchstone import Touchstone

    stream = StringIO(read_text(path, MAX_TOUCHSTONE_BYTES))
    stream.name = path.name.lower()
    with damage_reported(path, "a Touchstone file"), warnings.catch_warnings(action="ignore"):
        frequencies_hz, scattering = Touchstone(stream).get_sparameter_arrays()
    if scattering.shape[1:] != (2, 2) or len(frequencies_hz) < 2:
        raise DmfError(
            f"{path} must hold a two-port measurement at two frequencies or more: S21 is the channel."
        )
    response = scattering[:, 1, 0]
    if not (np.isfinite(response).all() and response.any() and (np.diff(frequencies_hz) >= 0).all()):
        raise DmfError(f"{path} needs rising frequencies and an S21 that is finite and not all zero.")
    return frequencies_hz, response


def _read_taps(path: PathLike, link: LinkConfig) -> tuple[FloatArray, float]:
    vectors = read_vectors(path)
    taps = vectors.columns[0][1]
    is_spectrum = any(re.search(r"freq|hz", title, re.IGNORECASE) for title, _ in vectors.axes)
    if len(vectors.columns) > 1 or np.iscomplexobj(taps) or is_spectrum or not taps.any():
        raise DmfError(
            f"{path} must hold one column of real taps, not all zero, with or without their times. "
            "Save a frequency response as a Touchstone .s2p file."
        )
    if len(taps) > MAX_CHANNEL_TAPS:
        raise DmfError(f"{path} holds {len(taps):,} taps; the limit is {MAX_CHANNEL_TAPS:,}.")
    rate_hz = stated_rate_hz(vectors.settings)
    for title, times in vectors.axes:
        axis = TimeAxis(title, lambda row: f"{path}, tap {row + 1:,},")
        axis.add(times)
        rate_hz = axis.rate_hz(rate_hz)
    return taps.astype(float), rate_hz or link.sample_rate_hz


def _half_power_hz(path: PathLike, frequencies_hz: FloatArray, response: ComplexArray) -> float:
    """The first frequency above the peak at which the response is 3 dB below that peak."""
    peak = int(np.abs(response).argmax())
    loss_db = -20 * np.log10(np.abs(response[peak:] / response[peak]) + 1e-12)
    after = int(np.argmax(loss_db >= 3))
    if not after:
        raise DmfError(f"{path} never falls 3 dB below its peak, so it has no cutoff to move.")
    return float(np.interp(3, loss_db[after - 1 : after + 1], frequencies_hz[peak + after - 1 :][:2]))


def _impulse_response(frequencies: FloatArray, response: ComplexArray) -> FloatArray:
    """Taps from a response at frequencies in cycles per sample, less the delay that they all share."""
    grid = np.fft.rfftfreq(_GRID)
    gain, phase = np.abs(response), np.unwrap(np.angle(response))
    if (
        frequencies[0] > 0
    ):  # a real response has a phase of 0 or pi at DC: take the one that the slope points to
        slope = np.polyfit(frequencies[:8], phase[:8], 1)
        frequencies, gain = np.r_[0, frequencies], np.r_[gain[0], gain]
        phase = np.r_[np.pi * round(slope[1] / np.pi), phase]
    # Fade out beyond the last frequency, or towards Nyquist: a step at either would ring for ever.
    top = min(frequencies[-1], 0.45)
    fade = np.cos(np.pi / 2 * np.clip((grid - top) / min(0.5 - top, top / 4), 0, 1)) ** 2
    delay = np.polyfit(frequencies, phase, 1, w=gain * (frequencies <= max(top, frequencies[1])))[0]
    level_phase = np.interp(grid, frequencies, phase - delay * frequencies)
    taps = np.fft.irfft(fade * np.interp(grid, frequencies, gain) * np.exp(1j * level_phase))
    taps = np.roll(taps, _GRID // 4 - int(np.abs(taps).argmax()))
    energy = np.cumsum(taps**2) / np.sum(taps**2)
    first, last = np.searchsorted(energy, [_IGNORED_ENERGY, 1 - _IGNORED_ENERGY])
    return taps[first : last + 1]
