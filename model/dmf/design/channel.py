"""What a design knows of a channel: its output for any waveform, and its noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import fft

from dmf.dsp.arrays import FloatArray, RealArray
from dmf.link.channels import filter_loop
from dmf.link.config import LinkConfig
from dmf.link.emitter import emitted_loop
from dmf.link.errors import DmfError
from dmf.link.optics import IDEAL, NOMINAL_DRIVE, Optics
from dmf.link.probe import USABLE_BAND
from dmf.link.propagation import FarEnd
from dmf.link.simulator import Medium, Simulator
from dmf.sweep.link_axes import held_optics

DRIVES = tuple(float(f"{NOMINAL_DRIVE * 10 ** (step / 20):.2g}") for step in range(-12, 21))  # 1 dB apart
_IN_BAND = 0.999  # of a waveform's power
_LEAD_SHARE = 0.03  # of a loop, that comes before its start in a simulated capture
_MOST_ESN0_DB = 100  # more is no noise at all, and no limit to the rate


@dataclass(frozen=True, eq=False)
class Channel:
    """`respond(loop, gain)` is a period of the noiseless output, for a loop of unit power times `gain`.

    `gains` are those that a design may choose from, rising. `noise_densities` are one-sided, per hertz, on an
    even grid from 0 to half of `rate_hz`. With a `bench`, captures are real, and the rest predicts them.
    """

    rate_hz: float
    band_hz: tuple[float, float]  # in which the channel is known
    respond: Callable[[FloatArray, float], FloatArray]
    noise_densities: FloatArray
    gains: tuple[float, ...] = (1.0,)
    distorts: bool = False
    adc_bits: int | None = None
    bench: Medium | None = None

    def noise_density(self, frequencies_hz: FloatArray) -> FloatArray:
        grid = np.linspace(0, self.rate_hz / 2, len(self.noise_densities))
        return np.interp(frequencies_hz, grid, self.noise_densities)

    def capture(
        self, loop: FloatArray, gain: float, loops: int, margin_db: float, rng: np.random.Generator
    ) -> RealArray:
        """That many whole loops and a little more, with the noise raised by `margin_db`."""
        excess = 10 ** (margin_db / 10)
        if self.bench:
            samples = self.bench.send(gain * loop, (loops + 1) * len(loop))
            return samples + self._noise(len(samples), excess - 1, rng) if margin_db else samples
        lead = round(rng.uniform(1, 2) * _LEAD_SHARE * len(loop))
        samples = np.resize(np.roll(self.respond(loop, gain), lead), loops * len(loop) + 2 * lead)
        samples += self._noise(len(samples), excess, rng)
        return (
            FarEnd(Optics(adc_bits=self.adc_bits), self.rate_hz, 0, rng).capture(samples)
            if self.adc_bits
            else samples
        )

    def _noise(self, count: int, share: float, rng: np.random.Generator) -> FloatArray:
        if np.ptp(self.noise_densities) == 0:
            rms = math.sqrt(share * self.noise_densities[0] * self.rate_hz / 2)
            return rms * rng.standard_normal(count, np.float32)
        size = fft.next_fast_len(count, real=True)
        spectrum = rng.standard_normal(2 * (size // 2 + 1), np.float32).view(np.complex64)
        spectrum *= np.sqrt(
            share * self.noise_density(fft.rfftfreq(size, 1 / self.rate_hz)) * self.rate_hz * size / 4
        )
        return fft.irfft(spectrum, size)[:count]


def at_converter_rate(link: LinkConfig, rate_hz: float) -> LinkConfig:
    """The paper's link with `link`'s frame, scaled to converters at that rate."""
    paper = LinkConfig(frame_symbols=link.frame_symbols, preamble_symbols=link.preamble_symbols)
    symbol_rate_hz, carrier_hz = (
        rate_hz / paper.samples_per_symbol,
        rate_hz * paper.carrier_hz / paper.sample_rate_hz,
    )
    return replace(paper, sample_rate_hz=rate_hz, symbol_rate_hz=symbol_rate_hz, carrier_hz=carrier_hz)


def simulated_channel(
    link: LinkConfig,
    taps: FloatArray | None = None,
    esn0_db: float = 25.0,
    optics: Optics = IDEAL,
    drives: tuple[float, ...] = DRIVES,
    band_hz: tuple[float, float] = (0, math.inf),
    rate_hz: float | None = None,
) -> Channel:
    """The channel that gives `link` that Es/N0. `taps` are at `rate_hz`, by default its sample rate.

    The power, the noise density and the source's bandwidth stay as they are for `link`, whatever is sent.
    With a source, the design chooses among `drives`.
    """
    if optics.fading:
        raise DmfError(
            "a design is for a steady link. In place of --fading, give the fades' depth as --margin."
        )
    if not Simulator(link, esn0_db=esn0_db).esn0_db <= _MOST_ESN0_DB:
        raise DmfError(f"Es/N0 is {esn0_db:g} dB; a design needs some noise, so at most {_MOST_ESN0_DB}.")
    rate_hz, taps = rate_hz or link.sample_rate_hz, np.ones(1) if taps is None else taps
    optics = held_optics(link, optics)
    gains = (
        tuple(replace(optics, drive=drive).drive / NOMINAL_DRIVE for drive in drives)
        if optics.source
        else (1.0,)
    )
    density = 10 ** (-esn0_db / 10) / sum(band.symbol_rate_hz for band in link.split())
    band_hz = band_hz[0], min(band_hz[1], USABLE_BAND * rate_hz)
    respond = partial(_simulated, rate_hz, taps, optics)
    return Channel(rate_hz, band_hz, respond, np.full(2, density), gains, optics.distorts, optics.adc_bits)


def _simulated(rate_hz: float, taps: FloatArray, optics: Optics, loop: FloatArray, gain: float) -> FloatArray:
    if not optics.distorts:
        return filter_loop(gain * loop, taps)
    powers = np.cumsum(np.abs(fft.rfft(loop)) ** 2)
    top_hz = float(np.searchsorted(powers, _IN_BAND * powers[-1])) * rate_hz / len(loop)
    if optics.source:
        optics, gain = replace(optics, drive=gain * NOMINAL_DRIVE), 1
    return filter_loop(emitted_loop(optics, top_hz, rate_hz, gain * loop), taps)
