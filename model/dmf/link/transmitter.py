"""Seamless loops of any link at any rate, for a DAC or an arbitrary waveform generator."""

import math
from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.channels import filter_loop
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.frame import frame_symbols
from dmf.link.pulse import modulate
from dmf.link.qam import random_symbols

MAX_LOOP_SAMPLES = 1 << 26
_USUAL_LOOP_SAMPLES = 1 << 22  # with no stated limit, frames repeat up to this length to make the rate exact
_SPLINE_OVERSAMPLING, _SPLINE_ORDER = 4, 5  # these keep a spline's error below -100 dB
EXACT_PPM = 0.1
WORST_PPM = 50.0
_FEWEST_PAYLOAD_SYMBOLS = 64


@dataclass(frozen=True)
class Loop:
    """One period of a waveform of unit mean power, and the symbols that each band carries in it."""

    samples: FloatArray
    rate_hz: float
    symbols: list[ComplexArray]
    whole_frames: bool  # if not, a receiver must be told the symbols
    rate_error_ppm: float  # how far the symbol rate is from the link's, to close the loop


def band_gains(link: LinkConfig) -> list[float]:
    """Amplitudes of unit power in all. Bands of the same `power_db` have the same energy per symbol."""
    powers = [band.symbol_rate_hz * 10 ** (band.power_db / 10) for band in link.split()]
    return [math.sqrt(power / sum(powers)) for power in powers]


def checked_rate(link: LinkConfig, rate_hz: float | None) -> float:
    """A rate that holds the band; by default the link's own."""
    rate_hz = link.sample_rate_hz if rate_hz is None else rate_hz
    if not 1.999 * link.band_edges_hz[1] <= rate_hz <= 1e13:
        raise DmfError(
            f"the rate is {rate_hz:g} Hz, but the band reaches {link.band_edges_hz[1]:g} Hz. "
            f"It must be at least {2 * link.band_edges_hz[1]:g}."
        )
    return rate_hz


def retimed(link: LinkConfig, taps: FloatArray, rate_hz: float, top_hz: float | None = None) -> FloatArray:
    """A channel at the link's working rate, as taps at another rate.

    The response is the same up to `top_hz`, which by default is the top of the link's band.
    """
    step = link.working_rate_hz / rate_hz
    if len(taps) == 1 or math.isclose(step, 1, rel_tol=1e-9):
        return taps
    from dmf.dsp.resample import resample

    padded = np.pad(taps, math.ceil(64 * max(step, 1)))
    return step * resample(padded, step, (top_hz or link.band_edges_hz[1]) / link.working_rate_hz)


def make_loop(
    link: LinkConfig,
    rate_hz: float | None = None,
    max_length: int | None = None,
    multiple: int = 1,
    rng: np.random.Generator | None = None,
    channel: FloatArray | None = None,
) -> Loop:
    """The fewest whole frames that fit the limits, or else as much of a frame as does.

    A loop holds a whole number of symbols and of samples, so it has no seam at any rate.
    With `rng`, random symbols follow the first preamble, so that no two loops are alike.
    `channel` is taps at the link's working rate, which filter the loop.
    """
    rate_hz = checked_rate(link, rate_hz)
    length, counts, error_ppm = _plan(link, rate_hz, max_length, multiple)
    bands = link.split()
    symbols = [np.resize(frame_symbols(link, number), count) for number, count in enumerate(counts)]
    if rng:
        for band, sent in zip(bands, symbols, strict=True):
            sent[band.preamble_symbols :] = random_symbols(band, len(sent) - band.preamble_symbols, rng)
    whole = all(count % band.frame_symbols == 0 for band, count in zip(bands, counts, strict=True))
    return Loop(loop_samples(link, symbols, length, channel), rate_hz, symbols, whole and not rng, error_ppm)


def loop_samples(
    link: LinkConfig, symbols: list[ComplexArray], length: int, channel: FloatArray | None = None
) -> FloatArray:
    """One period of each band's symbols, in `length` samples."""
    samples = np.zeros(length, np.float32)
    for band, sent, gain in zip(link.split(), symbols, band_gains(link), strict=True):
        wave = modulate(band, sent)
        if channel is not None:
            wave = filter_loop(wave, retimed(link, channel, band.working_rate_hz))
        samples += np.float32(gain) * _resampled_loop(wave, length)
    return samples


def loop_lengths(wanted: FloatArray, multiple: int) -> FloatArray:
    """The nearest counts of samples that an AWG takes."""
    if multiple < 1:
        raise DmfError(f"the length multiple is {multiple}; it must be 1 or more.")
    return np.maximum(np.rint(wanted / multiple), 1) * multiple


def _resampled_loop(wave: FloatArray, length: int) -> FloatArray:
    """One period in `length` samples, by its Fourier series.

    A transform whose length has a large prime factor takes about 100 bytes a sample. So a long loop is
    transformed to a convenient length, and a spline through that gives the samples.
    """
    from scipy import fft, ndimage

    if len(wave) == length:
        return wave
    spectrum = fft.rfft(wave, norm="forward")[: length // 2 + 1]
    if length <= _USUAL_LOOP_SAMPLES or fft.next_fast_len(length, real=True) == length:
        return fft.irfft(spectrum, length, norm="forward")
    size = fft.next_fast_len(_SPLINE_OVERSAMPLING * min(len(wave), length), real=True)
    knots = fft.irfft(spectrum, size, norm="forward")
    ndimage.spline_filter1d(knots, _SPLINE_ORDER, output=knots, mode="grid-wrap")
    options = {"order": _SPLINE_ORDER, "mode": "grid-wrap", "prefilter": False}
    return ndimage.affine_transform(knots, [[size / length]], output_shape=(length,), **options)


def _plan(
    link: LinkConfig, rate_hz: float, max_length: int | None, multiple: int
) -> tuple[int, list[int], float]:
    """The loop's samples, each band's symbols, and the worst error in a symbol rate."""
    bands = link.split()
    ratios = np.array([rate_hz / band.symbol_rate_hz for band in bands])
    frames = np.array([band.frame_symbols for band in bands])
    fewest = np.array(
        [min(band.preamble_symbols + _FEWEST_PAYLOAD_SYMBOLS, band.frame_symbols) for band in bands]
    )
    slowest = int(np.argmax(ratios * frames))
    usual = max(_USUAL_LOOP_SAMPLES, math.ceil(ratios[slowest] * frames[slowest]) + multiple)
    limit = min(usual if max_length is None else max_length, MAX_LOOP_SAMPLES)

    most = int(limit / ratios[slowest] + 1e-6)
    repeats = np.arange(1, min(most // frames[slowest], 4096) + 1) * frames[slowest]
    shortened = np.arange(min(most, frames[slowest]), 0, -1)[: 1 << 16]
    lengthened = np.arange(frames[slowest] + 1, min(most, frames[slowest] + (1 << 16)) + 1)
    half = len(shortened) // 2
    tried = np.concatenate([repeats, shortened[:half], lengthened, shortened[half:]])
    lengths = loop_lengths(tried * ratios[slowest], multiple)
    counts = np.rint(lengths[:, None] / ratios).astype(int)
    errors_ppm = 1e6 * (counts * ratios / lengths[:, None] - 1)
    worst_ppm = np.where(
        (lengths <= limit) & (counts >= fewest).all(axis=1), np.abs(errors_ppm).max(axis=1), np.inf
    )
    if worst_ppm.min(initial=np.inf) > WORST_PPM:
        raise DmfError(
            f"no seamless loop at {rate_hz:g} Hz fits in {limit:,} samples in multiples of {multiple:,}: "
            f"it needs at least {math.ceil((fewest * ratios).max()):,} samples, and whole symbols. "
            "Allow a greater length, or choose a rate that is a multiple of the symbol rate."
        )
    is_cut = (counts % frames).any(axis=1)
    best = int(np.lexsort((is_cut, np.maximum(worst_ppm, EXACT_PPM)))[0])
    return int(lengths[best]), counts[best].tolist(), float(max(errors_ppm[best], key=abs))
