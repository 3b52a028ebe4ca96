"""The integer feature engine: the paper's 16 features (equations 9 to 15) from a stream of raw samples.

An adder-only low-pass leaves one value for each word. A block's first words give its mean and range,
which set the offset and the power-of-two gain for the rest, so the features depend on neither DC nor
level. The rest is four segments, whose features are averaged.
"""

import math

import numba
import numpy as np

from dmf.dsp.arrays import IntArray, RealArray
from dmf.golden.formats import FEATURE, FEATURE_COUNT, LANES, SEGMENTS, Format, digitise, round_shift
from dmf.golden.geometry import HEAD_WORDS, Geometry
from dmf.golden.spectrum import BINS, LOG_FRACTION, bit_length, power_spectrum, spectral_sums
from dmf.link.config import LinkConfig

NAMES = (
    *("rms", "variance", "skewness", "kurtosis", "mean_envelope"),
    *("centroid", "spread", "roll_off", "log2_flatness", "entropy", "bandwidth"),
    *("papr", "peak_power", "symbol_correlation", "word_correlation", "envelope_crest"),
)

LOW_PASS = np.convolve(np.convolve([1] * LANES, [1] * LANES), [1] * LANES)  # three boxcars, one word each
PROBE_START = 4
PROBE_WORDS = 256
STREAM_W = 14
RANGE_W = 13  # the gain gives the probe's peak-to-peak range this many bits
SQUARE_SHIFT = 10  # dropped from a square before it enters the third and fourth moments
MEAN_SHIFT = 12  # dropped from a segment's mean, so that its square takes one multiplier
HILBERT_REACH = 11
HILBERT_FRACTION = 12
_ODD = np.arange(1, HILBERT_REACH + 1, 2)
HILBERT = Format(13, HILBERT_FRACTION).quantise(
    2 / (np.pi * _ODD) * np.kaiser(2 * HILBERT_REACH + 1, 3)[HILBERT_REACH + _ODD]
)

_STREAM_PEAK = (1 << STREAM_W - 1) - 1
_ONE = 1 << FEATURE.fraction


def features_of(link: LinkConfig, capture: RealArray) -> IntArray:
    """`block_features` of a capture of any type and level. One shorter than a block is repeated."""
    size = Geometry(link).block_words * LANES
    return block_features(link, np.resize(digitise(capture[:size]), size))


def block_features(link: LinkConfig, samples: IntArray) -> IntArray:
    """The `FEATURE` codes, in the order of `NAMES`, of the block at the start of 16-bit `samples`.

    Frequencies are fractions of an eighth of the sample rate. The entropy is in bits.
    """
    geometry = Geometry(link)
    size, length = geometry.block_words * LANES, geometry.segment_words
    if len(samples) < size:
        raise ValueError(f"a block is {size} samples, not {len(samples)}")
    stream = _conditioned(np.ascontiguousarray(samples[:size], np.int16))
    total = np.zeros(FEATURE_COUNT, np.int64)
    for segment in range(SEGMENTS):
        first = HEAD_WORDS + segment * length - HILBERT_REACH
        *time, papr, symbol, word, crest = _time_features(
            length, *_time_sums(stream, first, length, geometry.symbol_words)
        )
        spectral = _spectral_features(*spectral_sums(power_spectrum(stream[first:])))
        total += FEATURE.saturate(np.array([_ONE, _ONE, *time, *spectral, papr, papr, symbol, word, crest]))
    return total // SEGMENTS


@numba.njit(cache=True, nogil=True)
def _conditioned(samples: IntArray) -> IntArray:
    """One `STREAM_W`-bit value for each word. The hardware's match these once its probe has settled."""
    stream = np.zeros(len(samples) // LANES, np.int32)
    for word in range(PROBE_START, len(stream)):
        window, total = samples[(word + 1) * LANES - len(LOW_PASS) :], 0
        for n in range(len(LOW_PASS)):
            total += LOW_PASS[n] * window[n]
        stream[word] = total
    probe = stream[PROBE_START : PROBE_START + PROBE_WORDS]
    mean, range_bits = probe.sum() // PROBE_WORDS, bit_length(probe.max() - probe.min())
    for word in range(len(stream)):
        scaled = round_shift((stream[word] - mean) << RANGE_W, range_bits)
        stream[word] = min(max(scaled, -_STREAM_PEAK), _STREAM_PEAK)
    return stream


@numba.njit(cache=True, nogil=True)
def _time_sums(stream: IntArray, first: int, length: int, symbol_words: int) -> tuple[int, ...]:
    """The arguments of `_time_features`. The envelope is max(a, 7a/8 + b/2), within 3% of hypot(a, b)."""
    around, symbol_ago = stream[first - HILBERT_REACH :], stream[first - symbol_words :]
    values = squares = cubes = fourths = envelopes = symbol_lags = word_lags = peak_square = peak_envelope = 0
    for n in range(length):
        at = numba.uint64(n)  # unsigned indices skip the check for wrapping, which lets this vectorise
        value, turned = around[at + numba.uint64(HILBERT_REACH)], 0
        for k in range(len(HILBERT)):
            before = around[at + numba.uint64(HILBERT_REACH - 2 * k - 1)]
            turned += HILBERT[k] * (before - around[at + numba.uint64(HILBERT_REACH + 2 * k + 1)])
        quadrature = abs(round_shift(turned, HILBERT_FRACTION))
        larger, smaller = max(abs(value), quadrature), min(abs(value), quadrature)
        envelope = max(larger, larger - (larger >> 3) + (smaller >> 1))
        square = value * value
        coarse = round_shift(square, SQUARE_SHIFT)
        values += value
        squares += square
        cubes += coarse * value
        fourths += coarse * coarse
        envelopes += envelope
        symbol_lags += value * symbol_ago[n]
        word_lags += value * around[at + numba.uint64(HILBERT_REACH - 1)]
        peak_square, peak_envelope = max(peak_square, square), max(peak_envelope, envelope)
    return values, squares, cubes, fourths, envelopes, symbol_lags, word_lags, peak_square, peak_envelope


def _ratio(top: int, bottom: int) -> int:
    """With `FEATURE`'s fraction bits, rounded towards zero. Silence divides by one."""
    size = abs(top) * _ONE // max(bottom, 1)
    return -size if top < 0 else size


def _time_features(
    length: int,
    values: int,
    squares: int,
    cubes: int,
    fourths: int,
    envelopes: int,
    symbol_lags: int,
    word_lags: int,
    peak_square: int,
    peak_envelope: int,
) -> list[int]:
    """Skewness, excess kurtosis, mean envelope, PAPR, the two correlations and the envelope's crest.

    Noise leaves a few percent of DC in the probe's estimate. The features that would feel it take it out.
    """
    mean, mean_square, envelope = (_ratio(total, length) for total in (values, squares, envelopes))
    dc_power = (abs(mean) >> MEAN_SHIFT) ** 2 << 2 * MEAN_SHIFT - FEATURE.fraction
    variance = mean_square - dc_power
    rms = math.isqrt(variance) << FEATURE.fraction // 2
    return [
        _ratio((_ratio(cubes, squares) << SQUARE_SHIFT) - 3 * mean, rms),
        _ratio(_ratio(fourths, squares) << 2 * SQUARE_SHIFT, mean_square) - 3 * _ONE,
        _ratio(envelope, rms),
        _ratio(peak_square * _ONE, variance),
        _ratio(_ratio(symbol_lags, length) - dc_power, variance),
        _ratio(_ratio(word_lags, length) - dc_power, variance),
        _ratio(peak_envelope * _ONE, envelope),
    ]


def _spectral_features(
    shares: int,
    first_moment: int,
    second_moment: int,
    weighted_logs: int,
    logs: int,
    log_total: int,
    roll_off: int,
    bandwidth: int,
) -> list[int]:
    half = FEATURE.fraction // 2
    distance = _ratio(first_moment, shares)
    spread = math.isqrt(max(_ratio(second_moment, shares) - (distance >> half) ** 2, 0)) << half
    log_total <<= FEATURE.fraction - LOG_FRACTION
    mean_log = (logs << FEATURE.fraction - LOG_FRACTION) // BINS
    return [
        distance // BINS + _ONE // 2,
        spread // BINS,
        roll_off * _ONE // BINS,
        mean_log - log_total + (BINS.bit_length() - 1) * _ONE,
        log_total - (_ratio(weighted_logs, shares) >> LOG_FRACTION),
        bandwidth * _ONE // BINS,
    ]
