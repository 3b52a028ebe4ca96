"""The front end: DC removal, and a preamble detector that only adds."""

from typing import NamedTuple

import numba
import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.formats import LANES, saturate
from dmf.link.config import LinkConfig

_TILE_WORDS = 2048  # correlated at once, to stay in the processor's cache
_NEWER, _OLDER, _BEST, _TIMER = range(4)


class Detection(NamedTuple):
    clock: int  # from which the controller can see it
    first_sample: int  # where the preamble's first window starts, within a few samples
    level: int


class Detector:
    def __init__(self, link: LinkConfig, size: d.Dimensions, preamble: IntArray) -> None:
        self._size = size
        self._mixer = d.mixer_taps(link)
        self._negative = (preamble < 0).astype(np.int8)
        self._dc = 0
        self._words = 0
        self._samples: IntArray = np.zeros(size.mixer_taps - LANES, np.int16)
        self._mixed = np.zeros((3, d.PREAMBLE_SYMBOLS * size.symbol_words + _TILE_WORDS), np.int32)
        self._state = np.zeros(4, np.int64)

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
        return samples[kept:], [
            Detection(word + d.DETECTOR_LATENCY, LANES * word - self._size.preamble_reach, level)
            for word, level in peaks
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
) -> list[tuple[int, int]]:
    """The word at which each peak has stood for its hold time, and the level there."""
    history = d.PREAMBLE_SYMBOLS * size.symbol_words
    words = (len(samples) - size.mixer_taps) // LANES + 1
    newer, older, best, timer = state[_NEWER], state[_OLDER], state[_BEST], state[_TIMER]
    peaks = []
    for done in range(0, words, _TILE_WORDS):
        count = min(_TILE_WORDS, words - done)
        _mix(
            size, mixer, samples[LANES * done : LANES * (done + count - 1) + size.mixer_taps], mixed, history
        )
        real, imaginary = np.zeros(count, np.int32), np.zeros(count, np.int32)
        for k in range(d.PREAMBLE_SYMBOLS):
            at, crossed = (k + 1) * size.symbol_words, int(negative[k, 0] != negative[k, 1])
            _accumulate(real, mixed[crossed, at:], -1 if negative[k, 0] else 1)
            _accumulate(imaginary, mixed[1 - crossed, at:], 1 if negative[k, 1] else -1)
        leaving, middle, entering = mixed[2], mixed[2, history // 2 :], mixed[2, history:]
        for n in range(count):
            newer += entering[n] - middle[n]
            older += middle[n] - leaving[n]
            level, match = max(newer, older), _magnitude(real[n], imaginary[n])
            # The edge of a signal can match anything, and so can the odd code in a silence.
            steady = 2 * min(newer, older) > level and level > size.gain_numerator >> d.GAIN_W + 1
            if steady and 2 * size.symbol_words * match > 3 * level and match > best:
                best, timer = match, size.peak_hold_words
            elif timer:
                timer -= 1
                if not timer:
                    best = 0
                    if steady:
                        peaks.append((first_word + done + n, level))
        mixed[:, :history] = mixed[:, count : count + history].copy()
    state[_NEWER], state[_OLDER], state[_BEST], state[_TIMER] = newer, older, best, timer
    return peaks
