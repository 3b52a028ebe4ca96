"""Untrained networks, for tests that need a shape and not an accuracy."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dmf.golden.formats import FEATURE, FEATURE_COUNT, FEEDBACK_TAPS
from dmf.learn.quantise import quantise


@dataclass
class RandomNetwork:
    """With no `coefficients`, it has the paper's form. Its first feature is constant."""

    hidden: tuple = (32, 32)
    coefficients: int = 10
    tap_count: int = 192
    output_size: float = 0.1
    input_limit: float = np.inf
    seed: int = 0

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        outputs = 2 * (self.coefficients + FEEDBACK_TAPS if self.coefficients else self.tap_count)
        self.layers = [
            (rng.normal(size=(after, before)) / np.sqrt(before), rng.normal(size=after) / 4)
            for before, after in pairwise([FEATURE_COUNT, *self.hidden, outputs])
        ]
        self.layers[-1] = tuple(self.output_size * part for part in self.layers[-1])
        spread = np.r_[0, np.geomspace(1e-3, 3, FEATURE_COUNT - 1)]
        self.mean = rng.uniform(-5, 5, FEATURE_COUNT)
        self.scale = np.r_[0, 1 / spread[1:]]
        self.features = FEATURE.to_float(FEATURE.quantise(self.mean + spread * rng.normal(size=(300, 16))))
        self.offset_taps = rng.normal(size=(self.tap_count, 2)) @ [0.05, 0.05j]
        self.basis = rng.normal(size=(self.coefficients, self.tap_count)) / 10 if self.coefficients else None
        self.integer = quantise(
            self.layers, self.mean, self.scale, self.features, self.offset_taps, self.basis, self.input_limit
        )

    def outputs(self, features):
        values = np.clip((features - self.mean) * self.scale, -self.input_limit, self.input_limit)
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights.T + biases, 0)
        return values @ self.layers[-1][0].T + self.layers[-1][1]
