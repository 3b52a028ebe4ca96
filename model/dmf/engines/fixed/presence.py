"""Where a capture holds a signal. It tells idle rows from lost ones, and changes no symbol."""

from array import array

import numpy as np

from dmf.dsp.arrays import FloatArray, IntArray
from dmf.dsp.fir import filter_pair
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps

_STRETCH_WINDOWS = 32  # of the CMF, end to end, over which the power in the band is measured
_TAIL_SYMBOLS = 16  # at the capture's end, which show whether the signal lasts until then
_LEAST_SHARE = 0.14  # of a frame's power, for there to be a signal: about where the core's squelch closes


class Presence:
    def __init__(self, link: LinkConfig) -> None:
        self._taps, self._step = matched_taps(link), link.samples_per_symbol
        self.stretch = _STRETCH_WINDOWS * link.tap_count  # samples
        self._powers, self._least_power = array("d"), 0.0
        self._rest: FloatArray = np.zeros(0, np.float32)
        self._tail: FloatArray = np.zeros(link.tap_count + _TAIL_SYMBOLS * self._step, np.float32)

    def add(self, centred: FloatArray) -> None:
        samples = np.concatenate([self._rest, centred])
        whole = len(samples) - len(samples) % self.stretch
        pair = self._taps.astype(np.complex64).view(np.float32).reshape(-1, 2)
        outputs = (samples[:whole].reshape(-1, len(pair)) @ pair).astype(float)
        self._powers.extend((outputs.reshape(-1, 2 * _STRETCH_WINDOWS) ** 2).sum(axis=1) / _STRETCH_WINDOWS)
        self._rest = samples[whole:].copy()
        self._tail = np.concatenate([self._tail, centred[-len(self._tail) :]])[-len(self._tail) :]

    def calibrate(self, frame_sample: int) -> None:
        """Take the power of the frame that starts there. It may begin late in a stretch, so two count."""
        first = max(frame_sample, 0) // self.stretch
        self._least_power = _LEAST_SHARE * max(self._powers[first : first + 2], default=0)

    def heard(self, start: int, stop: int) -> IntArray:
        """The first sample of each stretch that lies between these, and holds a signal."""
        first = max(-(-start // self.stretch), 0)
        powers = np.array(self._powers[first : max(stop, 0) // self.stretch])
        return self.stretch * (first + np.flatnonzero(powers > self._least_power))

    def unbroken_before(self, sample: int) -> int:
        """For how many samples there has been a signal, up to that one."""
        quiet = np.flatnonzero(np.array(self._powers[: max(sample, 0) // self.stretch]) <= self._least_power)
        return max(sample - int(quiet.max(initial=-1) + 1) * self.stretch, 0)

    def lasts_to_the_end(self) -> bool:
        outputs = filter_pair(self._tail, self._taps, self._step).astype(complex)
        return bool(np.mean(np.abs(outputs) ** 2) > self._least_power)
