"""Simulated captures of any link, of any length and at any rate, made a piece at a time."""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import count

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.errors import DmfError
from dmf.link.frame import frame_symbols
from dmf.link.propagation import FarEnd
from dmf.link.pulse import modulate
from dmf.link.simulator import Simulator
from dmf.link.transmitter import band_gains, checked_rate, retimed

MAX_CAPTURE_SAMPLES = 10**11
_CHUNK_SAMPLES = 1 << 20
_LEAD_FRAMES = (0.01, 0.1)
_TAIL_SYMBOLS = 32
_SPARE_SAMPLES = 1024  # for the resampler to hold back


class Playback:
    """The product's frame through a simulated link: the end of one frame, then `frames` whole ones.

    The rate is the link's sample rate unless given. m-CAP bands have the simulator's Es/N0 on average.
    `symbols` gives each band a loop of its own, which then counts as its frame.
    """

    def __init__(
        self,
        simulator: Simulator,
        frames: int = 1,
        rate_hz: float | None = None,
        symbols: list[ComplexArray] | None = None,
    ) -> None:
        self._simulator, link = simulator, simulator.link
        self.rate_hz = checked_rate(link, rate_hz)
        self._rng = np.random.default_rng(simulator.seed)
        bands = link.split()
        self.symbols = symbols or [frame_symbols(link, number) for number in range(len(bands))]
        frame_s = [len(sent) / band.symbol_rate_hz for band, sent in zip(bands, self.symbols, strict=True)]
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
        simulator, far_end = (
            self._simulator,
            FarEnd(self._simulator.optics, self.rate_hz, noise_rms, self._rng),
        )
        clock_hz = self.rate_hz / (
            1 + 1e-6 * simulator.clock_ppm
        )  # the capture's rate, on the transmitter's clock
        if simulator.optics.distorts:
            streams = [self._distorted(clock_hz, size)]
        else:
            streams = [self._band(number, simulator.channel, clock_hz, size) for number in range(len(bands))]
        for start in range(0, self.length, size):
            yield far_end.capture(_next_sum(streams)[: self.length - start])

    def read(self) -> FloatArray:
        return np.concatenate(list(self.chunks()))

    def _band(self, number: int, channel: FloatArray, rate_hz: float, size: int) -> Iterator[FloatArray]:
        """One band without noise, `size` samples at a time, for ever."""
        link = self._simulator.link
        band, channel = link.split()[number], retimed(link, channel, link.split()[number].working_rate_hz)
        quiet = Simulator(band, channel, math.inf, compression=self._simulator.compression)
        sent = band_gains(link)[number] * modulate(band, self.symbols[number])
        loop = quiet.send(sent, len(sent), -self._lead_s * band.working_rate_hz)
        piece = math.ceil(size * band.working_rate_hz / rate_hz) + _SPARE_SAMPLES
        pieces = (_from_loop(loop, taken % len(loop), piece) for taken in count(0, piece))
        return _at_rate(pieces, band.working_rate_hz, rate_hz, band.band_edges_hz[1], size)

    def _distorted(self, rate_hz: float, size: int) -> Iterator[FloatArray]:
        """The bands pass the light source together, and so distort one another."""
        from scipy.signal import oaconvolve

        from dmf.link.emitter import Emitter, oversampling

        link = self._simulator.link
        fine_hz = oversampling(link.band_edges_hz[1], link.working_rate_hz) * link.working_rate_hz
        emitter, channel = (
            Emitter(self._simulator.optics, link.band_edges_hz[1], fine_hz),
            retimed(link, self._simulator.channel, fine_hz),
        )
        streams = [self._band(number, np.ones(1), fine_hz, size) for number in range(len(link.split()))]

        def received() -> Iterator[FloatArray]:
            held = np.zeros(len(channel) - 1, np.float32)
            while True:
                light = np.concatenate([held, emitter.push(_next_sum(streams))])
                held = light[size:]
                yield oaconvolve(light, channel.astype(np.float32), "valid")

        return _at_rate(received(), fine_hz, rate_hz, link.band_edges_hz[1], size)


def _from_loop(loop: FloatArray, first: int, size: int) -> FloatArray:
    return np.resize(np.concatenate([loop[first : first + size], loop[: min(first, size)]]), size)


def _next_sum(streams: list[Iterator[FloatArray]]) -> FloatArray:
    return reduce(np.add, map(next, streams))


def _at_rate(
    pieces: Iterator[FloatArray], own_hz: float, rate_hz: float, top_hz: float, size: int
) -> Iterator[FloatArray]:
    """An endless signal at another rate, `size` samples at a time."""
    if not math.isclose(own_hz, rate_hz, rel_tol=1e-11):
        from dmf.dsp.resample import Resampler

        pieces = map(Resampler(own_hz / rate_hz, top_hz / own_hz).push, pieces)
    held = np.zeros(0, np.float32)
    while True:
        while len(held) < size:
            held = np.concatenate([held, next(pieces)])
        yield held[:size]
        held = held[size:]
