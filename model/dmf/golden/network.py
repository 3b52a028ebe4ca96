"""The integer network: standardisation, dense layers as hls4ml computes them, and the way to taps."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.formats import FEATURE, FEATURE_COUNT, FEEDBACK, FEEDBACK_TAPS, TAP, Format
from dmf.golden.geometry import check_link
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

MAX_WIDTH = 18  # of an input, a weight or an activation: the narrow side of a DSP48E2
BIAS_W = 47
MAX_SHIFT = 31
STANDARDISE_GAIN_BITS = 12  # a feature is shifted up by this, then down by its own shift
BASIS = Format(18, 17)  # rows have unit norm
_MAX_FRACTION = 40
_BIAS_LIMIT = 1 << BIAS_W - 1


@dataclass(frozen=True, eq=False)
class Layer:
    """`weights` (outputs, inputs) in `weight_format`, and `biases` with every fraction bit of a product.

    Sums are exact. They are then rounded and saturated to `output_format`: if that is unsigned, a ReLU.
    """

    weights: IntArray
    biases: IntArray
    weight_format: Format
    output_format: Format

    def apply(self, codes: IntArray, source: Format) -> IntArray:
        sums = codes @ self.weights.T + self.biases
        return self.output_format.requantise(sums, source.fraction + self.weight_format.fraction)

    def accumulator(self, source: Format) -> Format:
        """Wide enough for any input in `source`, so that no sum ever wraps."""
        bound = np.abs(self.weights).sum(axis=1) * max(-source.lowest, source.highest) + np.abs(self.biases)
        return Format(int(bound.max()).bit_length() + 1, source.fraction + self.weight_format.fraction)


@dataclass(frozen=True, eq=False)
class IntegerNetwork:
    """From `FEATURE` codes to taps. Arrays of taps have I in row 0 and Q in row 1.

    With a `basis` (coefficients, taps), the outputs are the coefficients for I, those for Q, then the real
    and imaginary parts of the feedback. With none they are the paper's deformation of `offset_taps`.
    """

    feature_means: IntArray
    feature_limits: IntArray
    feature_shifts: IntArray
    input_format: Format
    layers: tuple[Layer, ...]
    offset_taps: IntArray
    basis: IntArray | None = None

    @property
    def formats(self) -> list[Format]:
        """Of each layer's input, and then of the outputs."""
        return [self.input_format, *(layer.output_format for layer in self.layers)]

    def standardise(self, features: IntArray) -> IntArray:
        """Subtract, clamp and shift. The rest of each feature's scale is in the first layer's weights."""
        centred = np.asarray(features, np.int64) - self.feature_means
        clamped = np.clip(centred, -self.feature_limits, self.feature_limits)
        return clamped << STANDARDISE_GAIN_BITS >> self.feature_shifts

    def outputs(self, features: IntArray) -> IntArray:
        """The last layer's codes for features of shape (..., 16)."""
        codes = self.standardise(features)
        for layer, source in zip(self.layers, self.formats, strict=False):
            codes = layer.apply(codes, source)
        return codes

    def predict(self, features: IntArray) -> tuple[IntArray, IntArray]:
        """`TAP` codes (2, taps) and `FEEDBACK` codes (2, 6) for one vector of features."""
        codes, fraction = self.outputs(features), self.formats[-1].fraction
        if self.basis is None:
            taps = _unit_norm(self.offset_taps + TAP.requantise(codes.reshape(2, -1), fraction))
            return taps.astype(np.int32), np.zeros((2, FEEDBACK_TAPS), np.int32)
        coefficients, feedback = (part.reshape(2, -1) for part in np.split(codes, [2 * len(self.basis)]))
        expanded = TAP.requantise(coefficients @ self.basis, fraction + BASIS.fraction)
        taps = TAP.saturate(self.offset_taps + expanded)
        return taps.astype(np.int32), FEEDBACK.requantise(feedback, fraction).astype(np.int32)

    def candidate(self, features: IntArray) -> IntArray:
        """`predict` as the core holds it: I and Q of each tap and then of the feedback, (taps + 6, 2)."""
        return np.hstack(self.predict(features)).T

    def to_tensors(self) -> tuple[dict[str, IntArray], dict[str, Any]]:
        """Named arrays, and a description of their formats that JSON can hold."""
        tensors = {
            "feature_means": self.feature_means,
            "feature_limits": self.feature_limits,
            "feature_shifts": self.feature_shifts,
            "offset_taps": self.offset_taps,
        }
        if self.basis is not None:
            tensors["basis"] = self.basis
        tensors |= {f"weights{n}": layer.weights for n, layer in enumerate(self.layers)}
        tensors = {name: np.ascontiguousarray(codes, np.int32) for name, codes in tensors.items()}
        tensors |= {f"biases{n}": layer.biases for n, layer in enumerate(self.layers)}
        layers = [
            {"weights": astuple(layer.weight_format), "output": astuple(layer.output_format)}
            for layer in self.layers
        ]
        return tensors, {"input": astuple(self.input_format), "layers": layers}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Any], description: Mapping[str, Any]) -> "IntegerNetwork":
        """The reverse of `to_tensors`. Refuses anything that the hardware would compute differently."""

        def codes(name: str) -> IntArray:
            return np.asarray(tensors[name]).astype(np.int64, casting="safe")

        try:
            layers = tuple(
                Layer(codes(f"weights{n}"), codes(f"biases{n}"), _format(f["weights"]), _format(f["output"]))
                for n, f in enumerate(description["layers"])
            )
            network = cls(
                codes("feature_means"),
                codes("feature_limits"),
                codes("feature_shifts"),
                _format(description["input"]),
                layers,
                codes("offset_taps"),
                codes("basis") if "basis" in tensors else None,
            )
            network._check()
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise DmfError(f"the model's integer network is damaged ({error}). Train it again.") from error
        return network

    def _check(self) -> None:
        tap_count = self.offset_taps.shape[-1]
        expected = [
            ("feature_means", self.feature_means, (FEATURE_COUNT,), FEATURE.lowest, FEATURE.highest),
            ("feature_limits", self.feature_limits, (FEATURE_COUNT,), 0, FEATURE.highest),
            ("feature_shifts", self.feature_shifts, (FEATURE_COUNT,), 0, MAX_SHIFT),
            ("offset_taps", self.offset_taps, (2, tap_count), TAP.lowest, TAP.highest),
        ]
        output_count = 2 * tap_count
        if self.basis is not None:
            expected.append(("basis", self.basis, (len(self.basis), tap_count), BASIS.lowest, BASIS.highest))
            output_count = 2 * (len(self.basis) + FEEDBACK_TAPS)
        sizes = [FEATURE_COUNT, *(len(layer.biases) for layer in self.layers[:-1]), output_count]
        for n, layer in enumerate(self.layers):
            limits = layer.weight_format.lowest, layer.weight_format.highest
            expected.append((f"weights{n}", layer.weights, (sizes[n + 1], sizes[n]), *limits))
            expected.append((f"biases{n}", layer.biases, (sizes[n + 1],), -_BIAS_LIMIT, _BIAS_LIMIT))
        for name, codes, shape, lowest, highest in expected:
            if codes.shape != shape or not lowest <= codes.min() <= codes.max() <= highest:
                raise ValueError(f"{name} must have shape {shape} and lie from {lowest} to {highest}")
        if self.standardise(self.feature_means + self.feature_limits).max() >= self.input_format.highest:
            raise ValueError("feature_limits must fit the inputs' format")
        if not all(layer.weight_format.signed for layer in self.layers):
            raise ValueError("the weights must be signed")
        if [form.signed for form in self.formats] != [True, *[False] * (len(self.layers) - 1), True]:
            raise ValueError("the inputs and outputs must be signed, and the hidden layers unsigned")


def required(network: IntegerNetwork | None, link: LinkConfig) -> IntegerNetwork:
    """A model's integer network, or an error that says why the model for `link` has none."""
    if network is None:
        check_link(link)
        raise DmfError("the model holds no integer network. Make one that does with `dmf train`.")
    return network


def _format(values: Any) -> Format:
    width, fraction, signed = values
    if width not in range(2, MAX_WIDTH + 1) or fraction not in range(-_MAX_FRACTION, _MAX_FRACTION + 1):
        raise ValueError(f"{values} is not a format of up to {MAX_WIDTH} bits")
    return Format(int(width), int(fraction), bool(signed))


def _unit_norm(taps: IntArray) -> IntArray:
    """Each branch scaled to unit energy, as the paper does after equation 18."""
    norms = np.array([[max(math.isqrt(int(branch @ branch)), 1)] for branch in taps])
    return TAP.requantise((taps << TAP.fraction + 1) // norms, TAP.fraction + 1)
