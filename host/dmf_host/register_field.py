"""A field of the core's registers, and what its constant fields hold. register_map.py lists them all."""

from collections.abc import Callable
from dataclasses import dataclass

from dmf.network.model import Model

WORD_BITS = 32
WORD_BYTES = 4


@dataclass(frozen=True)
class Field:
    """`count` values, one after another from `address`. A value wider than a word has its low word first.

    `access` is "r", "rw", "w" (reads as 0), "pulse" (write 1 to act) or "w1c" (write 1 to clear).
    `reset` is None where the core or the build sets the value.
    """

    address: int
    lsb: int
    width: int
    access: str
    reset: int | None = None
    count: int = 1
    signed: bool = False

    def addresses(self, index: int = 0) -> range:
        """Of the words that hold one value."""
        size = WORD_BYTES * -(-self.width // WORD_BITS)
        return range(self.address + index * size, self.address + (index + 1) * size, WORD_BYTES)

    def read(self, read_word: Callable[[int], int], index: int = 0) -> int:
        words = sum(read_word(at) << WORD_BITS * place for place, at in enumerate(self.addresses(index)))
        value = (words >> self.lsb) % (1 << self.width)
        return value - (1 << self.width) if self.signed and value >> (self.width - 1) else value

    def placed(self, value: int) -> int:
        """`value` at this field's bits, to be joined by OR with the register's other fields."""
        lowest = -(1 << (self.width - 1)) if self.signed else 0
        if not lowest <= value < lowest + (1 << self.width):
            raise ValueError(f"{value} does not fit the {self.width}-bit field at {self.address:#x}")
        return int(value) % (1 << self.width) << self.lsb


def build_values(model: Model) -> dict[str, int]:
    """The fields that tell which model and link a core was built for."""
    link = model.link
    return {
        "model_hash": int(model.digest[:8], 16),
        "samples_per_symbol": link.samples_per_symbol,
        "tap_count": link.tap_count,
        "symbol_rate_hz": round(link.symbol_rate_hz),
        "carrier_hz": round(link.carrier_hz),
        "roll_off_ppm": round(link.roll_off * 1e6),
        "frame_symbols": link.frame_symbols,
        "preamble_symbols": link.preamble_symbols,
    }
