"""The compiled inner loop of the default receiver: filter pair, decision feedback, timing and gain."""

import math

import numba
import numpy as np

from dmf.golden.formats import FEEDBACK_TAPS
from dmf.link.arrays import ComplexArray, FloatArray, IntArray, RealArray
from dmf.link.qam import nearest_label
from dmf.link.resample import PHASES
from dmf.receive.bursts import likeliest_symbols
from dmf.receive.pair import filter_symbols
from dmf.receive.simd import LANES, first_pair, load, multiply_add, spread, store

BLOCK = 64  # symbols that share one set of interpolated taps and one update of the loops
BAD_BLOCKS = 4  # this many in a row mean that lock is lost
TAIL = 24  # a burst that shows in one block may have begun this near the end of the one before
MAX_CLOCK_OFFSET = 2e-3
assert FEEDBACK_TAPS == 2 + LANES // 2, "_decide_square is laid out for two scalar taps and one vector"
_SMOOTHING = 1 / 16

STATE = np.dtype(
    [
        ("position", float),  # of the next symbol's window, in samples
        ("period", float),  # samples per symbol, as the transmitter's clock has it
        ("gain", float),
        ("gain_slope", float),  # relative change per block
        ("mean", float),  # the samples' DC level
        ("carrier", float),  # radians by which one sample of delay turns the output
        ("turn", float),  # radians per symbol of a running carrier
        ("phase", float),  # of a running carrier, at the next symbol
        ("age", float),  # blocks' worth of evidence in the loops: the more, the slower they move
        ("oldest", float),
        ("smoothed_error", float),
        ("stop_error", float),  # a smoothed error that ends the run
        ("bad_error", float),  # a block above this error, or below `bad_power`, does not steer the loops
        ("bad_power", float),
        ("burst_error", float),  # a block above this error is decided again by a search
        ("mended_error", float),  # which is believed only below this one, since it can also fit noise
        ("bad_blocks", float),
    ]
)
LOG = np.dtype([(name, float) for name in ("position", "gain", "phase", "late", "error", "power")])
_FAST = {"reassoc", "contract", "nsz", "nnan", "arcp"}


@numba.njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def run_blocks(
    codes: IntArray,
    samples: FloatArray,
    origin: int,
    step: int,
    branches: FloatArray,
    table: FloatArray,
    feedback: ComplexArray,
    points: ComplexArray,
    side: int,
    forced: ComplexArray,
    history: ComplexArray,
    tails: ComplexArray,
    states: np.ndarray,
    symbols: ComplexArray,
    log: np.ndarray,
) -> int:
    """Fill `symbols` and `log` a block at a time, and return how many blocks were done.

    Of int16 `codes` and float32 `samples` one is empty; the other begins at stream index `origin`.
    `branches` holds the I and Q taps between zeros as wide as
    the interpolator `table`. The first decisions are replaced by `forced`. `history` is the latest
    decisions, newest first, and `tails` the last block's last TAIL pair outputs and decisions, in two rows.
    `side` is the levels per axis of a square constellation, or else 0.
    """
    state = states[0]
    reach = table.shape[1]
    width = branches.shape[1] - reach
    moved, weights = np.empty((2, width), np.float32), np.empty(reach, np.float32)
    forward, decided = np.empty(BLOCK, np.complex64), np.empty(BLOCK, np.complex64)
    ramp = np.empty(BLOCK, np.complex64)
    centred = np.empty((BLOCK - 1) * step + width, np.float32)
    for block in range(len(log)):
        # The block is filtered at a whole stride, exact at its middle; the carrier's turn mends the rest.
        drift = state.period - step
        middle = state.position + drift * (BLOCK - 1) / 2
        first = math.floor(middle) + 1 - reach // 2 - origin
        if not 0 <= first <= len(codes) + len(samples) - len(centred):
            return block
        if len(codes):
            _centre(codes[first:], np.float32(state.mean), centred)
        else:
            _centre(samples[first:], np.float32(state.mean), centred)
        _move_taps(branches, table, middle - math.floor(middle), weights, moved)
        filter_symbols(centred, moved, step, forward.view(np.float32))
        slope = state.carrier * drift
        _fill_ramp(ramp, state.gain, -state.phase - slope * (BLOCK - 1) / 2, slope - state.turn)
        _turn(forward, ramp)

        soft, told = symbols[block * BLOCK :][:BLOCK], forced[block * BLOCK :][:BLOCK]
        if side and not len(told):
            _decide_square(forward, feedback, side, history, soft, decided)
        else:
            _decide_any(forward, feedback, points, told, history, soft, decided)
        error, power, excess = _measure(forward, soft, decided)
        if error > state.burst_error and power >= state.bad_power and not len(told):
            _mend(forward, feedback, points, tails, min(error, state.mended_error), history, soft, decided)
            error, power, excess = _measure(forward, soft, decided)
        for k in range(TAIL):
            tails[0, k], tails[1, k] = forward[BLOCK - TAIL + k], decided[BLOCK - TAIL + k]

        late = excess.imag / state.carrier
        entry = log[block]
        entry.position, entry.gain, entry.phase = state.position, state.gain, state.phase
        entry.late, entry.error, entry.power = late, error, power
        state.position += BLOCK * state.period
        state.phase = (state.phase + BLOCK * state.turn) % (2 * math.pi)
        if error <= state.bad_error and power >= state.bad_power:
            state.bad_blocks = 0
            state.smoothed_error += _SMOOTHING * (error - state.smoothed_error)
            _steer(state, step, late, excess.real)
        else:
            state.bad_blocks += 1
        if state.bad_blocks >= BAD_BLOCKS or state.smoothed_error > state.stop_error:
            return block + 1
    return len(log)


@numba.njit(cache=True)
def loop_gains(age: float) -> tuple[float, float]:
    """A second-order loop's direct and integral gains: those of a straight-line fit to `age` blocks."""
    share = 1 / ((age + 1) * (age + 2))
    return (4 * age + 2) * share, 6 * share


@numba.njit(inline="always")
def _steer(state: np.record, step: int, late: float, too_loud: float) -> None:
    state.age = min(state.age + 1, state.oldest)
    direct, integral = loop_gains(state.age)
    state.position -= direct * late
    period = state.period - integral * late / BLOCK
    state.period = min(max(period, step * (1 - MAX_CLOCK_OFFSET)), step * (1 + MAX_CLOCK_OFFSET))
    too_loud = min(max(too_loud, -0.3), 0.3)
    state.gain_slope -= min(integral, 0.02) * too_loud
    state.gain *= 1 + state.gain_slope - direct * too_loud


@numba.njit(inline="always")
def _move_taps(
    branches: FloatArray, table: FloatArray, fraction: float, weights: FloatArray, moved: FloatArray
) -> None:
    reach, width = table.shape[1], moved.shape[1]
    row = min(int(fraction * PHASES), PHASES - 1)
    blend = np.float32(fraction * PHASES - row)
    for k in range(reach):
        weights[k] = table[row, k] + blend * (table[row + 1, k] - table[row, k])
    for at in range(0, width, LANES):
        i = q = spread(0)
        for k in range(reach):
            weight, source = spread(weights[k]), at + reach - k
            i = multiply_add(load(branches, source), weight, i)
            q = multiply_add(load(branches, source + width + reach), weight, q)
        store(moved, at, i)
        store(moved, at + width, q)


@numba.njit(cache=True, fastmath=_FAST)
def _fill_ramp(ramp: ComplexArray, size: float, phase: float, slope: float) -> None:
    value, turn = size * complex(math.cos(phase), math.sin(phase)), complex(math.cos(slope), math.sin(slope))
    for k in range(LANES):
        ramp[k] = value
        value *= turn
    turn *= turn
    turn *= turn
    leap = np.complex64(turn * turn)
    for k in range(LANES, BLOCK):
        ramp[k] = ramp[k - LANES] * leap


@numba.njit(cache=True, fastmath=_FAST)
def _centre(samples: RealArray, mean: np.float32, centred: FloatArray) -> None:
    for k in range(len(centred)):
        centred[k] = np.float32(samples[k]) - mean


@numba.njit(cache=True, fastmath=_FAST)
def _turn(forward: ComplexArray, ramp: ComplexArray) -> None:
    for k in range(len(forward)):
        forward[k] *= ramp[k]


@numba.njit(cache=True, fastmath={"contract", "nnan", "nsz"}, error_model="numpy")
def _decide_square(
    forward: ComplexArray,
    feedback: ComplexArray,
    side: int,
    history: ComplexArray,
    soft: ComplexArray,
    decided: ComplexArray,
) -> None:
    """Works in units of the grid, from its corner, so that a decision is one rounding and one clamp.

    Only the two newest decisions are on the critical path. What the other four owe to the coming symbols
    waits in one vector, which leaves enough registers.
    """
    top, zero = np.float32(side - 1), np.float32(0)
    spacing, centre = np.float32(math.sqrt(6 / (side * side - 1))), np.float32((side - 1) / 2)
    inverse, offset = np.float32(1) / spacing, np.complex64(complex(centre, centre) * (1 + feedback.sum()))
    soft_axes, decided_axes = soft.view(np.float32), decided.view(np.float32)
    for k in range(LANES // 2):
        soft[k], soft[k + LANES // 2] = -feedback[k + 2], -1j * feedback[k + 2]
    for_i, for_q = load(soft_axes, 0), load(soft_axes, LANES)
    owed = spread(0)
    for lag in range(FEEDBACK_TAPS - 1, 1, -1):
        level = _affine(history[lag], inverse, complex(centre, centre))
        owed = multiply_add(
            spread(level.real), for_i, multiply_add(spread(level.imag), for_q, first_pair(owed)[2])
        )
    newest = _affine(history[0], inverse, complex(centre, centre))
    older = _affine(history[1], inverse, complex(centre, centre))
    first_tap, second_tap = feedback[0], feedback[1]
    for k in range(len(soft)):
        soft[k] = _affine(forward[k], inverse, offset)
    for k in range(BLOCK):
        i, q, owed = first_pair(owed)
        value = _less(_less(soft[k] + complex(i, q), second_tap, older), first_tap, newest)
        owed = multiply_add(spread(older.real), for_i, multiply_add(spread(older.imag), for_q, owed))
        older = newest
        newest = complex(min(max(np.rint(value.real), zero), top), min(max(np.rint(value.imag), zero), top))
        soft[k], decided[k] = value, newest
    for at in range(0, 2 * BLOCK, LANES):
        store(soft_axes, at, multiply_add(load(soft_axes, at), spread(spacing), spread(-centre * spacing)))
        store(
            decided_axes, at, multiply_add(load(decided_axes, at), spread(spacing), spread(-centre * spacing))
        )
    for k in range(FEEDBACK_TAPS):
        history[k] = decided[BLOCK - 1 - k]


@numba.njit(inline="always")
def _affine(value: complex, scale: float, offset: complex) -> complex:
    return complex(value.real * scale + offset.real, value.imag * scale + offset.imag)


@numba.njit(inline="always")
def _less(value: complex, tap: complex, decision: complex) -> complex:
    """value - tap * decision, in an order that makes four fused multiply-adds."""
    return complex(
        value.real - tap.real * decision.real + tap.imag * decision.imag,
        value.imag - tap.imag * decision.real - tap.real * decision.imag,
    )


@numba.njit(cache=True, fastmath=_FAST)
def _decide_any(
    forward: ComplexArray,
    feedback: ComplexArray,
    points: ComplexArray,
    told: ComplexArray,
    history: ComplexArray,
    soft: ComplexArray,
    decided: ComplexArray,
) -> None:
    for k in range(BLOCK):
        value = forward[k]
        for lag in range(FEEDBACK_TAPS):
            value -= feedback[lag] * history[lag]
        for lag in range(FEEDBACK_TAPS - 1, 0, -1):
            history[lag] = history[lag - 1]
        soft[k] = value
        decided[k] = history[0] = told[k] if k < len(told) else points[nearest_label(points, value)]


@numba.njit(cache=True, fastmath=_FAST, error_model="numpy")
def _measure(
    forward: ComplexArray, soft: ComplexArray, decided: ComplexArray
) -> tuple[float, float, complex]:
    """A block's mean squared error, its forward power, and the complex share by which that is too large."""
    error = power = ideal = along = across = np.float32(0)
    for k in range(len(forward)):
        value, miss = forward[k], soft[k] - decided[k]
        clean = value - miss
        error += miss.real * miss.real + miss.imag * miss.imag
        power += value.real * value.real + value.imag * value.imag
        ideal += clean.real * clean.real + clean.imag * clean.imag
        along += miss.real * clean.real + miss.imag * clean.imag
        across += miss.imag * clean.real - miss.real * clean.imag
    ideal += np.float32(1e-6)
    return error / BLOCK, power / BLOCK, complex(along / ideal, across / ideal)


@numba.njit(cache=True)
def _mend(
    forward: ComplexArray,
    feedback: ComplexArray,
    points: ComplexArray,
    tails: ComplexArray,
    limit: float,
    history: ComplexArray,
    soft: ComplexArray,
    decided: ComplexArray,
) -> None:
    """Feed back the likeliest decisions instead, if that brings the block's error below `limit`."""
    longer = np.concatenate((tails[0, FEEDBACK_TAPS:], forward))
    likeliest = likeliest_symbols(longer, feedback, points, tails[1, :FEEDBACK_TAPS])
    new_history, new_soft = likeliest[:-BLOCK][::-1][:FEEDBACK_TAPS].copy(), soft.copy()
    new_decided = decided.copy()
    _decide_any(forward, feedback, points, likeliest[-BLOCK:], new_history, new_soft, new_decided)
    if _measure(forward, new_soft, new_decided)[0] < limit:
        for k in range(BLOCK):
            soft[k], decided[k] = new_soft[k], new_decided[k]
        for lag in range(FEEDBACK_TAPS):
            history[lag] = new_history[lag]
