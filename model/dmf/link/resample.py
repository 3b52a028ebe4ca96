"""Band-limited interpolation at any ratio, for clock offsets and for captures at other rates."""

import math

import numba
import numpy as np

from dmf.link.arrays import FloatArray, RealArray

_PHASES = 128
_REJECTION_DB = 70
_NARROWEST_TRANSITION = 0.04  # of the slower rate; a band that reaches Nyquist loses its very edge


class Resampler:
    """Output n is the input at position n * `step`, however the input is cut into chunks.

    `band` is the highest frequency to keep, in cycles per input sample. The input's first and last
    samples are taken to continue outwards, so a DC offset makes no step at either end.
    """

    def __init__(self, step: float, band: float) -> None:
        slower = min(1, 1 / step)
        transition = max(slower - 2 * band, _NARROWEST_TRANSITION * slower)
        self._reach = 4 * math.ceil((_REJECTION_DB - 8) / (2.285 * 2 * math.pi * transition) / 8)
        offsets = np.arange(1 - self._reach, self._reach + 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
        window = np.i0(0.1102 * (_REJECTION_DB - 8.7) * np.sqrt(1 - (offsets / self._reach) ** 2))
        table = np.sinc(slower * offsets) * window
        self._table = (table / table.sum(axis=1, keepdims=True)).astype(np.float32)
        self._step = step
        self._held: FloatArray = np.empty(0, np.float32)
        self._dropped = 0
        self._made = 0

    def push(self, samples: RealArray) -> FloatArray:
        if not len(self._held):
            self._held = np.repeat(samples[:1], self._reach - 1)
        held = np.concatenate([self._held, samples], dtype=np.float32)
        last_position = self._dropped + len(held) - 2 * self._reach
        out = np.empty(max(0, math.floor(last_position / self._step) + 1 - self._made), np.float32)
        _interpolate(held, self._dropped, self._made, self._step, self._table, out)
        self._made += len(out)
        spent = max(0, min(int(self._made * self._step) - self._dropped, len(held) - 1))
        self._held, self._dropped = held[spent:], self._dropped + spent
        return out

    def finish(self) -> FloatArray:
        return self.push(np.repeat(self._held[-1:], self._reach))


def resample(samples: RealArray, step: float, band: float) -> FloatArray:
    resampler = Resampler(step, band)
    return np.concatenate([resampler.push(samples), resampler.finish()])


@numba.njit(cache=True, fastmath={"reassoc", "contract"}, nogil=True)
def _interpolate(
    held: FloatArray, dropped: int, made: int, step: float, table: FloatArray, out: FloatArray
) -> None:
    width = table.shape[1]
    for n in range(len(out)):
        position = (made + n) * step
        whole = int(position)
        phase = (position - whole) * _PHASES
        row = int(phase)
        window, before, after = held[whole - dropped :], table[row], table[row + 1]
        blend, total = np.float32(phase - row), np.float32(0)
        for k in range(width):
            total += window[k] * (before[k] + blend * (after[k] - before[k]))
        out[n] = total
