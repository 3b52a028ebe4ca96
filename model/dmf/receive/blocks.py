"""The compiled inner loop of the default receiver: the filter pair, decisions, timing and gain."""

import math

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray, RealArray
from dmf.dsp.fir import filter_symbols
from dmf.dsp.simd import LANES
from dmf.receive.decisions import BLOCK, FAST_MATH, decide_any, decide_square, measure, mend

BAD_BLOCKS = 4  # this many in a row mean that lock is lost
TAIL = 24  # a burst that shows in one block may have begun this near the end of the one before
MAX_CLOCK_OFFSET = 2e-3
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


@numba.njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def run_blocks(
    codes: IntArray,
    samples: FloatArray,
    origin: int,
    step: int,
    bank: FloatArray,
    lead: int,
    feedback: ComplexArray,
    points: ComplexArray,
    side: int,
    forced: ComplexArray,
    history: ComplexArray,
    tails: ComplexArray,
    states: np.ndarray,
    symbols: ComplexArray,
    log: np.ndarray,
) -> tuple[int, bool]:
    """Fill `symbols` and `log` a block at a time. Gives the blocks done, and whether the samples ran out.

    Of int16 `codes` and float32 `samples` one is empty; the other begins at stream index `origin`.
    `bank` and `lead` are from `pair.tap_bank`. The first decisions are replaced by `forced`. `history` is the
    latest decisions, newest first, and `tails` the last block's last TAIL pair outputs and decisions, in two
    rows. `side` is the levels per axis of a square constellation, or else 0.
    """
    state = states[0]
    forward, decided = np.empty(BLOCK, np.complex64), np.empty(BLOCK, np.complex64)
    ramp = np.empty(BLOCK, np.complex64)
    centred = np.empty((BLOCK - 1) * step + bank.shape[2], np.float32)
    for block in range(len(log)):
        # The block is filtered at a whole stride, with the taps nearest to its middle's timing.
        # The carrier's turn mends the rest.
        drift = state.period - step
        middle = state.position + drift * (BLOCK - 1) / 2
        first, fraction = math.floor(middle) - lead - origin, middle - math.floor(middle)
        row = int(fraction * (len(bank) - 1) + 0.5)
        if not 0 <= first <= len(codes) + len(samples) - len(centred):
            return block, True
        if len(codes):
            _filter_block(codes[first:], np.float32(state.mean), bank[row], step, centred, forward)
        else:
            _filter_block(samples[first:], np.float32(state.mean), bank[row], step, centred, forward)
        early = fraction - row / (len(bank) - 1) - drift * (BLOCK - 1) / 2
        _fill_ramp(ramp, state.gain, state.carrier * early - state.phase, state.carrier * drift - state.turn)
        _turn(forward, ramp)

        soft, told = symbols[block * BLOCK :][:BLOCK], forced[block * BLOCK :][:BLOCK]
        if side and not len(told):
            decide_square(forward, feedback, side, history, soft, decided)
        else:
            decide_any(forward, feedback, points, told, history, soft, decided)
        error, power, excess = measure(forward, soft, decided)
        if error > state.burst_error and power >= state.bad_power and not len(told):
            mend(forward, feedback, points, tails, min(error, state.mended_error), history, soft, decided)
            error, power, excess = measure(forward, soft, decided)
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
            return block + 1, False
    return len(log), False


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


@numba.njit(cache=True, fastmath=FAST_MATH)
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


@numba.njit(cache=True, fastmath=FAST_MATH)
def _filter_block(
    samples: RealArray,
    mean: np.float32,
    branches: FloatArray,
    step: int,
    centred: FloatArray,
    forward: ComplexArray,
) -> None:
    for k in range(len(centred)):
        centred[k] = np.float32(samples[k]) - mean
    filter_symbols(centred, branches, step, forward.view(np.float32), samples[len(centred) :])


@numba.njit(cache=True, fastmath=FAST_MATH)
def _turn(forward: ComplexArray, ramp: ComplexArray) -> None:
    for k in range(len(forward)):
        forward[k] *= ramp[k]
