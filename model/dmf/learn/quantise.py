"""From a trained float network to the integer one, with every format derived from the trained ranges."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.golden.formats import FEATURE, FEEDBACK_TAPS, TAP, Format
from dmf.golden.network import BASIS, BIAS_W, MAX_WIDTH, STANDARDISE_GAIN_BITS, IntegerNetwork, Layer

HEADROOM = 2  # activations saturate at no less than this many times the largest seen in training
TOLERANCE = 5e-4  # RMS error that rounding a layer's weights may add, over the RMS of the layer's sums
_NARROWEST_WEIGHT = 8
_MOST_FRACTION = 30


def quantise(
    layers: Sequence[tuple[Any, Any]],
    mean: FloatArray,
    scale: FloatArray,
    calibration: FloatArray,
    offset_taps: ComplexArray,
    basis: FloatArray | None = None,
    input_limit: float = math.inf,
) -> IntegerNetwork:
    """`layers` are (weights (outputs, inputs), biases), with a ReLU between each and the next.

    They take `(features - mean) * scale`, clipped at `input_limit`. `calibration`, shape (blocks, 16), holds
    the golden features of the training set as real values. `IntegerNetwork` explains the other two.
    """
    weights = [np.array(matrix, float) for matrix, _ in layers]
    biases = [np.array(vector, float) for _, vector in layers]
    mean, scale, calibration = (np.asarray(array, float) for array in (mean, scale, calibration))

    # Each feature is shifted until its own range fills the input; its weights take the rest of its scale.
    input_format = Format(MAX_WIDTH, MAX_WIDTH - 4)
    means = FEATURE.quantise(mean)
    centred = FEATURE.quantise(calibration) - means
    clipped_at = np.divide(input_limit, np.abs(scale), out=np.zeros_like(scale), where=scale != 0)
    limits = np.minimum(
        FEATURE.saturate(HEADROOM * np.abs(centred).max(axis=0)), FEATURE.quantise(clipped_at)
    )
    _, shifts = np.frexp((limits << STANDARDISE_GAIN_BITS) // (input_format.highest - 1))
    shifts = shifts.astype(np.int64)
    gains = 2.0 ** (STANDARDISE_GAIN_BITS - shifts + FEATURE.fraction - input_format.fraction)
    biases[0] += weights[0] @ ((FEATURE.to_float(means) - mean) * scale)
    weights[0] *= scale / gains
    values = FEATURE.to_float(np.clip(centred, -limits, limits)) * gains

    basis_codes = None
    if basis is not None:
        # Rows of unit norm make a step in any coefficient move the taps equally far.
        norms = np.linalg.norm(basis, axis=1)
        row_gains = np.concatenate([norms, norms, np.ones(2 * FEEDBACK_TAPS)])
        weights[-1] *= row_gains[:, None]
        biases[-1] *= row_gains
        basis_codes = BASIS.quantise(basis / np.where(norms > 0, norms, 1)[:, None])

    source, integer_layers = input_format, []
    for index, (matrix, vector) in enumerate(zip(weights, biases, strict=True)):
        is_last = index == len(layers) - 1
        sums = values @ matrix.T + vector
        bias_fraction = _holding(vector, BIAS_W, most_fraction=2 * _MOST_FRACTION).fraction
        weight_format = _weight_format(matrix, values, sums, bias_fraction - source.fraction)
        values = sums if is_last else np.maximum(sums, 0)
        fraction = source.fraction + weight_format.fraction
        # An unsigned activation gives up a bit, as the multiplier's port is signed.
        source = _holding(HEADROOM * values, MAX_WIDTH if is_last else MAX_WIDTH - 1, signed=is_last)
        bias_codes = np.rint(vector * 2.0**fraction).astype(np.int64)
        integer_layers.append(Layer(weight_format.quantise(matrix), bias_codes, weight_format, source))

    offsets = TAP.quantise([np.real(offset_taps), np.imag(offset_taps)])
    return IntegerNetwork(means, limits, shifts, input_format, tuple(integer_layers), offsets, basis_codes)


def _holding(
    values: FloatArray, width: int, signed: bool = True, most_fraction: int = _MOST_FRACTION
) -> Format:
    """The finest format of `width` bits that holds every value."""
    _, integer_bits = math.frexp(np.abs(values).max())
    return Format(width, min(width - signed - integer_bits, most_fraction), signed)


def _weight_format(weights: FloatArray, inputs: FloatArray, sums: FloatArray, most_fraction: int) -> Format:
    """The narrowest format that keeps the layer's sums within `TOLERANCE` on the training set."""
    for width in range(_NARROWEST_WEIGHT, MAX_WIDTH + 1):
        form = _holding(weights, width, most_fraction=min(most_fraction, _MOST_FRACTION))
        error = inputs @ (form.to_float(form.quantise(weights)) - weights).T
        if np.linalg.norm(error) <= TOLERANCE * np.linalg.norm(sums):
            break
    return form
