"""The paper's 16 blind features (equations 9 to 15)."""

import math

import numba
import numpy as np

from dmf.link.arrays import FloatArray, RealArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

FEATURE_GROUPS = {
    "time": ("rms", "variance", "skewness", "kurtosis", "envelope_mean"),
    "spectrum": ("centroid", "spread", "roll_off", "flatness_db", "entropy", "bandwidth"),
    "quality": ("papr", "peak_power", "lag_one", "lag_symbol", "crest"),
}
FEATURE_NAMES = tuple(name for group in FEATURE_GROUPS.values() for name in group)
BLOCK_SYMBOLS = 10_000
SEGMENTS = 4
SHORTEST_SEGMENT_SYMBOLS = 8

_KEPT_BAND = 1.2  # of the link's bandwidth: what the low-pass passes
_SKIRT = 0.02  # of the sample rate: how far past that the low-pass takes to stop
_ROLL_OFF_SHARE = 0.85
_WINDOWS_PER_SEGMENT = 14  # or more; this gives the paper's 4096 points on the paper's link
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
    highest = _KEPT_BAND * link.bandwidth_hz / link.working_rate_hz + _SKIRT
    stride = _power_of_two_within(max(1, 0.5 / highest))
    thinned = np.empty((segments, -(-length // stride)), np.float32)
    power, skewness, kurtosis, peak, lag_one, lag_symbol = _normalise(rows, per_symbol, stride, thinned).T
    envelope_mean, envelope_peak = _envelope(thinned, _hilbert(thinned)).T

    time = (np.sqrt(power), power, skewness, kurtosis, envelope_mean)
    quality = (peak, peak, lag_one, lag_symbol, envelope_peak / (envelope_mean + _FLOOR))
    return np.mean([*time, *_spectral_features(link, thinned, stride), *quality], axis=1)


def _power_of_two_within(limit: float) -> int:
    return 1 << math.floor(math.log2(limit))


def _hilbert(rows: FloatArray) -> FloatArray:
    size = 1 << (rows.shape[1] - 1).bit_length()
    # NumPy's transform is twice as quick when it is given a `norm` and has no padding to do.
    padded = np.zeros((len(rows), size), np.float32)
    padded[:, : rows.shape[1]] = rows
    spectrum = np.fft.rfft(padded, norm="ortho")
    spectrum *= -1j
    return np.fft.irfft(spectrum, norm="ortho")


def _spectral_features(link: LinkConfig, rows: FloatArray, stride: int) -> tuple[FloatArray, ...]:
    """From the mean power of every Hann window in each segment, up to the low-pass's cutoff.

    Flatness and entropy depend on how many windows are averaged, and entropy on their size, so both are
    corrected to what a full block would give.
    """
    full_length = BLOCK_SYMBOLS * link.samples_per_symbol / stride / SEGMENTS
    full_size = _power_of_two_within(full_length / _WINDOWS_PER_SEGMENT)
    size = min(full_size, _power_of_two_within(rows.shape[1]))
    hann = np.sin(np.arange(size, dtype=np.float32) * np.float32(np.pi / size)) ** 2
    windows = rows[:, : rows.shape[1] // size * size].reshape(len(rows), -1, size) * hann
    frequency = np.fft.rfftfreq(size, stride * link.bandwidth_hz / link.working_rate_hz)
    frequency = frequency[frequency <= _KEPT_BAND]
    parts = np.fft.rfft(windows, norm="ortho")[..., : len(frequency)].view(np.float32)
    squares = np.einsum("swk,swk->sk", parts, parts).astype(float)
    share = squares[:, 0::2] + squares[:, 1::2] + _FLOOR
    share /= share.sum(axis=1, keepdims=True)

    centroid = share @ frequency
    spread = np.sqrt(np.maximum(share @ frequency**2 - centroid**2, 0))
    roll_off = frequency[(share.cumsum(axis=1) >= _ROLL_OFF_SHARE).argmax(axis=1)]
    bits = np.log2(share)
    lost_bits = (1 / windows.shape[1] - 1 / (full_length // full_size)) / (2 * math.log(2))
    flatness_db = 10 * math.log10(2) * (bits.mean(axis=1) + math.log2(len(frequency)) + lost_bits)
    entropy = math.log2(full_size / size) - (share * bits).sum(axis=1) + lost_bits
    strong = share >= share.max(axis=1, keepdims=True) / 2
    bandwidth = frequency[::-1][strong[:, ::-1].argmax(axis=1)] - frequency[strong.argmax(axis=1)]
    return centroid, spread, roll_off, flatness_db, entropy, bandwidth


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
    unit, squares = np.zeros(length + per_symbol, np.float32), np.empty(length, np.float32)
    next_sample, next_symbol = unit[1:], unit[per_symbol:]
    for segment in range(len(rows)):
        row = rows[segment]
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
            squares[n] = square
            third += square * unit[n]
            fourth += square * square
            lag_one += unit[n] * next_sample[n]
            lag_symbol += unit[n] * next_symbol[n]
        for n in range(thinned.shape[1]):
            thinned[segment, n] = unit[n * stride]
        found[segment, 0] = 1 if energy > 0 else 0
        found[segment, 1] = third / length
        found[segment, 2] = fourth / length - 3
        found[segment, 3] = _largest(squares)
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
