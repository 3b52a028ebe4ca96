"""The words on the kernels' streams. Their C++ and SystemVerilog layouts are generated from these."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dmf.golden.formats import FIR_OUTPUT, LANES, SAMPLE, TAP
from dmf.link.arrays import IntArray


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
