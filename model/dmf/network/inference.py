"""From features to taps, in NumPy (equations 16 to 21)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.pulse import matched_taps

if TYPE_CHECKING:
    from dmf.network.model import Model

INPUT_LIMIT = 8.0  # standard deviations; a feature far from anything trained on pulls no harder than this


@dataclass(frozen=True, eq=False)
class Network:
    """Dense layers with a ReLU between each two, on standardised features.

    The paper's network has no `basis`. Its outputs are the I branch's deformation, then the Q branch's.
    The dmf network's are each branch's weights for the rows of `basis`, then the feedback taps' real
    parts, then their imaginary parts.
    """

    feature_mean: FloatArray  # (16,)
    feature_gain: FloatArray  # (16,): one over the standard deviation, and 0 for a constant feature
    weights: tuple[FloatArray, ...]  # each (outputs, inputs)
    biases: tuple[FloatArray, ...]
    basis: FloatArray | None = None  # (coefficients, tap_count)

    def standardise(self, features: FloatArray) -> FloatArray:
        scaled = (features - self.feature_mean) * self.feature_gain
        return scaled.clip(-INPUT_LIMIT, INPUT_LIMIT).astype(np.float32)

    def forward(self, features: FloatArray) -> FloatArray:
        """The outputs for features of shape (..., 16)."""
        values = self.standardise(features)
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            values = np.maximum(values @ weights.T + biases, 0)
        return values @ self.weights[-1].T + self.biases[-1]


def predict(model: "Model", features: FloatArray) -> tuple[ComplexArray, ComplexArray]:
    """The taps, (..., tap_count), and the feedback taps, (..., 6), of which the paper's model has none.

    The taps have about the CMF's energy and timing. They want one complex gain; the feedback taps do not.
    """
    outputs = model.network.forward(features).astype(float)
    basis = model.network.basis
    if basis is None:
        taps = matched_taps(model.link) + _as_complex(outputs)
        i, q = (branch / np.linalg.norm(branch, axis=-1, keepdims=True) for branch in (taps.real, taps.imag))
        return i + 1j * q, taps[..., :0]
    return _as_complex(outputs[..., : 2 * len(basis)]) @ basis, _as_complex(outputs[..., 2 * len(basis) :])


def _as_complex(halves: FloatArray) -> ComplexArray:
    middle = halves.shape[-1] // 2
    return halves[..., :middle] + 1j * halves[..., middle:]
