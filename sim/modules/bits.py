"""Arrays of integers as rows of bits, the lowest first, and SystemVerilog's packed structs."""

import itertools
import math

import numpy as np

_WORD_BITS = 64


def to_bits(values: np.ndarray, width: int) -> np.ndarray:
    """Shape (rows, width). A row's values share the width equally, and each keeps its low bits."""
    words = np.ascontiguousarray(np.reshape(values, (len(values), -1, 1)), "<i8")
    each, spare = divmod(width, words.shape[1])
    if spare:
        raise ValueError(f"{words.shape[1]} values cannot share {width} bits")
    return np.unpackbits(words.view(np.uint8), axis=2, count=each, bitorder="little").reshape(
        len(words), width
    )


def from_bits(bits: np.ndarray, shape: tuple[int, ...], signed: bool) -> np.ndarray:
    parts = bits.reshape(len(bits), *shape, bits.shape[1] // math.prod(shape))
    spare = _WORD_BITS - parts.shape[-1]
    if spare < 0:
        raise ValueError(f"{parts.shape[-1]} bits do not fit one integer: give a shape")
    packed = np.packbits(parts, axis=-1, bitorder="little")
    words = np.zeros((*packed.shape[:-1], 8), np.uint8)
    words[..., : packed.shape[-1]] = packed
    values = words.view("<i8")[..., 0]
    return values << spare >> spare if signed else values


class Layout:
    """A packed struct's members in the order that they are declared, the highest first.

    Each is a width, negative for a signed value, or that and the shape of an array of such values.
    """

    def __init__(self, **members: int | tuple[int, ...]) -> None:
        self._members = {
            name: (form,) if isinstance(form, int) else form for name, form in reversed(members.items())
        }

    def pack(self, **values: object) -> np.ndarray:
        """Rows of bits, as a port takes them. A member is an array of rows or a number, and by default 0."""
        if unknown := values.keys() - self._members.keys():
            raise ValueError(f"there is no member {', '.join(unknown)}")
        rows = max((len(value) for value in values.values() if np.ndim(value)), default=1)
        parts = [
            to_bits(np.broadcast_to(values.get(name, 0), (rows, *shape)), abs(width) * math.prod(shape))
            for name, (width, *shape) in self._members.items()
        ]
        return np.hstack(parts)

    def offset(self, member: str) -> int:
        """Of its lowest bit."""
        below = itertools.takewhile(lambda item: item[0] != member, self._members.items())
        return sum(abs(math.prod(form)) for _, form in below)

    def unpack(self, bits: np.ndarray) -> dict[str, np.ndarray]:
        found, low = {}, 0
        for name, (width, *shape) in self._members.items():
            high = low + abs(width) * math.prod(shape)
            found[name], low = from_bits(bits[:, low:high], tuple(shape), width < 0), high
        if low != bits.shape[1]:
            raise ValueError(f"the layout has {low} bits, and the port {bits.shape[1]}")
        return found
