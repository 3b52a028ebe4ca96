"""Finding known symbols in samples, by correlation at the CMF's output (equation 8)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.dsp.fir import filter_pair
from dmf.dsp.transforms import fast_size
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps

# A match's surprise is -ln of the chance that unrelated symbols would correlate so well at one place.
CERTAIN = 27.0
_PHASES = 4  # places tried in each symbol


@dataclass(frozen=True)
class Convention:
    """How a transmitter may differ from equation 5."""

    flipped: bool = False  # it adds the Q branch where the equation subtracts it
    running: bool = False  # its carrier runs on from symbol to symbol, as in passband QAM

    def turn(self, link: LinkConfig) -> float:
        """Radians by which each output of the oriented taps leads the one before."""
        cycles = math.remainder(link.carrier_hz / link.symbol_rate_hz, 1) if self.running else 0.0
        return 2 * math.pi * (-cycles if self.flipped else cycles)

    def carrier(self, link: LinkConfig) -> float:
        """Radians by which the oriented taps' output turns when their window moves one sample later."""
        return 2 * math.pi * link.carrier_hz / link.working_rate_hz * (-1 if self.flipped else 1)

    def orient(self, values: ComplexArray) -> ComplexArray:
        return values.conj() if self.flipped else values

    def as_sent(self, link: LinkConfig, symbols: ComplexArray) -> ComplexArray:
        """The symbols that equation 5 would need to make this transmitter's waveform."""
        return self.orient(symbols * np.exp(1j * self.turn(link) * np.arange(len(symbols))))

    def notes(self) -> list[str]:
        return ["The transmitter's Q sign is flipped; the output has it restored."] * self.flipped + [
            "The transmitter's carrier runs on from symbol to symbol; the output has that turn removed."
        ] * self.running


def conventions(link: LinkConfig) -> list[Convention]:
    """Those that differ on this link, the paper's first."""
    runs = (False, True) if abs(Convention(running=True).turn(link)) > 1e-5 else (False,)
    return [Convention(flipped, running) for running in runs for flipped in (False, True)]


@dataclass(frozen=True)
class Match:
    start: int  # of the first symbol's window, to within an eighth of a symbol
    surprise: float
    convention: Convention


def matches(
    link: LinkConfig, samples: FloatArray, known: ComplexArray, tried: Sequence[Convention], least: float
) -> list[Match]:
    """Each place, in order, where `known` fits wholly in zero-mean `samples` with a surprise over `least`."""
    offsets, outputs = _phased_outputs(link, samples)
    step, count = link.samples_per_symbol, outputs.shape[1]
    places = count - len(known) + 1
    if places < 1:
        return []
    running_energy = np.cumsum(np.pad(np.abs(outputs) ** 2, ((0, 0), (1, 0))), axis=1, dtype=float)
    energy = running_energy[:, len(known) :] - running_energy[:, :places]
    energy = (energy + 1e-7 * energy.max() + 1e-30) * np.vdot(known, known).real
    size = fast_size(count)
    spectra = np.fft.fft(outputs, size)
    found = []
    for convention in tried:
        template = np.fft.fft(convention.as_sent(link, known).astype(np.complex64), size).conj()
        likeness = (np.abs(np.fft.ifft(spectra * template)[:, :places]) ** 2 / energy).T.ravel()
        reach = link.span_symbols * len(offsets)
        for place in np.flatnonzero(likeness > -math.expm1(-least / len(known))):
            if likeness[place] == likeness[max(0, place - reach) : place + reach].max():
                symbol, phase = divmod(place, len(offsets))
                surprise = -len(known) * math.log1p(-min(likeness[place], 0.999999))
                found.append(Match(int(symbol * step + offsets[phase]), surprise, convention))
    return sorted(found, key=lambda match: match.start)


def exact_start(link: LinkConfig, samples: FloatArray, sent: ComplexArray, near: int) -> float:
    """The fractional start, within a symbol of `near`, at which the CMF's output best matches `sent`.

    `samples` must begin at least a symbol before `near`. Symbols past their end are left out.
    """
    step = link.samples_per_symbol
    rows = samples[near - step :]
    rows = rows[: len(rows) // step * step].reshape(-1, step)
    lags = link.span_symbols + 2
    count = min(len(sent), len(rows) - lags + 1)
    parts = np.stack([sent.real[:count], -sent.imag[:count]]).astype(np.float32)
    response = np.concatenate([[1, 1j] @ (parts @ rows[lag : lag + count]) for lag in range(lags)])
    strength = np.abs(sliding_window_view(response, link.tap_count) @ matched_taps(link))
    peak = 1 + int(strength[1:-1].argmax())
    before, top, after = strength[peak - 1 : peak + 2]
    bend = min(before - 2 * top + after, -1e-30)
    return near - step + peak + float(np.clip((before - after) / (2 * bend), -0.5, 0.5))


def place_in_loop(link: LinkConfig, samples: FloatArray, loop: ComplexArray) -> int | None:
    """Which symbol of a looped sequence is the first whole one in zero-mean `samples`, if any is."""
    outputs = _phased_outputs(link, samples[: 256 * link.samples_per_symbol + link.tap_count])[1]
    count = outputs.shape[1]
    size = fast_size(len(loop) + count)
    spectra = np.fft.fft(outputs / (np.linalg.norm(outputs, axis=1, keepdims=True) + 1e-30), size).conj()
    sent = np.resize(loop, len(loop) + count)
    energy = np.convolve(np.abs(sent) ** 2, np.ones(count), "valid")[: len(loop)]
    likeness = np.zeros(len(loop))
    for convention in conventions(link):
        overlap = np.fft.ifft(spectra * np.fft.fft(convention.as_sent(link, sent), size))[:, : len(loop)]
        likeness = np.maximum(likeness, np.abs(overlap).max(axis=0) ** 2 / (energy + 1e-30))
    return int(likeness.argmax()) if likeness.max() > -math.expm1(-CERTAIN / count) else None


def _phased_outputs(link: LinkConfig, samples: FloatArray) -> tuple[IntArray, ComplexArray]:
    """Offsets into a symbol, and for each a row of the CMF's outputs."""
    step, taps = link.samples_per_symbol, matched_taps(link)
    offsets = np.unique(np.arange(_PHASES) * step // _PHASES)
    rows = [filter_pair(samples[offset:], taps, step) for offset in offsets]
    return offsets, np.stack([row[: len(rows[-1])] for row in rows])
