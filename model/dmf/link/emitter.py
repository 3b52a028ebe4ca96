"""A DAC's clipping, and an LED or a laser by its rate equations. Currents and light are 1 at the bias."""

import math

import numba
import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.optics import NOMINAL_DRIVE, Optics

_OVERSAMPLING = 10  # times the band's top, so that harmonics do not fold into it
_USUAL_BANDWIDTHS = {"led": 0.25, "laser": 2.0}  # times the band's top: 20 and 164 MHz on the paper's link
_LONGEST_STEP = 0.1  # radians at the source's bandwidth, in one step of the integration
_FASTEST = 6.0  # radians in a sample: a faster source is no different
_SETTLING = 30  # radians
# The shares of an LED's current that go to defects, light and Auger recombination.
_DEFECT, _LIGHT, _AUGER = 0.2, 0.6, 0.2
# A laser's damping by its carriers' lifetime and by gain compression, and its spontaneous emission.
_CARRIER_DAMPING, _COMPRESSION, _SPONTANEOUS = 0.4, 0.5, 0.002


def oversampling(top_hz: float, rate_hz: float) -> int:
    """Of that rate, for an `Emitter` whose waveform reaches up to `top_hz`."""
    return math.ceil(_OVERSAMPLING * top_hz / rate_hz)


def source_bandwidth_hz(optics: Optics, top_hz: float) -> float:
    return optics.source_bandwidth_hz or _USUAL_BANDWIDTHS[optics.source or "led"] * top_hz


def emitted_loop(optics: Optics, top_hz: float, rate_hz: float, loop: FloatArray) -> FloatArray:
    """One period of the light, once the source has settled."""
    from scipy import fft

    factor, size = oversampling(top_hz, rate_hz), len(loop)
    emitter = Emitter(optics, top_hz, factor * rate_hz)
    fine = factor * fft.irfft(fft.rfft(loop), factor * size) if factor > 1 else loop
    emitter.push(fine[-emitter.settling_samples :])
    light = emitter.push(fine)
    return fft.irfft(fft.rfft(light), size) / factor if factor > 1 else light


class Emitter:
    """Takes a waveform of nominal power 1, a piece at a time. Its gain is 1 at the nominal drive."""

    def __init__(self, optics: Optics, top_hz: float, rate_hz: float) -> None:
        self._optics, self._state = optics, np.array([1.0, 0.0])
        self._turn = min(2 * math.pi * source_bandwidth_hz(optics, top_hz) / rate_hz, _FASTEST)
        self.settling_samples = math.ceil(_SETTLING / self._turn)

    def push(self, waveform: FloatArray) -> FloatArray:
        optics = self._optics
        waveform = waveform.clip(-optics.clip, optics.clip) if optics.clip else waveform
        if not optics.source:
            return waveform
        steps = math.ceil(self._turn / _LONGEST_STEP)
        currents = (1 + optics.drive * waveform).astype(np.float32)
        light = (_led if optics.source == "led" else _laser)(currents, self._state, self._turn / steps, steps)
        flattening = 1 + optics.saturation
        return (light - 1) / (1 + optics.saturation * light) * (flattening / NOMINAL_DRIVE)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _led(currents: FloatArray, state: FloatArray, turn: float, steps: int) -> FloatArray:
    """The ABC model. The carriers' lifetime shortens as they grow, so the bandwidth follows the current."""
    light, density = np.empty_like(currents), state[0]
    share = -math.expm1(-turn) / (_DEFECT + 2 * _LIGHT + 3 * _AUGER)
    for n, current in enumerate(currents):
        for _ in range(steps):
            density += share * (max(current, 0) - density * (_DEFECT + density * (_LIGHT + density * _AUGER)))
        light[n] = density * density
    state[0] = density
    return light


@numba.njit(cache=True, nogil=True, fastmath=True)
def _laser(currents: FloatArray, state: FloatArray, turn: float, steps: int) -> FloatArray:
    """One mode. It rings above the threshold, and turns on late after a current below it."""
    light, photons, gain = np.empty_like(currents), state[0], state[1]
    stiffness = 1 + _CARRIER_DAMPING * _COMPRESSION
    turn /= math.sqrt(stiffness)
    for n, current in enumerate(currents):
        for _ in range(steps):
            gain += turn * (stiffness * (current - 1) - (photons - 1) - _CARRIER_DAMPING * gain)
            growth = gain - _COMPRESSION * (photons - 1) - _SPONTANEOUS
            photons = photons * math.exp(turn * growth) + turn * _SPONTANEOUS
        light[n] = photons
    state[0], state[1] = photons, gain
    return light
