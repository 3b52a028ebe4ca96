"""Number formats and stream words. The C++ and SystemVerilog constants are generated from these."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import register_jitable

from dmf.dsp.arrays import FloatArray, IntArray, RealArray
from dmf.link.config import DAQ3_ADC_BITS

LANES = 4  # samples in each clock
FEEDBACK_TAPS = 6
FEATURE_COUNT = 16
BLOCK_SYMBOLS = 10_000  # from which one set of features is taken
SEGMENTS = 4  # of a block, over which they are averaged
CONVERTER_RMS = 1024  # where `Scaling` puts a capture: 18 dB below the 14-bit converter's full scale
CONVERTER_PEAK = 2 ** (DAQ3_ADC_BITS - 1)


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

    def holds(self, codes: IntArray) -> bool:
        return bool(self.lowest <= codes.min() and codes.max() <= self.highest)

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


class Scaling(NamedTuple):
    """Takes `mean` to code 0, and samples of that `rms` about it to `CONVERTER_RMS`."""

    mean: float
    rms: float

    @classmethod
    def of(cls, samples: RealArray, stretches: int = 1) -> Self:
        """For the loudest of that many equal stretches of the samples."""
        mean = float(samples.mean(dtype=float))
        peak = max(float(samples.max()) - mean, mean - float(samples.min()))  # so that no square overflows
        parts = ((part.astype(float) - mean) / (peak or 1) for part in np.array_split(samples, stretches))
        return cls(mean, peak * max(float(part @ part) / len(part) for part in parts) ** 0.5 or 1.0)

    def codes(self, samples: RealArray) -> IntArray:
        levels = samples.astype(np.result_type(samples, np.float32))
        levels -= self.mean
        levels /= self.rms  # first, since the whole gain may not fit the type
        levels *= CONVERTER_RMS
        return convert(levels)


def digitise(samples: RealArray) -> IntArray:
    """A capture of any type and level as 16-bit codes. The 14-bit converter's own pass unchanged."""
    if samples.dtype.kind in "iu" and samples.min() >= -CONVERTER_PEAK and samples.max() < CONVERTER_PEAK:
        return samples.astype(np.int16, copy=False)
    return Scaling.of(samples).codes(samples)


def convert(levels: FloatArray) -> IntArray:
    """Round and clip, as the converter does. `levels` is used as scratch."""
    return np.rint(levels, out=levels).clip(-CONVERTER_PEAK, CONVERTER_PEAK - 1, levels).astype(np.int16)


@dataclass(frozen=True)
class Field:
    """`count` values of `width` bits each, the first in the lowest bits."""

    name: str
    width: int
    count: int = 1
    signed: bool = False


class Layout:
    """A stream word: its fields from bit 0 upwards, padded to whole bytes as Vitis pads an `axis` port."""

    def __init__(self, *fields: Field) -> None:
        self.fields = {field.name: field for field in fields}
        edges = np.cumsum([0] + [field.width * field.count for field in fields]).tolist()
        self._offsets = dict(zip(self.fields, edges, strict=False))
        self.width: int = -(-edges[-1] // 8) * 8

    def offset(self, name: str) -> int:
        return self._offsets[name]

    def pack_words(self, **values: Any) -> IntArray:
        """Bytes of shape (words, width / 8), most significant first. A field that is left out is zero.

        Each value has shape (words, count), or (words,) where the field holds one.
        """
        word_count = len(next(iter(values.values())))
        limbs = np.zeros((self.width // 32 + 2, word_count), np.uint32)
        for name, value in values.items():
            field = self.fields[name]
            for index, column in enumerate(np.reshape(value, (word_count, field.count)).T):
                limb, shift = divmod(self._offsets[name] + index * field.width, 32)
                bits = (column.astype(np.int64) & (1 << field.width) - 1) << shift
                limbs[limb] |= bits.astype(np.uint32)
                limbs[limb + 1] |= (bits >> 32).astype(np.uint32)
        return np.ascontiguousarray(limbs[::-1].T, ">u4").view(np.uint8)[:, -self.width // 8 :]

    def pack(self, **values: Any) -> int:
        """One word, as an integer."""
        return int.from_bytes(self.pack_words(**{name: [value] for name, value in values.items()}).tobytes())

    def unpack(self, word: int) -> dict[str, Any]:
        values = {}
        for name, field in self.fields.items():
            sign = field.signed << field.width - 1
            shifts = (self._offsets[name] + index * field.width for index in range(field.count))
            items = [((word >> shift & (1 << field.width) - 1) ^ sign) - sign for shift in shifts]
            values[name] = items if field.count > 1 else items[0]
        return values


_SAMPLES = Field("samples", SAMPLE.width, LANES, signed=True)
_TAP_PAIRS = Field("taps", TAP.width, 2 * LANES, signed=True)  # I then Q of each of four taps
SAMPLE_WORD = Layout(_SAMPLES)
VALUE_WORD = Layout(Field("value", 32, signed=True))  # one feature, or one output of the paper's network
TAP_ROW = Layout(_TAP_PAIRS)
FIR_IN = Layout(
    _SAMPLES,
    Field("start", 1),
    Field("lane", 2),
    Field("bank", 1),
    Field("write", 1),
    Field("write_bank", 1),
    Field("spare", 2),
    Field("row", 8),
    Field("tag", 8),
    _TAP_PAIRS,
)
FIR_OUT = Layout(
    Field("i", FIR_OUTPUT.width, signed=True),
    Field("q", FIR_OUTPUT.width, signed=True),
    Field("tag", 8),
    Field("fault", 1),
)
LAYOUTS = {
    "SAMPLE_WORD": SAMPLE_WORD,
    "VALUE_WORD": VALUE_WORD,
    "TAP_ROW": TAP_ROW,
    "FIR_IN": FIR_IN,
    "FIR_OUT": FIR_OUT,
}


def tap_rows(taps: IntArray) -> IntArray:
    """Taps of shape (2, count) as the values of `TAP_ROW` words, shape (rows, 8), padded with zeros."""
    return np.pad(taps, ((0, 0), (0, -taps.shape[1] % LANES))).T.reshape(-1, 2 * LANES)
