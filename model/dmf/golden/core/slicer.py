"""Decision feedback, the slicer, and the sums over a block that steer everything else."""

from typing import Any

import numba

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.core.state import LOCKED, SEARCHING
from dmf.golden.formats import FEEDBACK, FEEDBACK_TAPS, saturate

_TAIL_SHIFT = FEEDBACK.fraction - d.LEVEL_SHIFT


@numba.njit(cache=True, nogil=True)
def decide(soft: int, qam_code: int) -> tuple[int, int]:
    """The nearest level on one axis, and its Gray label."""
    spare = 2 - qam_code
    rank = min(max(soft >> d.LEVEL_SHIFT + 1, -4), 3) + 4 >> spare
    return (2 * rank + 1 << spare) - 8, rank ^ rank >> 1


@numba.njit(cache=True, nogil=True)
def error_of(soft: int, level: int) -> int:
    return saturate(soft - (level << d.LEVEL_SHIFT), d.ERROR_W)


@numba.njit(cache=True, nogil=True)
def across(i: int, q: int, symbol_i: int, symbol_q: int) -> int:
    """The part of i + jq that would turn the symbol: its product with the conjugate of that one's signs."""
    return q * _sign(symbol_i) - i * _sign(symbol_q)


@numba.njit(cache=True, nogil=True)
def slice_block(size: d.Dimensions, slicer: Any, block: Any, filtered: IntArray, out: Any) -> None:
    """Turn one block of FIR outputs, shape (32, 2), into `state.SLICED`, and leave its sums in `slicer`."""
    slicer.power = slicer.phase = slicer.strength = 0
    slicer.gradient[:] = 0
    if block.position >= 0:
        slicer.position, slicer.fresh = block.position, block.guides
    tail, past, gradient, feedback = slicer.tail, slicer.past, slicer.gradient, block.feedback
    for k in range(d.UPDATE_SYMBOLS):
        forward_i, forward_q = saturate(filtered[k, 0], d.SOFT_W), saturate(filtered[k, 1], d.SOFT_W)
        i = saturate(forward_i - (tail[0, 0] >> _TAIL_SHIFT), d.SOFT_W)
        q = saturate(forward_q - (tail[0, 1] >> _TAIL_SHIFT), d.SOFT_W)
        level_i, level_q = decide(i, slicer.qam_code)[0], decide(q, slicer.qam_code)[0]
        guided = (k > 0 or block.position < 0) and _is_guided(size, slicer)
        if guided:
            level_i, level_q = slicer.preamble[slicer.position, 0], slicer.preamble[slicer.position, 1]
        error_i = error_of(i, level_i)
        error_q = error_of(q, level_q)
        sign_i, sign_q = _sign(error_i), _sign(error_q)
        for lag in range(FEEDBACK_TAPS):
            tail[lag, 0] = tail[lag + 1, 0] + feedback[lag, 0] * level_i - feedback[lag, 1] * level_q
            tail[lag, 1] = tail[lag + 1, 1] + feedback[lag, 0] * level_q + feedback[lag, 1] * level_i
            gradient[lag, 0] += sign_i * past[lag, 0] + sign_q * past[lag, 1]
            gradient[lag, 1] += sign_q * past[lag, 0] - sign_i * past[lag, 1]
        for lag in range(FEEDBACK_TAPS - 1, 0, -1):
            past[lag, 0], past[lag, 1] = past[lag - 1, 0], past[lag - 1, 1]
        past[0, 0], past[0, 1] = level_i, level_q
        slicer.signs[k, 0], slicer.signs[k, 1] = sign_i, sign_q

        slicer.power += error_i * error_i + error_q * error_q
        if block.state == LOCKED or slicer.qam_code == 0:
            slicer.phase += across(error_i, error_q, i, q)
        elif abs(i) + abs(q) > d.CORNER_LEVELS << d.LEVEL_SHIFT:
            slicer.phase += 2 * across(i, q, i, q)

        strength = abs(forward_i) + abs(forward_q)
        slicer.strength += strength
        symbol = out[k]
        symbol.i, symbol.q = i, q
        symbol.in_frame = block.state != SEARCHING and (guided or not slicer.fresh)
        symbol.in_lock = symbol.in_frame and block.state == LOCKED
        symbol.guided, symbol.position, symbol.strength = guided, slicer.position, strength
        _follow_frame(size, slicer, i, q)


@numba.njit(cache=True, nogil=True)
def _is_guided(size: d.Dimensions, slicer: Any) -> bool:
    """Whether this symbol is of the preamble that has just moved the frame, and so is known.

    Feeding those back in place of decisions leaves no wrong one to spoil the first of the payload.
    `fresh` lasts from the move to that preamble's end.
    """
    in_preamble = slicer.position < d.PREAMBLE_SYMBOLS
    leads = (
        slicer.position > d.PREAMBLE_SYMBOLS and slicer.position >= size.frame_symbols - d.PREAMBLE_SYMBOLS
    )
    slicer.fresh = slicer.fresh and (in_preamble or leads)
    return bool(slicer.fresh and in_preamble)


@numba.njit(cache=True, nogil=True)
def _sign(value: int) -> int:
    return value >> 63 | 1


@numba.njit(cache=True, nogil=True)
def _follow_frame(size: d.Dimensions, slicer: Any, i: int, q: int) -> None:
    """Count the frame's symbols, and check that the preamble comes where it should."""
    position = slicer.position
    if position < d.PREAMBLE_SYMBOLS:
        slicer.mismatches += int(i ^ slicer.preamble[position, 0] < 0)
        slicer.mismatches += int(q ^ slicer.preamble[position, 1] < 0)
        slicer.mismatches = min(slicer.mismatches, d.MOST_MISMATCHES + 1)
    elif position == d.PREAMBLE_SYMBOLS:
        slicer.confirmed = slicer.mismatches <= d.MOST_MISMATCHES
        slicer.mismatches = 0
    slicer.position = 0 if position == size.frame_symbols - 1 else position + 1
