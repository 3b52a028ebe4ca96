"""The fast way through rows of plain decimal numbers, in one pass over their bytes.

With Arrow or Polars the whole read is no faster than pandas, and padded or ragged rows stop them. This
gives up on anything unusual; `table` then reads that block the slow way, which also words the errors.
"""

from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe import numbers

from dmf.dsp.arrays import FloatArray, IntArray

_NEWLINE, _RETURN, _SPACE, _TAB, _QUOTE, _HASH, _PERCENT = b'\n\r \t"#%'
_PLUS, _MINUS, _POINT, _COMMA, _ZERO, _LOWER_E = b"+-.,0e"
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(200)])
_WHOLE_POWERS = 10 ** np.arange(9)
_MOST_DIGITS = 18  # that an int64 holds
_EVERY_BYTE = 0x0101010101010101
_WORD = 8  # bytes
_u64: Any = np.uint64  # unsigned positions spare Numba its test for negative indices
_ONE = _u64(1)
_trailing_zeros: Any = numbers.trailing_zeros
_NO_REFERENCE_COUNTS: dict[str, Any] = {"_nrt": False}
_inlined = numba.njit(error_model="numpy", forceinline=True, **_NO_REFERENCE_COUNTS)


def scan_rows(
    block: bytes, delimiter: str, columns: list[int], empty: float
) -> tuple[FloatArray, int] | None:
    """The values as (columns, rows), right to the last bit or two, and the count of lines."""
    if block and block[-1] not in b"\r\n":
        raise ValueError("only a line's end stops the scan from running past the block")
    slots = np.full(columns[-1] + 2, -1)
    slots[columns] = range(len(columns))
    values = np.empty((len(columns), len(block) // len(columns) + 1))  # only the pages in use cost anything
    rows, lines = _scan(np.frombuffer(block, np.uint8), ord(delimiter), slots, empty, values)
    return None if rows < 0 else (values[:, :rows], lines)


@numba.njit(cache=True, nogil=True, **_NO_REFERENCE_COUNTS)
def _scan(
    data: IntArray, delimiter: int, slots: IntArray, empty: float, values: FloatArray
) -> tuple[Any, int]:
    at, last = _u64(0), _u64(len(slots) - 1)
    rows = field = _u64(0)
    lines = filled = 0
    while at < _u64(len(data)):
        slot, closer = slots[min(field, last)], delimiter
        if data[at] <= _PERCENT:  # padding, a quote or a comment's mark
            at = _past_padding(data, at, delimiter)
            if data[at] == _QUOTE:
                at, closer = at + _ONE, _QUOTE
            if (field == 0 and data[at] in (_HASH, _PERCENT)) or (closer == _QUOTE and delimiter == _SPACE):
                return -1, 0
        if slot < 0:
            at = _cell_end(data, at, closer)
        else:
            value, end = _number(data, at, _POINT if closer == _COMMA else _COMMA)
            if not np.isnan(value):
                filled, at = filled + 1, end
            elif data[at] == closer or _ends_line(data[at]):
                value = empty
            else:
                return -1, 0
            values[_u64(slot), rows] = value
        if closer == _QUOTE:
            if data[at] != _QUOTE:
                return -1, 0
            at += _ONE
        field, end = field + _ONE, at
        if data[at] <= _SPACE:
            at = _past_padding(data, at, delimiter)
        if data[at] == delimiter:
            at += _ONE
        elif _ends_line(data[at]):
            if field < last if filled else (field == 1 and closer == _QUOTE):  # cut short, or a lone ""
                return -1, 0
            if data[at] == _RETURN and at + _ONE < _u64(len(data)) and data[at + _ONE] == _NEWLINE:
                at += _ONE
            at, rows, lines, field, filled = at + _ONE, rows + _u64(filled > 0), lines + 1, _u64(0), 0
        elif delimiter != _SPACE or at == end:
            return -1, 0
    return np.int64(rows), lines


@_inlined
def _ends_line(byte: int) -> bool:
    return (byte == _NEWLINE) | (byte == _RETURN)


@_inlined
def _past_padding(data: IntArray, at: np.uint64, delimiter: int) -> np.uint64:
    while data[at] == _SPACE or (data[at] == _TAB and delimiter != _TAB):
        at += _ONE
    return at


@_inlined
def _cell_end(data: IntArray, at: np.uint64, closer: int) -> np.uint64:
    while data[at] != closer and not _ends_line(data[at]) and (data[at] != _TAB or closer != _SPACE):
        at += _ONE
    return at


@_inlined
def _number(data: IntArray, at: np.uint64, other_mark: int) -> tuple[float, np.uint64]:
    """The number that starts at `at`, or NaN, and where it ends."""
    sign, first = _sign(data, at)
    mantissa, at = _short_digits(data, first)
    whole, exponent = at - first, 0
    if data[at] == _POINT or data[at] == other_mark:
        has_point, first = data[at] == _POINT, at + _ONE
        mantissa, exponent, at = _fraction(data, first, mantissa)
        if at == first and not (has_point and whole):
            return np.nan, at
    elif not whole:
        return np.nan, at
    if data[at] | _SPACE == _LOWER_E:
        direction, first = _sign(data, at + _ONE)
        power, at = _short_digits(data, first)
        if not 0 < at - first <= _MOST_DIGITS:
            return np.nan, at
        exponent += direction * power
    if whole > _MOST_DIGITS or abs(exponent) >= len(_POWERS):
        return np.nan, at
    signed, scale = sign * mantissa, _POWERS[_u64(abs(exponent))]
    return signed / scale if exponent < 0 else signed * scale, at


@_inlined
def _sign(data: IntArray, at: np.uint64) -> tuple[int, np.uint64]:
    is_negative = data[at] == _MINUS
    return 1 - 2 * is_negative, at + _u64(is_negative | (data[at] == _PLUS))


@_inlined
def _short_digits(data: IntArray, at: np.uint64) -> tuple[int, np.uint64]:
    """The digits at `at` as a number, which wraps past _MOST_DIGITS, and where they end."""
    value = 0
    while _is_digit(data[at]):
        value, at = 10 * value + data[at] - _ZERO, at + _ONE
    return value, at


@_inlined
def _fraction(data: IntArray, at: np.uint64, value: int) -> tuple[int, Any, np.uint64]:
    """`value` with the digits at `at` appended, the power of ten that undoes that, and where they end."""
    first = at
    while value < 10 ** (_MOST_DIGITS - _WORD) and at + _u64(_WORD + 1) < _u64(len(data)):
        digits, count = _word_of_digits(data, at)
        value, at = value * _WHOLE_POWERS[count] + digits, at + count
        if count < _WORD or not _is_digit(data[at + _ONE]):
            break
    while value < 10 ** (_MOST_DIGITS - 1) and _is_digit(data[at]):
        value, at = 10 * value + data[at] - _ZERO, at + _ONE
    exponent = np.int64(first - at)
    while _is_digit(data[at]):  # these are below a double's precision
        at += _ONE
    return value, exponent, at


@_inlined
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9


@_inlined
def _word_of_digits(data: IntArray, at: np.uint64) -> tuple[np.int64, np.uint64]:
    """The value and count of up to eight digits, found with no branch by treating their bytes as one word."""
    word = _u64(0)
    for k in range(_WORD):
        word |= _u64(data[at + _u64(k)]) << _u64(8 * k)
    word ^= _u64(_ZERO * _EVERY_BYTE)
    others = ((word + _u64((0x80 - 10) * _EVERY_BYTE)) | word) & _u64(0x80 * _EVERY_BYTE)
    count = _u64(_trailing_zeros(others)) >> _u64(3)
    word = word << _u64(64) - _u64(8) * count if count else _u64(0)
    # Each step joins neighbours: digits into pairs, pairs into fours, and fours into one number.
    word = (word * _u64(1 + (10 << 8)) >> _u64(8)) & _u64(0x00FF00FF00FF00FF)
    word = (word * _u64(1 + (100 << 16)) >> _u64(16)) & _u64(0x0000FFFF0000FFFF)
    return np.int64(word * _u64(1 + (10_000 << 32)) >> _u64(32)), _u64(count)
