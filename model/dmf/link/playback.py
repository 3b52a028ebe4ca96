"""Simulated captures of any link, of any length and at any rate, made a piece at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.errors import DmfError
from dmf.link.frame import frame_symbols
from dmf.link.pulse import modulate
from dmf.link.simulator import Simulator
from dmf.link.transmitter import band_gains, checked_rate, retimed

MAX_CAPTURE_SAMPLES = 10**11
_CHUNK_SAMPLES = 1 << 20
_LEAD_FRAMES = (0.01, 0.1)
_TAIL_SYMBOLS = 32


class Playback:
    """The product's frame through a simulated link: the end of one frame, then `frames` whole ones.

    The rate is the link's sample rate unless given. Every band of an m-CAP link has the simulator's Es/N0.
    """

    def __init__(self, simulator: Simulator, frames: int = 1, rate_hz: float | None = None) -> None:
        self._simulator, link = simulator, simulator.link
        self.rate_hz = checked_rate(link, rate_hz)
        self._rng = np.random.default_rng(simulator.seed)
        bands = link.split()
        frame_s = [band.frame_symbols / band.symbol_rate_hz for band in bands]
        self._lead_s = self._rng.uniform(*_LEAD_FRAMES) * min(frame_s)
        tail_s = max((band.span_symbols + _TAIL_SYMBOLS) / band.symbol_rate_hz for band in bands)
        sent_s = self._lead_s + frames * max(frame_s) + tail_s + len(simulator.channel) / link.working_rate_hz
        self.length = math.ceil(sent_s * self.rate_hz / (1 + 1e-6 * simulator.clock_ppm))
        delay_s = np.abs(simulator.channel).argmax() / link.working_rate_hz
        self.start_sample = round(
            (self._lead_s + delay_s) * self.rate_hz
        )  # about where the first frame starts
        if frames < 1 or self.length > MAX_CAPTURE_SAMPLES:
            raise DmfError(
                f"{frames:,} frames make {self.length:,} samples; "
                f"a capture has at least 1 frame and at most {MAX_CAPTURE_SAMPLES:,} samples."
            )

    def chunks(self) -> Iterator[FloatArray]:
        bands = self._simulator.link.split()
        symbol_samples = self.rate_hz / sum(band.symbol_rate_hz for band in bands)
        noise_rms = self._simulator.noise_rms * math.sqrt(
            symbol_samples / self._simulator.link.samples_per_symbol
        )
        size = min(self.length, max(_CHUNK_SAMPLES // len(bands), 1 << 16))
        streams = [self._band(number, size) for number in range(len(bands))]
        for start in range(0, self.length, size):
            chunk = noise_rms * self._rng.standard_normal(min(size, self.length - start), np.float32)
            for stream in streams:
                chunk += next(stream)[: len(chunk)]
            yield chunk

    def read(self) -> FloatArray:
        return np.concatenate(list(self.chunks()))

    def _band(self, number: int, size: int) -> Iterator[FloatArray]:
        """One band without noise, `size` samples at a time, for ever."""
        link = self._simulator.link
        band = link.split()[number]
        channel = retimed(link, self._simulator.channel, band.working_rate_hz)
        quiet = replace(self._simulator, link=band, channel=channel, esn0_db=math.inf, clock_ppm=0, seed=0)
        sent = band_gains(link)[number] * modulate(band, frame_symbols(link, number))
        loop = quiet.send(sent, len(sent), -self._lead_s * band.working_rate_hz)
        step = band.working_rate_hz / self.rate_hz * (1 + 1e-6 * self._simulator.clock_ppm)
        resampler = None
        if not math.isclose(step, 1, rel_tol=1e-11):
            from dmf.dsp.resample import Resampler

            resampler = Resampler(step, band.band_edges_hz[1] / band.working_rate_hz)
        taken, piece, held = 0, math.ceil(size * step) + 1024, loop[:0]
        while True:
            while len(held) < size:
                fresh = np.resize(np.roll(loop, -taken), piece)
                held = np.concatenate([held, resampler.push(fresh) if resampler else fresh])
                taken = (taken + piece) % len(loop)
            yield held[:size]
            held = held[size:]
