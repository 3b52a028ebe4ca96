"""The integer I/Q FIR: exact sums of products, then one rounding and saturation to `FIR_OUTPUT`."""

import numba
import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.formats import FIR_OUTPUT, SAMPLE, TAP, round_shift, saturate

FIR_SHIFT = SAMPLE.fraction + TAP.fraction - FIR_OUTPUT.fraction
_OUTPUT_W = FIR_OUTPUT.width


@numba.njit(cache=True, nogil=True)
def filter_symbol(samples: IntArray, start: int, taps_i: IntArray, taps_q: IntArray) -> tuple[int, int]:
    """The symbol whose window begins at `samples[start]`, and must lie inside `samples`.

    It is fastest with int16 or int32 samples and int32 taps.
    """
    window = samples[start : start + len(taps_i)]
    sum_i = sum_q = 0
    for n in range(len(window)):
        sum_i += window[n] * taps_i[n]
        sum_q += window[n] * taps_q[n]
    return (
        saturate(round_shift(sum_i, FIR_SHIFT), _OUTPUT_W),
        saturate(round_shift(sum_q, FIR_SHIFT), _OUTPUT_W),
    )


@numba.njit(cache=True, nogil=True)
def filter_symbols(samples: IntArray, starts: IntArray, taps: IntArray) -> IntArray:
    """I and Q, shape (symbols, 2), of the windows that begin at `starts`. `taps` has shape (2, taps)."""
    symbols = np.empty((len(starts), 2), np.int32)
    for k in range(len(starts)):
        symbols[k, 0], symbols[k, 1] = filter_symbol(samples, starts[k], taps[0], taps[1])
    return symbols
