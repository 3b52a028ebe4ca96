"""A channel's gain, noise and distortion over frequency, and its capacity."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from dmf.design.channel import Channel
from dmf.dsp.arrays import FloatArray
from dmf.link.probe import probe

# The share of the distortion's power that is planned for as noise. A canceller leaves less than this, but it
# needs first decisions that are mostly right.
DISTORTION_LEFT = 0.25
_BINS = 16  # of the probe's, in each of ours: 150 kHz at the DAQ3's rate
_COARSE = 16  # of ours, over which distortion is averaged
_FAINT = 0.02  # of the nominal amplitude: at this, any source is linear
_USUAL_PEAK = 3.0  # of a CAP waveform, over its RMS


@dataclass(frozen=True, eq=False)
class Spectra:
    """At one drive, on an even grid. `distortion` and `noise` are densities, for a waveform of unit power."""

    frequencies_hz: FloatArray
    power_gains: FloatArray
    distortion: FloatArray
    noise: FloatArray

    @property
    def step_hz(self) -> float:
        return float(self.frequencies_hz[1] - self.frequencies_hz[0])

    def snr_hz(self, distortion_share: float = DISTORTION_LEFT) -> FloatArray:
        """Times a waveform's power density, this is its SNR at each frequency."""
        return self.power_gains / (self.noise + distortion_share * self.distortion)

    def capacity_bps(self) -> float:
        """By water-filling, as if the distortion were cancelled wholly."""
        floors = np.sort(1 / self.snr_hz(0)[self.power_gains > 0])
        levels = (1 / self.step_hz + np.cumsum(floors)) / np.arange(1, len(floors) + 1)
        used = np.count_nonzero(levels > floors)
        return float(self.step_hz * np.log2(levels[used - 1] / floors[:used]).sum()) if used else 0.0


class Analyser:
    """Sends test waveforms through a channel's model."""

    def __init__(self, channel: Channel) -> None:
        sent, faint = probe(), _FAINT if channel.distorts else 1
        self._channel, self._size = channel, len(sent)
        self._response = (fft.rfft(channel.respond(faint * sent, 1)) / (faint * fft.rfft(sent) + 1e-30))[1:]
        frequencies_hz = _summed(fft.rfftfreq(len(sent), 1 / channel.rate_hz)[1:], _BINS) / _BINS
        is_known = (channel.band_hz[0] <= frequencies_hz) & (frequencies_hz <= channel.band_hz[1])
        power_gains = is_known * _summed(np.abs(self._response) ** 2, _BINS) / _BINS
        self._linear = Spectra(
            frequencies_hz, power_gains, 0 * power_gains, channel.noise_density(frequencies_hz)
        )

    def spectra(self, gain: float, width_hz: float) -> Spectra:
        """Distortion depends on the waveform. This is for one of that width, where the channel is best.

        The part of the output that is not a scaled copy of the linear output is distortion.
        """
        linear = replace(self._linear, power_gains=gain**2 * self._linear.power_gains)
        if not self._channel.distorts:
            return linear
        sent, in_band = self._flat_waveform(linear, width_hz)
        output = fft.rfft(self._channel.respond(sent, gain))[1:]
        undistorted = gain * fft.rfft(sent)[1:] * self._response
        shared, expected, whole = (
            np.abs(_summed(one * other.conj(), _BINS * _COARSE)[in_band])
            for one, other in ((output, undistorted), (undistorted, undistorted), (output, output))
        )
        kept = (shared / (expected + 1e-30)) ** 2
        left = np.maximum(whole / (expected + 1e-30) - kept, 0) / (in_band.sum() * _COARSE * linear.step_hz)
        coarse_hz = _summed(linear.frequencies_hz, _COARSE)[in_band] / _COARSE
        kept, left = (
            np.interp(linear.frequencies_hz, coarse_hz, each) * linear.power_gains for each in (kept, left)
        )
        return replace(linear, power_gains=kept, distortion=left)

    def _flat_waveform(self, linear: Spectra, width_hz: float) -> tuple[FloatArray, NDArray[np.bool]]:
        """Also which of the coarse bins it fills."""
        worth = _summed(np.log1p(linear.snr_hz() / width_hz), _COARSE)
        count = int(np.clip(width_hz / linear.step_hz / _COARSE, 2, len(worth)))
        in_band = np.zeros(len(worth), bool)
        in_band[int(np.convolve(worth, np.ones(count), "valid").argmax()) :][:count] = True
        phases = np.exp(2j * np.pi * np.random.default_rng(0).random(self._size // 2))
        wave = fft.irfft(np.r_[0, np.repeat(in_band, _BINS * _COARSE) * phases])
        return (wave / wave.std()).clip(-_USUAL_PEAK, _USUAL_PEAK).astype(np.float32), in_band


def _summed(values: NDArray[Any], size: int) -> NDArray[Any]:
    return values.reshape(-1, size).sum(axis=1, dtype=np.result_type(values, float))
