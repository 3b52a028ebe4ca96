"""LMS and RLS with decision feedback, a symbol at a time."""

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.slicer import Slicer, label_of

_GLITCH_POWER = 6.0  # of the inputs, over their usual 1: such a symbol would wreck the weights
_GLITCH_ERROR = 30.0  # in closed eyes: the same for its squared error
_STRONGEST_IMAGE = 0.9  # at 1, I and Q could not be told apart
_WOUND_UP = 1e3  # of the inverse's diagonal, past which RLS stops forgetting, since its input has no variety
_SYMMETRY_SYMBOLS = 256  # between repairs of the inverse, whose rounding errors forgetting makes grow


@numba.njit(cache=True, nogil=True, fastmath=True)
def adapt(
    inputs: ComplexArray,
    told: ComplexArray,
    idle: int,
    slicer: Slicer,
    closed_eye_error: float,
    weights: ComplexArray,
    past: ComplexArray,
    inverse: FloatArray,
    forgetting: float,
    steps: FloatArray,
) -> ComplexArray:
    """The slicer's input for each row of `inputs`, (symbols, forward). The first decisions are `told`.

    The transmitter is taken to send `symbol + image * conj(symbol)`. `weights` holds the forward weights,
    one for each of `past`, newest first, and then that image. It is RLS if `forgetting` is not 0, with the
    real and imaginary parts of the inverse correlation in `inverse`, and otherwise LMS with those normalised
    `steps`. The first `idle` symbols change no weight.
    """
    size, forward = len(weights), inputs.shape[1]
    soft, row, gain = np.empty(len(inputs), np.complex64), np.empty((2, size)), np.empty((2, size))
    for k in range(len(inputs)):
        output, power, image = 0j, 0.0, weights[-1]
        for n in range(size - 1):
            value = complex(inputs[k, n]) if n < forward else -past[n - forward]
            row[0, n], row[1, n] = value.real, value.imag
            output += value * weights[n]
            power += value.real**2 + value.imag**2
        image *= _STRONGEST_IMAGE / max(abs(image), _STRONGEST_IMAGE)
        soft[k] = (output - image * output.conjugate()) / (1 - image.real**2 - image.imag**2)
        if k < len(told):
            decided = told[k]
        else:
            decided = slicer.points[label_of(slicer.points, slicer.cells, slicer.cells_per_unit, soft[k])]
        row[0, -1], row[1, -1] = -decided.real, decided.imag
        error = decided + weights[-1] * decided.conjugate() - output
        for n in range(len(past) - 1, -1, -1):
            past[n] = past[n - 1] if n else decided + image * decided.conjugate()
        is_wild = k >= len(told) and error.real**2 + error.imag**2 > _GLITCH_ERROR * closed_eye_error
        if k < idle or is_wild or power > _GLITCH_POWER * size:
            continue
        if forgetting:
            _rls_gain(row, inverse, forgetting, gain)
            if k % _SYMMETRY_SYMBOLS == 0:
                _make_hermitian(inverse)
        else:
            for n in range(size):
                gain[0, n], gain[1, n] = steps[k] / size * row[0, n], -steps[k] / size * row[1, n]
        for n in range(size):
            weights[n] += error * complex(gain[0, n], gain[1, n])
    return soft


@numba.njit(cache=True, fastmath=True)
def _rls_gain(row: FloatArray, inverse: FloatArray, forgetting: float, gain: FloatArray) -> None:
    """Kalman's gain, and the inverse's update. Real and imaginary parts lie apart, so the loops vectorise."""
    size, spread, largest = row.shape[1], forgetting, 0.0
    gain_i, gain_q = gain[0], gain[1]
    for n in range(size):
        gain_i[n] = gain_q[n] = 0
    for m in range(size):
        real, imaginary, i, q = inverse[0, m], inverse[1, m], row[0, m], row[1, m]
        largest = max(largest, real[m])
        for n in range(size):
            gain_i[n] += real[n] * i - imaginary[n] * q
            gain_q[n] -= real[n] * q + imaginary[n] * i
    for n in range(size):
        spread += row[0, n] * gain_i[n] - row[1, n] * gain_q[n]
    growth = 1 / forgetting if largest < _WOUND_UP else 1.0
    for m in range(size):
        real, imaginary = inverse[0, m], inverse[1, m]
        i, q = gain_i[m] * growth / spread, gain_q[m] * growth / spread
        for n in range(size):
            real[n] = real[n] * growth - i * gain_i[n] - q * gain_q[n]
            imaginary[n] = imaginary[n] * growth - q * gain_i[n] + i * gain_q[n]
    for n in range(size):
        gain_i[n] /= spread
        gain_q[n] /= spread


@numba.njit(cache=True)
def _make_hermitian(inverse: FloatArray) -> None:
    for m in range(inverse.shape[1]):
        inverse[1, m, m] = 0
        for n in range(m):
            inverse[0, n, m], inverse[1, n, m] = inverse[0, m, n], -inverse[1, m, n]
