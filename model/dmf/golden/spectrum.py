"""The feature engine's integer FFT, and the sums over its power spectrum."""

import numba
import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.formats import Format, round_shift, saturate

FFT_STAGES = 10
FFT_POINTS = 1 << FFT_STAGES
BINS = FFT_POINTS // 2
COEFFICIENT_FRACTION = 16  # of the window and the twiddles
BIN_SHIFT = 3  # dropped from a bin before it is squared
BIN_W = 18
SHARE_W = 24  # the powers are scaled so that their sum fits this
LOG_FRACTION = 11
LOG_INDEX_W = 8
ROLL_OFF_PER_1024 = 870  # 85% of the energy

_COEFFICIENT = Format(18, COEFFICIENT_FRACTION)
_TURNS = 2 * np.pi * np.arange(FFT_POINTS) / FFT_POINTS
WINDOW = _COEFFICIENT.quantise(0.5 - 0.5 * np.cos(_TURNS))
TWIDDLE_REAL = _COEFFICIENT.quantise(np.cos(_TURNS[:BINS]))
TWIDDLE_IMAG = _COEFFICIENT.quantise(-np.sin(_TURNS[:BINS]))
LOG_TABLE = Format(LOG_FRACTION, LOG_FRACTION, signed=False).quantise(
    np.log2(1 + (np.arange(1 << LOG_INDEX_W) + 0.5) / (1 << LOG_INDEX_W))
)
_REVERSED = np.array([int(f"{n:0{FFT_STAGES}b}"[::-1], 2) for n in range(FFT_POINTS)])


@numba.njit(cache=True)
def bit_length(value: int) -> int:
    length = 0
    for step in (32, 16, 8, 4, 2, 1):
        if value >> step:
            value >>= step
            length += step
    return length + value


@numba.njit(cache=True)
def log2(value: int) -> int:
    """Of a positive integer, with `LOG_FRACTION` fraction bits: its leading one, and a table for the rest."""
    exponent = bit_length(value) - 1
    return (exponent << LOG_FRACTION) + LOG_TABLE[(value << LOG_INDEX_W >> exponent) - (1 << LOG_INDEX_W)]


@numba.njit(cache=True)
def power_spectrum(stream: IntArray) -> IntArray:
    """The summed power, in `BINS` bins, of the two Hann windows at the start of a 14-bit `stream`.

    One window is the real part of a radix-2 transform and the other the imaginary part. Their powers
    add up to those of bins k and -k, so nothing has to separate them. No stage scales, and none overflows.
    """
    real, imag = np.empty(FFT_POINTS, np.int64), np.empty(FFT_POINTS, np.int64)
    for n in range(FFT_POINTS):
        real[_REVERSED[n]] = round_shift(stream[n] * WINDOW[n], COEFFICIENT_FRACTION)
        imag[_REVERSED[n]] = round_shift(stream[FFT_POINTS + n] * WINDOW[n], COEFFICIENT_FRACTION)
    for stage in range(FFT_STAGES):
        half = 1 << stage
        for group in range(0, FFT_POINTS, 2 * half):
            for k in range(half):
                a, b, turn = group + k, group + k + half, k * (BINS >> stage)
                cos, sin = TWIDDLE_REAL[turn], TWIDDLE_IMAG[turn]
                turned_real = round_shift(real[b] * cos - imag[b] * sin, COEFFICIENT_FRACTION)
                turned_imag = round_shift(real[b] * sin + imag[b] * cos, COEFFICIENT_FRACTION)
                real[a], real[b] = real[a] + turned_real, real[a] - turned_real
                imag[a], imag[b] = imag[a] + turned_imag, imag[a] - turned_imag
    power = np.ones(BINS, np.int64)  # never zero, so that each has a logarithm
    for k in range(BINS):
        for part in (real[k], imag[k], real[-k], imag[-k]):
            power[k] += saturate(round_shift(part, BIN_SHIFT), BIN_W) ** 2
    return power


@numba.njit(cache=True)
def spectral_sums(power: IntArray) -> tuple[int, int, int, int, int, int, int, int]:
    """What the six spectral features are made from.

    A bin's share is its power, scaled. Returns the sum of the shares; their sums weighted by the bin's
    distance from the middle one, by its square and by the log of the power; the sum of the logs; the log
    of the total; the roll-off bin; and the bins from the first to the last within 3 dB of the peak.
    """
    total, peak = power.sum(), power.max()
    shift = max(bit_length(total) - SHARE_W, 0)
    shares = first_moment = second_moment = weighted_logs = logs = roll_off = 0
    lowest, highest = BINS, 0
    for k in range(BINS):
        share, distance, log = power[k] >> shift, k - BINS // 2, log2(power[k])
        shares += share
        first_moment += share * distance
        second_moment += share * distance * distance
        weighted_logs += share * log
        logs += log
        roll_off += shares < (total >> shift) * ROLL_OFF_PER_1024 >> 10
        if 2 * power[k] >= peak:
            lowest, highest = min(lowest, k), k
    return (
        shares,
        first_moment,
        second_moment,
        weighted_logs,
        logs,
        log2(total),
        roll_off,
        highest - lowest + 1,
    )
