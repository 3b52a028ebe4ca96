"""The fast way through rows of plain decimal numbers, in one pass over their bytes.

With Arrow or Polars the whole read is no faster than pandas, and padded or ragged rows stop them. This
gives up on anything unusual; `table` then reads that block the slow way, which also words the errors.
"""

from typing import Any

import numba
import numpy as np

from dmf.link.arrays import FloatArray, IntArray

_NEWLINE, _SPACE, _TAB, _QUOTE, _HASH, _PERCENT, _PLUS, _MINUS, _POINT, _COMMA, _ZERO, _LOWER_E = (
    b'\n \t"#%+-.,0e'
)
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(200)])
_FULL_MANTISSA = 10**16  # later digits are below a double's precision
_ONE = np.uint64(1)  # unsigned positions spare Numba its test for negative indices
_NO_REFERENCE_COUNTS: dict[str, Any] = {"_nrt": False}
_inlined = numba.njit(error_model="numpy", forceinline=True, **_NO_REFERENCE_COUNTS)


def scan_rows(text: str, delimiter: str, columns: list[int], empty: float) -> tuple[FloatArray, int] | None:
    """The values as (columns, rows), right to the last bit or two, and the count of lines."""
    data = np.frombuffer((text if text.endswith("\n") else text + "\n").encode(), np.uint8)
    slots = np.full(columns[-1] + 2, -1)
    slots[columns] = range(len(columns))
    values = np.empty((len(columns), len(data) // len(columns) + 1))
    rows, lines = _scan(data, ord(delimiter), slots, empty, values)
    return None if rows < 0 else (values[:, :rows], lines)


@numba.njit(cache=True, nogil=True, **_NO_REFERENCE_COUNTS)
def _scan(
    data: IntArray, delimiter: int, slots: IntArray, empty: float, values: FloatArray
) -> tuple[int, int]:
    at, last = np.uint64(0), len(slots) - 1
    rows = lines = field = filled = 0
    while at < np.uint64(len(data)):
        start = _past_padding(data, at, delimiter)
        is_quoted = data[start] == _QUOTE
        first, closer = start + np.uint64(is_quoted), _QUOTE if is_quoted else delimiter
        slot = slots[min(field, last)]
        if slot < 0:
            end = _cell_end(data, first, closer)
            is_odd = field == 0 and (data[first] == _HASH or data[first] == _PERCENT)
        elif data[first] == closer or data[first] == _NEWLINE:
            values[slot, rows], end, is_odd = empty, first, False
        else:
            value, end = _number(data, first, _POINT if closer == _COMMA else _COMMA)
            values[slot, rows], filled, is_odd = value, filled + 1, np.isnan(value)
        if is_odd or (is_quoted and (data[end] != _QUOTE or delimiter == _SPACE)):
            return -1, 0
        at, field = _past_padding(data, end + np.uint64(is_quoted), delimiter), field + 1
        if data[at] == _NEWLINE:
            if filled and field < last:
                return -1, 0
            at, rows, lines = at + _ONE, rows + (filled > 0), lines + 1
            field = filled = 0
        elif data[at] == delimiter:
            at += _ONE
        elif delimiter != _SPACE or at == end:
            return -1, 0
    return rows, lines


@_inlined
def _past_padding(data: IntArray, at: np.uint64, delimiter: int) -> np.uint64:
    while (data[at] == _SPACE) | ((data[at] == _TAB) & (delimiter != _TAB)):
        at += _ONE
    return at


@_inlined
def _cell_end(data: IntArray, at: np.uint64, closer: int) -> np.uint64:
    while (data[at] != closer) & (data[at] != _NEWLINE) & ((data[at] != _TAB) | (closer != _SPACE)):
        at += _ONE
    return at


@_inlined
def _number(data: IntArray, at: np.uint64, other_mark: int) -> tuple[float, np.uint64]:
    """The number that starts at `at`, or NaN, and where it ends."""
    sign, first = _sign(data, at)
    mantissa, exponent, at = _digits(data, first, np.int64(0))
    is_valid = at > first
    if data[at] == _POINT or data[at] == other_mark:
        first = at + _ONE
        mantissa, dropped, at = _digits(data, first, mantissa)
        is_valid = (at > first) | (is_valid & (data[first - _ONE] == _POINT))
        exponent += dropped - np.int64(at - first)
    if data[at] | _SPACE == _LOWER_E:
        direction, first = _sign(data, at + _ONE)
        power, _, at = _digits(data, first, np.int64(0))
        is_valid &= at > first
        exponent += direction * power
    if not is_valid or abs(exponent) >= len(_POWERS):
        return np.nan, at
    scale = _POWERS[abs(exponent)]
    return sign * (mantissa / scale if exponent < 0 else mantissa * scale), at


@_inlined
def _sign(data: IntArray, at: np.uint64) -> tuple[int, np.uint64]:
    is_negative = data[at] == _MINUS
    return 1 - 2 * is_negative, at + np.uint64(is_negative | (data[at] == _PLUS))


@_inlined
def _digits(data: IntArray, at: np.uint64, value: np.int64) -> tuple[np.int64, np.int64, np.uint64]:
    """`value` with the digits at `at` appended, how many did not fit, and where they end."""
    while np.uint8(data[at] - _ZERO) < 10:
        value, at = 10 * value + np.int64(data[at]) - _ZERO, at + _ONE
        if value >= _FULL_MANTISSA:
            break
    kept = at
    while np.uint8(data[at] - _ZERO) < 10:
        at += _ONE
    return value, np.int64(at - kept), at
