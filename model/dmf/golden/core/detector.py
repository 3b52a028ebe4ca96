"""The front end: DC removal, and a preamble detector that only adds."""

from typing import NamedTuple

import numba
import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.formats import LANES, saturate
from dmf.link.config import LinkConfig

_TILE_WORDS = 2048  # correlated at once, to stay in the processor's cache
_NEWER, _OLDER, _BEST, _FLIPPED, _TIMER = range(5)


class Detection(NamedTuple):
    clock: int  # from which the controller can see it
    first_sample: int  # where the preamble's first window starts, within a few samples
    level: int
    match: int  # the correlation's size
    flipped: bool  # the preamble came with its Q negated


class Detector:
    def __init__(self, link: LinkConfig, size: d.Dimensions, preamble: IntArray) -> None:
        self._size = size
        self._mixer = d.mixer_taps(link)
        self._negative = (preamble < 0).astype(np.int8)
        self._dc = 0
        self._words = 0
        self._samples: IntArray = np.zeros(size.mixer_taps - LANES, np.int16)
        self._mixed = np.zeros((3, d.PREAMBLE_SYMBOLS * size.symbol_words + _TILE_WORDS), np.int32)
        self._state = np.zeros(5, np.int64)

    def push(self, codes: IntArray) -> tuple[IntArray, list[Detection]]:
        """Whole words of converter codes without their DC, and the preambles that end in them."""
        kept = len(self._samples)
        samples = np.concatenate([self._samples, codes])
        self._dc = _remove_dc(samples[kept:], self._dc)
        peaks = _detect(
            self._size, self._mixer, self._negative, samples, self._words, self._mixed, self._state
        )
        self._samples = samples[-kept:].copy()
        self._words += len(codes) // LANES
        reach = self._size.preamble_reach
        return samples[kept:], [
            Detection(word + d.DETECTOR_LATENCY, LANES * word - reach, level, match, flipped)
            for word, level, match, flipped in peaks
        ]


@numba.njit(cache=True, nogil=True)
def _remove_dc(samples: IntArray, total: int) -> int:
    for word in samples.reshape(-1, LANES):
        total += word[0] + word[1] + word[2] + word[3] - (total >> d.DC_SHIFT)
        for lane in range(LANES):
            word[lane] = saturate(word[lane] - (total >> d.DC_SHIFT + 2), d.CENTRED_W)
    return total


@numba.njit(cache=True, nogil=True)
def _magnitude(i: int, q: int) -> int:
    """The larger part plus three eighths of the smaller."""
    small = min(abs(i), abs(q))
    return max(abs(i), abs(q)) + (small >> 2) + (small >> 3)


@numba.njit(cache=True, nogil=True)
def _accumulate(total: IntArray, values: IntArray, weight: int) -> None:
    for n in range(len(total)):
        total[n] += np.int32(weight) * values[n]


@numba.njit(cache=True, nogil=True)
def _mix(size: d.Dimensions, mixer: IntArray, samples: IntArray, mixed: IntArray, first: int) -> None:
    """Fill the rows of `mixed` from `first` with I + Q, I - Q and the magnitude, once for each word."""
    count = (len(samples) - size.mixer_taps) // LANES + 1
    lanes = np.empty((LANES, len(samples) // LANES), np.int32)
    for word in range(lanes.shape[1]):
        for lane in range(LANES):
            lanes[lane, word] = samples[LANES * word + lane]
    sums = np.zeros((2, count), np.int32)
    for axis in range(2):
        for n in range(size.mixer_taps):
            if mixer[axis, n]:
                _accumulate(sums[axis], lanes[n % LANES, n // LANES :], mixer[axis, n])
    plus, minus, magnitudes = mixed[0, first:], mixed[1, first:], mixed[2, first:]
    for word in range(count):
        i, q = sums[0, word] >> size.mixer_shift, sums[1, word] >> size.mixer_shift
        plus[word], minus[word], magnitudes[word] = i + q, i - q, _magnitude(i, q)


@numba.njit(cache=True, nogil=True)
def _detect(
    size: d.Dimensions,
    mixer: IntArray,
    negative: IntArray,
    samples: IntArray,
    first_word: int,
    mixed: IntArray,
    state: IntArray,
) -> list[tuple[int, int, int, bool]]:
    """The word at which each peak has stood for its hold time, the level there, its match and its flip."""
    history = d.PREAMBLE_SYMBOLS * size.symbol_words
    words = (len(samples) - size.mixer_taps) // LANES + 1
    newer, older, best, timer = state[_NEWER], state[_OLDER], state[_BEST], state[_TIMER]
    flipped = state[_FLIPPED] != 0
    peaks = []
    for done in range(0, words, _TILE_WORDS):
        count = min(_TILE_WORDS, words - done)
        _mix(
            size, mixer, samples[LANES * done : LANES * (done + count - 1) + size.mixer_taps], mixed, history
        )
        # Sums of I + Q and of I - Q, over the symbols whose two signs agree and over those where they cross.
        sums = np.zeros((2, 2, count), np.int32)
        for k in range(d.PREAMBLE_SYMBOLS):
            at, crossed = (k + 1) * size.symbol_words, int(negative[k, 0] != negative[k, 1])
            for row in range(2):
                _accumulate(sums[crossed, row], mixed[row, at:], -1 if negative[k, 0] else 1)
        plus, minus, crossed_plus, crossed_minus = sums[0, 0], sums[0, 1], sums[1, 0], sums[1, 1]
        leaving, middle, entering = mixed[2], mixed[2, history // 2 :], mixed[2, history:]
        for n in range(count):
            newer += entering[n] - middle[n]
            older += middle[n] - leaving[n]
            upright = _magnitude(plus[n] + crossed_minus[n], crossed_plus[n] - minus[n])
            mirrored = _magnitude(minus[n] + crossed_plus[n], plus[n] - crossed_minus[n])
            level, match = max(newer, older), max(upright, mirrored)
            # The edge of a signal can match anything, and so can the odd code in a silence.
            steady = (
                min(newer, older) << d.STEADY_SHIFT > level and level > size.gain_numerator >> d.GAIN_W + 1
            )
            if steady and 2 * size.symbol_words * match > d.LEAST_MATCH * level and match > best:
                best, flipped, timer = match, mirrored > upright, size.peak_hold_words
            elif timer:
                timer -= 1
                if not timer:
                    if steady:
                        peaks.append((first_word + done + n, level, best, flipped))
                    best = 0
        mixed[:, :history] = mixed[:, count : count + history].copy()
    state[_NEWER], state[_OLDER], state[_BEST], state[_TIMER] = newer, older, best, timer
    state[_FLIPPED] = flipped
    return peaks
