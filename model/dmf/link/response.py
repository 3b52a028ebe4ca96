"""A channel's frequency response, and the taps that have it at a link's working rate."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

_GRID = 1 << 16
_IGNORED_ENERGY = 1e-7
_HALF_POWER_DB = 3
_FEWEST_POINTS = 32  # a shorter list is too short to judge by its shape
_SMALL_SHARE = 0.25  # of the peak
_LOWEST_GAIN = 1e-6  # of the peak: a null has no logarithm
_HIGHEST_FREQUENCY = 0.45  # in cycles per sample; the response fades out between here and Nyquist
_NEAR_DC = 0.02  # of the highest frequency
_PHASE_REACH = 16  # the gain up to this many times the working rate counts towards the minimum phase


@dataclass(frozen=True)
class Response:
    """Complex gains at rising frequencies. Without `has_phase`, the channel is taken to be minimum phase."""

    name: str
    frequencies_hz: FloatArray
    gains: ComplexArray
    has_phase: bool = True

    @classmethod
    def measured(
        cls, name: str, frequencies_hz: FloatArray, gains: ComplexArray, has_phase: bool = True
    ) -> Self:
        """From one sweep, upwards or downwards."""
        if len(gains) > 1 and frequencies_hz[0] > frequencies_hz[-1]:
            frequencies_hz, gains = frequencies_hz[::-1], gains[::-1]
        if len(gains) < 2 or frequencies_hz[0] < 0 or not (np.diff(frequencies_hz) >= 0).all():
            raise DmfError(f"{name} must hold one sweep, of two frequencies or more, in order and from 0 up.")
        if not (np.isfinite(gains).all() and gains.any()):
            raise DmfError(f"{name} needs a gain that is finite and not all zero.")
        return cls(name, frequencies_hz, gains, has_phase)

    @classmethod
    def of_taps(cls, name: str, taps: FloatArray, rate_hz: float) -> Self:
        size = 16 * max(len(taps), 1024)
        return cls(name, np.fft.rfftfreq(size, 1 / rate_hz), np.fft.rfft(taps, size))

    @property
    def band_hz(self) -> tuple[float, float]:
        """Where it is known. A sweep that starts low is taken to stay level down to 0 Hz."""
        low_hz, high_hz = map(float, self.frequencies_hz[[0, -1]])
        return low_hz * (low_hz > _NEAR_DC * high_hz), high_hz

    def scaled(self, cutoff_hz: float | None) -> Self:
        """With its frequency axis stretched, so that it is 3 dB down at `cutoff_hz`."""
        if cutoff_hz is None:
            return self
        if not 0 < cutoff_hz < math.inf:
            raise DmfError(f"the channel's cutoff is {cutoff_hz:g} Hz; it must be above 0.")
        stretched_hz = self.frequencies_hz * cutoff_hz / self._half_power_hz()
        return replace(self, name=f"{self.name}, once scaled,", frequencies_hz=stretched_hz)

    def taps(self, link: LinkConfig) -> FloatArray:
        """At the link's working rate. Refuses a link whose band was not measured."""
        self._require_band(*link.band_edges_hz)
        return self.taps_at(link.working_rate_hz)

    def taps_at(self, rate_hz: float) -> FloatArray:
        frequencies, gain = self.frequencies_hz / rate_hz, np.abs(self.gains)
        if self.has_phase:
            return _impulse_response(frequencies, gain, np.unwrap(np.angle(self.gains)))
        return _impulse_response(*_minimum_phase(frequencies, gain))

    def _require_band(self, low_hz: float, high_hz: float) -> None:
        measured_hz, band = self.frequencies_hz, f"the band is {low_hz:g} to {high_hz:g} Hz"
        if measured_hz[-1] < high_hz or measured_hz[0] > (low_hz + high_hz) / 2:
            raise DmfError(
                f"{self.name} covers {measured_hz[0]:g} to {measured_hz[-1]:g} Hz, but {band}. "
                "Measure that band, or move the response with --channel-cutoff, in Hz."
            )
        step_hz = np.diff(measured_hz)[(measured_hz[1:] > low_hz) & (measured_hz[:-1] < high_hz)].max()
        if step_hz > high_hz - low_hz:
            raise DmfError(
                f"{self.name} is too coarse: it has a step of {step_hz:g} Hz, and {band}. "
                "Measure that band at more frequencies."
            )

    def _half_power_hz(self) -> float:
        """The first frequency above the peak at which the response is 3 dB below that peak."""
        peak = int(np.abs(self.gains).argmax())
        loss_db = -20 * np.log10(np.abs(self.gains[peak:] / self.gains[peak]) + 1e-12)
        after = int(np.argmax(loss_db >= _HALF_POWER_DB))
        if not after:
            raise DmfError(f"{self.name} never falls 3 dB below its peak, so it has no cutoff to move.")
        return float(
            np.interp(
                _HALF_POWER_DB, loss_db[after - 1 : after + 1], self.frequencies_hz[peak + after - 1 :][:2]
            )
        )


def is_like_decibels(values: FloatArray) -> bool:
    """Whether a list cannot be taken for taps: it does not die away, or it lies well below zero."""
    if len(values) < _FEWEST_POINTS:
        return False
    lowest, peak, ending = values.min(), np.abs(values).max(), np.abs(values[-len(values) // 10 :]).mean()
    is_below_zero = lowest < -_HALF_POWER_DB and np.median(values) < 0
    return bool(ending > _SMALL_SHARE * peak or (is_below_zero and values.max() < _SMALL_SHARE * peak))


def _minimum_phase(frequencies: FloatArray, gain: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Frequencies, gain and phase on an even grid. The phase is the Hilbert transform of the log gain.

    It depends on the gain beyond the last frequency too. There, the last octave's fall is taken to go on.
    """
    from scipy.signal import hilbert

    level = np.log(np.maximum(gain, _LOWEST_GAIN * gain.max()))
    top, grid = frequencies[-1], np.linspace(0, _PHASE_REACH, 4 * _GRID + 1)
    octave = np.geomspace(top / 2, top)
    slope = min(np.polyfit(np.log(octave), np.interp(octave, frequencies, level), 1)[0], 0)
    level = np.interp(grid, frequencies, level) + slope * np.log(np.maximum(grid / top, 1))
    phase = -hilbert(np.r_[level, level[-2:0:-1]]).imag[: len(grid)]
    is_measured = grid <= min(top, 0.5)
    return grid[is_measured], np.exp(level[is_measured]), phase[is_measured]


def _impulse_response(frequencies: FloatArray, gain: FloatArray, phase: FloatArray) -> FloatArray:
    """Taps from a response at frequencies in cycles per sample, less the delay that they all share."""
    grid = np.fft.rfftfreq(_GRID)
    if frequencies[0] > 0:
        # A real response has a phase of 0 or pi at DC: take the one that the slope points to.
        slope = np.polyfit(frequencies[:8], phase[:8], 1)
        frequencies, gain = np.r_[0, frequencies], np.r_[gain[0], gain]
        phase = np.r_[np.pi * round(slope[1] / np.pi), phase]
    # Fade out beyond the last frequency, or towards Nyquist: a step at either would ring for ever.
    top = min(frequencies[-1], _HIGHEST_FREQUENCY)
    fade = np.cos(np.pi / 2 * np.clip((grid - top) / min(0.5 - top, top / 4), 0, 1)) ** 2
    delay = np.polyfit(frequencies, phase, 1, w=gain * (frequencies <= max(top, frequencies[1])))[0]
    level_phase = np.interp(grid, frequencies, phase - delay * frequencies)
    taps = np.fft.irfft(fade * np.interp(grid, frequencies, gain) * np.exp(1j * level_phase))
    taps = np.roll(taps, _GRID // 4 - int(np.abs(taps).argmax()))
    energy = np.cumsum(taps**2) / np.sum(taps**2)
    first, last = np.searchsorted(energy, [_IGNORED_ENERGY, 1 - _IGNORED_ENERGY])
    return taps[first : last + 1]
