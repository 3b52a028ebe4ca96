"""Fading in turbulent air, and the ADC at the far end."""

import math

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.optics import Optics

_TONES = 128  # whose sum is as good as Gaussian
_KNOTS = 32  # in each coherence time, between which the irradiance is a straight line
_FULL_SCALE = 4.0  # of the ADC, in RMS values of the signal before it fades


class Fading:
    """The irradiance at any time, with a mean of 1."""

    def __init__(self, optics: Optics, rng: np.random.Generator) -> None:
        self._optics = optics
        self._turns = rng.normal(0, math.sqrt(2) / _KNOTS, (2, _TONES, 1))
        self._phases = rng.uniform(0, 2 * np.pi, (2, _TONES, 1))

    def irradiance(self, first: int, count: int, rate_hz: float) -> FloatArray:
        """At those samples, as float32."""
        places = (first + np.arange(count)) * (_KNOTS / self._optics.coherence_s / rate_hz)
        knots = np.unique(np.r_[np.floor(places), np.floor(places[-1:]) + 1])
        eddies = np.cos(self._turns * knots + self._phases).sum(axis=1) * math.sqrt(2 / _TONES)
        return np.interp(places, knots, self._from_gaussians(eddies)).astype(np.float32)

    def _from_gaussians(self, eddies: FloatArray) -> FloatArray:
        from scipy.special import gammaincinv, ndtr

        variance = self._optics.turbulence
        if self._optics.fading == "log-normal":
            return np.exp(math.sqrt(variance) * eddies[0] - variance / 2)
        shapes = np.array(eddy_counts(variance))[:, None]
        return (gammaincinv(shapes, ndtr(eddies)) / shapes).prod(axis=0)


def eddy_counts(rytov_variance: float) -> tuple[float, float]:
    """The gamma-gamma model's alpha and beta, for a plane wave with no inner scale."""
    large = 0.49 * rytov_variance / (1 + 1.11 * rytov_variance**1.2) ** (7 / 6)
    small = 0.51 * rytov_variance / (1 + 0.69 * rytov_variance**1.2) ** (5 / 6)
    return 1 / math.expm1(large), 1 / math.expm1(small)


class FarEnd:
    """Turns the channel's output into a capture, a piece at a time."""

    def __init__(self, optics: Optics, rate_hz: float, noise_rms: float, rng: np.random.Generator) -> None:
        self._bits, self._rate_hz, self._noise_rms, self._rng = optics.adc_bits, rate_hz, noise_rms, rng
        self._fading = Fading(optics, rng) if optics.fading else None
        self._count, self._code = 0, 0.0

    def capture(self, signal: FloatArray) -> FloatArray:
        """In place. The ADC's range is set by the first piece."""
        if self._bits and not self._code:
            self._code = (
                _FULL_SCALE * math.hypot(np.sqrt(np.mean(signal**2)), self._noise_rms) / 2 ** (self._bits - 1)
            )
        if self._fading and len(signal):
            signal *= self._fading.irradiance(self._count, len(signal), self._rate_hz)
        self._count += len(signal)
        signal += self._noise_rms * self._rng.standard_normal(len(signal), np.float32)
        if self._bits and self._code:
            top = 2 ** (self._bits - 1)
            signal[:] = (np.floor(signal / self._code).clip(-top, top - 1) + 0.5) * self._code
        return signal
