"""The squelch: which of the slicer's symbols go out. The others leave as zeros, so no period is skipped.

Lock is judged on 256 symbols, and so outlasts a signal that stops. The squelch closes sooner, once the mean
strength is too low. It also holds each symbol back for a while. So where a clean silence begins, it can close
on the very first symbol.
"""

from typing import Any

import numba
import numpy as np

from dmf.golden.core import dimensions as d
from dmf.golden.core.state import SLICED, SYMBOL

_MEAN, _QUIET, _MUTED, _FRAMED = range(4)


class Squelch:
    def __init__(self, qam_code: int) -> None:
        self._qam_code = qam_code
        self._held = np.zeros(d.LOOK_AHEAD_SYMBOLS, SLICED)
        self._state = np.zeros(4, np.int64)

    def push(self, sliced: Any) -> Any:
        """Take an array of `SLICED`, and give as many `SYMBOL`s, `LOOK_AHEAD_SYMBOLS` behind them."""
        sliced = np.concatenate([self._held, sliced], dtype=SLICED)
        out = np.zeros(len(sliced) - len(self._held), SYMBOL)
        _pass_on(self._state, self._qam_code, sliced, out)
        self._held = sliced[len(out) :].copy()
        return out


@numba.njit(cache=True, nogil=True)
def weakest_symbol(qam_code: int) -> int:
    """The least |I| + |Q| at the FIR that counts as a signal, in the mean."""
    return d.WEAKEST_64_QAM_SYMBOL if qam_code == 2 else d.WEAKEST_SYMBOL


@numba.njit(cache=True, nogil=True)
def _pass_on(state: Any, qam_code: int, sliced: Any, out: Any) -> None:
    weakest, hollow = weakest_symbol(qam_code), d.HOLLOW_64_QAM_SYMBOL << 2 - qam_code
    mean, quiet, muted, framed = state[_MEAN], state[_QUIET], state[_MUTED] != 0, state[_FRAMED] != 0
    for n in range(len(out)):
        oldest, newest, symbol = sliced[n], sliced[n + d.LOOK_AHEAD_SYMBOLS], out[n]
        quiet = min(quiet + 1, d.QUIET_SYMBOLS) if newest.strength < weakest else 0
        silence_ahead = quiet == d.QUIET_SYMBOLS
        is_hollow = abs(np.int64(oldest.i)) + abs(np.int64(oldest.q)) < hollow
        muted = (silence_ahead and is_hollow) or (muted and (silence_ahead or oldest.strength < weakest))
        mean += oldest.strength - (mean >> d.SQUELCH_SHIFT)
        has_signal = mean >> d.SQUELCH_SHIFT >= weakest and not muted

        framed |= oldest.in_frame
        symbol.framed, symbol.position = framed, framed * oldest.position
        if oldest.in_lock and (oldest.guided or has_signal):
            symbol.i, symbol.q = newest.output_i, newest.output_q
            symbol.label, symbol.locked = newest.output_label, True
    state[_MEAN], state[_QUIET], state[_MUTED], state[_FRAMED] = mean, quiet, muted, framed
