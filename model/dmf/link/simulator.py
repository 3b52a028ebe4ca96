"""The interface between a transmitter and a receiver, and its simulated form."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from dmf.dsp.arrays import FloatArray, RealArray
from dmf.link.channels import filter_loop
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.optics import IDEAL, Optics
from dmf.link.propagation import FarEnd

MAX_CLOCK_PPM = 1000


class Medium(Protocol):
    """Whatever carries a waveform: the simulator or a board."""

    def send(self, waveform: FloatArray, samples: int) -> RealArray:
        """Play `waveform` in a loop and capture `samples` samples, from an unknown place in it.

        A waveform of unit power plays at the nominal level, so a band limit applied first loses power.
        """


@dataclass
class Simulator:
    """A linear channel, a clock offset and white noise at the link's working rate, and any `optics`.

    Es/N0 is the symbol energy of a unit-power waveform before the channel, over the noise density after it.
    `compression` is the fraction of its amplitude that a peak of three times the nominal RMS loses,
    with no memory. Fading goes on from one capture to the next.
    """

    link: LinkConfig
    channel: FloatArray = field(default_factory=lambda: np.ones(1))
    esn0_db: float = 25.0
    clock_ppm: float = 0.0
    compression: float = 0.0
    seed: int | np.random.Generator = 0
    optics: Optics = IDEAL

    def __post_init__(self) -> None:
        if not self.esn0_db >= -100:
            raise DmfError(f"Es/N0 is {self.esn0_db:g} dB; it must be -100 or more.")
        if not abs(self.clock_ppm) <= MAX_CLOCK_PPM:
            raise DmfError(
                f"the clock offset is {self.clock_ppm:g} ppm; the limit is {MAX_CLOCK_PPM} either way."
            )
        if not 0 <= self.compression < 1:
            raise DmfError(f"the compression is {self.compression:g}; it must be at least 0 and below 1.")
        self._rng = np.random.default_rng(self.seed)
        self._far_end = FarEnd(self.optics, self.link.working_rate_hz, self.noise_rms, self._rng)

    @property
    def noise_rms(self) -> float:
        return math.sqrt(self.link.samples_per_symbol / 2 / 10 ** (self.esn0_db / 10))

    def send(self, waveform: FloatArray, samples: int, start: float | None = None) -> FloatArray:
        """As `Medium.send`. `start` fixes the place in the loop, in samples, where the capture begins."""
        start = self._rng.uniform(0, len(waveform)) if start is None else start
        if self.compression:
            knee = (1 / (1 - self.compression) ** 2 - 1) / 9
            waveform = waveform / np.sqrt(1 + knee * waveform**2)
        loop = filter_loop(
            self._emitted(waveform) if self.optics.distorts else waveform, self.channel, -start
        )
        capture = self._offset_clock(loop, samples) if self.clock_ppm else np.resize(loop, samples)
        return self._far_end.capture(capture)

    def _emitted(self, loop: FloatArray) -> FloatArray:
        from dmf.link.emitter import emitted_loop

        return emitted_loop(self.optics, self.link.band_edges_hz[1], self.link.working_rate_hz, loop)

    def _offset_clock(self, loop: FloatArray, samples: int) -> FloatArray:
        from dmf.dsp.resample import resample

        step = 1 + self.clock_ppm * 1e-6
        band = self.link.band_edges_hz[1] / self.link.working_rate_hz
        return resample(np.resize(loop, math.ceil(samples * step) + 2), step, band)[:samples]
