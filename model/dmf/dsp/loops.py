"""A second-order tracking loop whose bandwidth follows what it tracks, and a detector for closed eyes."""

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray

# `age` is how many updates' worth of evidence the loop holds: the more, the slower it moves.
# `bias` is the running mean of its error.
LOOP = np.dtype([("age", float), ("bias", float)])
YOUNGEST_AGE = 3.0  # a younger loop would follow its detector's noise
_BIAS_SMOOTHING = 1 / 4
_BIAS_VARIANCE = _BIAS_SMOOTHING / (2 - _BIAS_SMOOTHING)  # over that of one error
_LAGGING_SIGMAS = 3.0  # a bias this large is seldom noise, so the loop is too slow
_QUICKENING = 0.7  # what that does to its age
_WILDEST_POWER = 4.0  # a symbol above this is a glitch, which would swamp a fourth power


@numba.njit(inline="always")
def loop_step(loop: np.record, error: float, variance: float, oldest: float) -> tuple[float, float]:
    """The corrections to a value and to its slope: those of a straight-line fit to `age` updates."""
    loop.bias += _BIAS_SMOOTHING * (error - loop.bias)
    if loop.bias**2 > _LAGGING_SIGMAS**2 * _BIAS_VARIANCE * variance:
        loop.age = max(loop.age * _QUICKENING, YOUNGEST_AGE)
    else:
        loop.age = min(loop.age + 1, oldest)
    share = error / ((loop.age + 1) * (loop.age + 2))
    return (4 * loop.age + 2) * share, 6 * share


@numba.njit(cache=True, fastmath=True)
def fourth_powers(symbols: ComplexArray, moment: complex) -> ComplexArray:
    """Viterbi and Viterbi's phase detector, for symbols whose mean fourth power should be `moment`.

    On average each value's real part is 1/4, and its imaginary part is the phase error in radians.
    """
    weight, values = np.complex64(1 / (4 * moment)), np.empty_like(symbols)
    for k, symbol in enumerate(symbols):
        square = symbol * symbol
        is_tame = symbol.real**2 + symbol.imag**2 < _WILDEST_POWER
        values[k] = square * square * weight if is_tame else 0
    return values
