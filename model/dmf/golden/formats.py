"""Number formats. The C++ and SystemVerilog constants are generated from these."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.extending import register_jitable

from dmf.link.arrays import FloatArray, IntArray, RealArray

LANES = 4  # samples in each clock
FEEDBACK_TAPS = 6
FEATURE_COUNT = 16
BLOCK_SYMBOLS = 10_000  # from which one set of features is taken
SEGMENTS = 4  # of a block, over which they are averaged
CONVERTER_RMS = 1024  # where `digitise` puts a capture: 18 dB below the 14-bit converter's full scale
CONVERTER_PEAK = 8192


@register_jitable
def round_shift(value: Any, bits: int) -> Any:
    """Drop `bits` fraction bits, rounding half up. Takes integers or arrays of them, inside Numba too."""
    return (value + ((1 << bits) >> 1)) >> bits


@register_jitable
def saturate(value: int, width: int) -> int:
    """Clamp one integer to `width` signed bits."""
    limit = 1 << (width - 1)
    return min(max(value, -limit), limit - 1)


@dataclass(frozen=True)
class Format:
    """A fixed-point number of `width` bits, whose code is its value times 2 ** `fraction`."""

    width: int
    fraction: int
    signed: bool = True

    @property
    def lowest(self) -> int:
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        return (1 << self.width - self.signed) - 1

    def saturate(self, codes: RealArray) -> IntArray:
        return np.clip(codes, self.lowest, self.highest).astype(np.int64)

    def quantise(self, values: Any) -> IntArray:
        """The nearest codes to real values, saturated."""
        return self.saturate(np.floor(np.asarray(values, float) * 2.0**self.fraction + 0.5))

    def to_float(self, codes: Any) -> FloatArray:
        return np.asarray(codes) * 2.0**-self.fraction

    def wrap(self, codes: IntArray) -> IntArray:
        """Keep the low `width` bits."""
        return (codes - self.lowest) % (1 << self.width) + self.lowest

    def requantise(self, codes: IntArray, fraction: int) -> IntArray:
        """Round codes with `fraction` fraction bits half up and saturate, as `AP_RND, AP_SAT` does."""
        dropped = fraction - self.fraction
        return self.saturate(round_shift(codes, dropped) if dropped >= 0 else codes << -dropped)


SAMPLE = Format(16, 0)
TAP = Format(18, 16)
FIR_OUTPUT = Format(24, 0)
FEATURE = Format(24, 16)
FEEDBACK = Format(18, 14)
FORMATS = {"SAMPLE": SAMPLE, "TAP": TAP, "FIR_OUTPUT": FIR_OUTPUT, "FEATURE": FEATURE, "FEEDBACK": FEEDBACK}


def digitise(samples: RealArray) -> IntArray:
    """A capture of any type and level as 16-bit codes. The 14-bit converter's own pass unchanged."""
    if samples.dtype.kind in "iu" and samples.min() >= -CONVERTER_PEAK and samples.max() < CONVERTER_PEAK:
        return samples.astype(np.int16, copy=False)
    centred = samples.astype(np.result_type(samples, np.float32))
    centred -= centred.mean()
    centred /= max(centred.max(), -centred.min()) or 1
    centred *= CONVERTER_RMS / (np.sqrt(centred @ centred / len(centred)) or 1)
    return convert(centred)


def convert(levels: FloatArray) -> IntArray:
    """Round and clip, as the converter does. `levels` is used as scratch."""
    return np.rint(levels, out=levels).clip(-CONVERTER_PEAK, CONVERTER_PEAK - 1, levels).astype(np.int16)
