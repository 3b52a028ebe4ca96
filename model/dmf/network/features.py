"""The paper's 16 blind features (equations 9 to 15)."""

import math
from functools import lru_cache

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, RealArray
from dmf.dsp.transforms import hilbert
from dmf.golden.formats import BLOCK_SYMBOLS, SEGMENTS
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.filters import LOW_PASS_BANDWIDTHS

FEATURE_GROUPS = {
    "time": ("rms", "variance", "skewness", "kurtosis", "envelope_mean"),
    "spectrum": ("centroid", "spread", "roll_off", "flatness_db", "entropy", "bandwidth"),
    "quality": ("papr", "peak_power", "lag_one", "lag_symbol", "crest"),
}
FEATURE_NAMES = tuple(name for group in FEATURE_GROUPS.values() for name in group)
SHORTEST_SEGMENT_SYMBOLS = 8

_SKIRT = 0.02  # of the sample rate: how far past its cutoff the low-pass takes to stop
_ROLL_OFF_SHARE = 0.85
_WINDOWS_PER_SEGMENT = 14  # or more; this gives the paper's 4096 points on the paper's link
_LEVEL_SYMBOLS = 256  # in a stretch whose level is judged
_FEWEST_STRETCHES = 3  # the first of which give the usual level
_USUAL_SPREAD = 1.6  # of a stretch's power: over six standard deviations
_USUAL_DC = 0.02  # a stretch's squared DC offset, over its power
_FLOOR = 1e-12  # keeps the logarithms and ratios of a silent segment finite


def extract_features(link: LinkConfig, samples: RealArray, segments: int = SEGMENTS) -> FloatArray:
    """The features of low-passed samples at the working rate: shape (16,), in `FEATURE_NAMES` order.

    Each is the mean over segments of the first `BLOCK_SYMBOLS` symbols, with each segment at zero mean
    and unit variance. Frequencies are fractions of the link's bandwidth.
    """
    per_symbol = link.samples_per_symbol
    length = min(len(samples), BLOCK_SYMBOLS * per_symbol) // segments
    if length < SHORTEST_SEGMENT_SYMBOLS * per_symbol:
        raise DmfError(
            f"{len(samples):,} samples are too few for the features, "
            f"which need {segments * SHORTEST_SEGMENT_SYMBOLS * per_symbol:,}. Capture more."
        )
    rows = np.ascontiguousarray(samples[: segments * length], np.float32).reshape(segments, length)

    # The envelope and the spectrum lose nothing at the lowest rate that holds what the low-pass passes.
    highest = LOW_PASS_BANDWIDTHS * link.bandwidth_hz / link.working_rate_hz + _SKIRT
    stride = _power_of_two_within(max(1, 0.5 / highest))
    thinned = np.empty((segments, -(-length // stride)), np.float32)
    power, skewness, kurtosis, peak, lag_one, lag_symbol = _normalise(rows, per_symbol, stride, thinned).T
    envelope_mean, envelope_peak = _envelope(thinned, hilbert(thinned)).T

    time = (np.sqrt(power), power, skewness, kurtosis, envelope_mean)
    quality = (peak, peak, lag_one, lag_symbol, envelope_peak / (envelope_mean + _FLOOR))
    return np.array([*time, *_spectral_features(link, thinned, stride), *quality]).mean(axis=1)


def without_upsets(link: LinkConfig, samples: FloatArray) -> FloatArray:
    """The samples less any stretches at another level or DC, each of which would spoil every feature."""
    length = _LEVEL_SYMBOLS * link.samples_per_symbol
    rows = samples[: len(samples) // length * length].reshape(-1, length)
    if len(rows) < _FEWEST_STRETCHES:
        return samples
    means = rows.sum(axis=1) / length
    powers = np.vecdot(rows, rows) / length - means**2
    mean, power = (np.median(values[:_FEWEST_STRETCHES]) for values in (means, powers))
    is_usual = (powers > power / _USUAL_SPREAD) & (powers < power * _USUAL_SPREAD)
    is_usual &= (means - mean) ** 2 < _USUAL_DC * power
    return samples if is_usual.all() or is_usual.sum() < 2 else rows[is_usual].ravel()


def _power_of_two_within(limit: float) -> int:
    return 1 << math.floor(math.log2(limit))


def _spectral_features(link: LinkConfig, rows: FloatArray, stride: int) -> tuple[FloatArray, ...]:
    """From the mean power of every Hann window in each segment, up to the low-pass's cutoff.

    Flatness and entropy depend on how many windows are averaged, and entropy on their size, so both are
    corrected to what a full block would give.
    """
    full_length = BLOCK_SYMBOLS * link.samples_per_symbol / stride / SEGMENTS
    full_size = _power_of_two_within(full_length / _WINDOWS_PER_SEGMENT)
    size = min(full_size, _power_of_two_within(rows.shape[1]))
    windows = rows[:, : rows.shape[1] // size * size].reshape(len(rows), -1, size) * _hann(size)
    spacing = link.working_rate_hz / (size * stride * link.bandwidth_hz)
    bins = min(int(LOW_PASS_BANDWIDTHS / spacing), size // 2) + 1
    centroid, spread, roll_off, flatness, entropy, bandwidth = _shapes(
        np.fft.rfft(windows, norm="ortho"), bins
    ).T
    lost_bits = (1 / windows.shape[1] - 1 / (full_length // full_size)) / (2 * math.log(2))
    return (
        spacing * centroid,
        spacing * spread,
        spacing * roll_off,
        10 * math.log10(2) * (flatness + lost_bits),
        entropy + math.log2(full_size / size) + lost_bits,
        spacing * bandwidth,
    )


@lru_cache(maxsize=16)
def _hann(size: int) -> FloatArray:
    return np.sin(np.arange(size, dtype=np.float32) * np.float32(np.pi / size)) ** 2


@numba.njit(cache=True, fastmath=True, nogil=True)
def _shapes(spectra: ComplexArray, bins: int) -> FloatArray:
    """Centroid, spread, roll-off, flatness, entropy and bandwidth of each segment, in bins and in bits.

    `spectra` is (segments, windows, `bins` or more).
    """
    found, power = np.empty((len(spectra), 6)), np.empty(bins, np.float32)
    for segment in range(len(spectra)):
        power[:] = _FLOOR
        for spectrum in spectra[segment]:
            for k in range(bins):
                power[k] += spectrum[k].real * spectrum[k].real + spectrum[k].imag * spectrum[k].imag
        total, strong = 0.0, _largest(power) / 2
        for k in range(bins):
            total += power[k]
        centroid = second_moment = below = log_sum = entropy = 0.0
        roll_off, lowest, highest = 0, bins, 0
        for k in range(bins):
            share = power[k] / total
            bits = np.log2(np.float32(share))
            centroid, second_moment, below = (
                centroid + k * share,
                second_moment + k * k * share,
                below + share,
            )
            log_sum, entropy = log_sum + bits, entropy - share * bits
            roll_off += below < _ROLL_OFF_SHARE
            if power[k] >= strong:
                lowest, highest = min(lowest, k), k
        found[segment, 0] = centroid
        found[segment, 1] = math.sqrt(max(second_moment - centroid**2, 0))
        found[segment, 2] = roll_off
        found[segment, 3] = log_sum / bins + math.log2(bins)
        found[segment, 4] = entropy
        found[segment, 5] = highest - lowest
    return found


@numba.njit(cache=True, fastmath=True, nogil=True)
def _largest(magnitudes: FloatArray) -> float:
    """The largest of non-negative floats, which order as their bits do: an integer search vectorises."""
    bits = magnitudes.view(np.int32)
    top = np.zeros(1, np.int32)
    best = top[0]
    for n in range(len(bits)):
        best = max(best, bits[n])
    top[0] = best
    return top.view(np.float32)[0]


@numba.njit(cache=True, fastmath=True, nogil=True)
def _normalise(rows: FloatArray, per_symbol: int, stride: int, thinned: FloatArray) -> FloatArray:
    """Each row's power, skewness, excess kurtosis, peak power and two autocorrelations, once normalised.

    Every `stride`-th normalised sample goes to `thinned`.
    """
    length = rows.shape[1]
    found = np.zeros((len(rows), 6))
    unit = np.zeros(length + per_symbol, np.float32)
    next_sample, next_symbol = unit[1:], unit[per_symbol:]
    for segment in range(len(rows)):
        row, top = rows[segment], np.int32(0)
        total = energy = third = fourth = lag_one = lag_symbol = np.float32(0)
        for n in range(length):
            total += row[n]
        mean = total / np.float32(length)
        for n in range(length):
            energy += (row[n] - mean) * (row[n] - mean)
        gain = np.float32(math.sqrt(length / energy) if energy > 0 else 0)
        for n in range(length):
            unit[n] = (row[n] - mean) * gain
        for n in range(length):
            square = unit[n] * unit[n]
            top = max(top, np.float32(square).view(np.int32))
            third += square * unit[n]
            fourth += square * square
            lag_one += unit[n] * next_sample[n]
            lag_symbol += unit[n] * next_symbol[n]
        for n in range(thinned.shape[1]):
            thinned[segment, n] = unit[np.uint64(n * stride)]
        found[segment, 0] = 1 if energy > 0 else 0
        found[segment, 1] = third / length
        found[segment, 2] = fourth / length - 3
        found[segment, 3] = np.int32(top).view(np.float32)
        found[segment, 4] = lag_one / length
        found[segment, 5] = lag_symbol / length
    return found


@numba.njit(cache=True, fastmath=True, nogil=True)
def _envelope(rows: FloatArray, quadratures: FloatArray) -> FloatArray:
    """The mean and the peak of each row's envelope."""
    length = rows.shape[1]
    found, envelope = np.empty((len(rows), 2)), np.empty(length, np.float32)
    for segment in range(len(rows)):
        row, quadrature, total = rows[segment], quadratures[segment], np.float32(0)
        for n in range(length):
            envelope[n] = np.sqrt(row[n] * row[n] + quadrature[n] * quadrature[n])
            total += envelope[n]
        found[segment, 0] = total / length
        found[segment, 1] = _largest(envelope)
    return found
