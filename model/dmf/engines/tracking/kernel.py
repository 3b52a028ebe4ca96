"""The compiled inner loop of the software receivers: the filter pair, decisions, timing and gain."""

import math
from enum import IntEnum
from typing import NamedTuple

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray, RealArray
from dmf.dsp.feedback import (
    BLOCK,
    FAST_MATH,
    SQUARE_LAGS,
    block_errors,
    decide_any,
    decide_square,
    peak_error,
)
from dmf.dsp.fir import filter_symbols
from dmf.dsp.loops import fourth_powers, loop_step
from dmf.dsp.sequence import Effort, Labelling, detect, sure_error
from dmf.dsp.simd import LANES, load, store
from dmf.dsp.slicer import Slicer

MAX_CLOCK_OFFSET = 2e-3
LOOK_BACK = 16  # symbols at the end of a block, which the next one's sequence search may decide again
_BURST = 3.0  # a block's error over the usual, at which the search widens, as far as for a closed eye
_EFFORT = Effort(5.0, 8)  # enough for the loops and the fits; the output gets a wider search
LOSS_BLOCKS = 4  # bad blocks in a row, at an unusual power, that mean lock is lost
_BURST_BLOCKS = 16  # the same at the usual power, where they may be only a burst of wrong decisions
USUAL_POWERS = (0.6, 1.7)  # over the mean: chance takes one block in 10,000 outside these
_SMOOTHING = 1 / 16
_WIDEST_PHASE = 0.5  # radians, and
_WIDEST_GAIN = 0.3  # a share: the most that one block's measurement may ask for
_STEEPEST_GAIN = 0.2  # relative change in one block
SETTLED_AGE, _OLDEST = 20, 512  # the fewest and the most blocks that a settled loop averages
_JITTER = 1 / 640  # the share that each loop's own noise adds to the error power


class Steering(IntEnum):
    NONE = 0  # timing and gain are held
    DECISIONS = 1
    MOMENTS = 2  # the symbols' power and fourth power, which need no open eye


class Setup(NamedTuple):
    """What stays the same while one set of taps is in use."""

    step: int  # samples for each symbol, at the working rate
    bank: FloatArray  # from `tap_bank`, with
    lead: int
    feedback: ComplexArray  # as in `dsp.feedback`
    carrier: float  # radians by which one sample of delay turns the output
    turn: float  # radians for each symbol, of a running carrier
    steering: int
    fourth_moment: complex  # of the constellation; 0 if it is too small to steer by


class Limits(NamedTuple):
    """On a block's mean squared error against decisions, and on its forward power."""

    bad_error: float = math.inf  # a block above this is bad, and does not steer the loops
    quiet_power: float = 0.0  # so is one below this,
    quiet_error: float = 0.0  # unless its error is below this, as in a long run of small symbols
    believed_error: float = (
        0.0  # unless 0, doubtful blocks get a sequence search. Above this it may fit noise
    )
    stop_error: float = math.inf  # a smoothed error that ends the run
    most_strikes: float = math.inf  # as does this many strikes


STATE = np.dtype(
    [
        ("position", float),  # of the next symbol's window, in samples
        ("period", float),  # samples for each symbol, as the transmitter's clock has it
        ("phase", float),  # taken off the next symbol, in radians
        ("gain", float),
        ("gain_slope", float),  # relative change in each block
        ("mean", float),  # the samples' DC level
        ("usual_error", float),  # smoothed over good blocks
        ("usual_power", float),
        ("bad_blocks", float),  # in a row
        ("strikes", float),  # the same, with those at the usual power counted less
        ("is_unsettled", float),  # the last block's search ended with more than one path
    ]
)
TIMING, GAIN = range(2)  # the loops
# One row for each block. `late` is the timing error that it measured, `peak` its largest squared error
# on one axis, and `powers` each symbol's forward power.
LOG = np.dtype(
    [
        *((name, float) for name in ("position", "gain", "phase", "late", "error", "peak", "power")),
        ("is_bad", np.int64),
        ("powers", np.float32, BLOCK),
    ]
)


@numba.njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def run_blocks(
    codes: IntArray,
    samples: FloatArray,
    origin: int,
    setup: Setup,
    limits: Limits,
    slicer: Slicer,
    told: ComplexArray,
    states: np.ndarray,
    loops: np.ndarray,
    recent: ComplexArray,
    symbols: ComplexArray,
    decisions: ComplexArray,
    log: np.ndarray,
    first_block: int,
) -> tuple[int, bool]:
    """Fill `symbols`, `decisions` and `log` from a block on. Gives the next, and whether the samples ran out.

    Of int16 `codes` and float32 `samples` one is empty; the other begins at stream index `origin`. The first
    decisions are replaced by `told`. `recent` has shape (2, BLOCK + LOOK_BACK or more): the latest inputs
    of the slicer, and the latest decisions.
    """
    state, step, bank, feedback = states[0], setup.step, setup.bank, setup.feedback
    heard, decided = recent[0], recent[1]
    forward, ramp = np.empty(BLOCK, np.complex64), np.empty(BLOCK, np.complex64)
    spacing, recent_axes = slicer.gaps[:, 1].min(), recent.view(np.float32)
    symbol_axes, decision_axes = symbols.view(np.float32), decisions.view(np.float32)
    centred = np.empty((BLOCK - 1) * step + bank.shape[2], np.float32)
    is_square = slicer.side and feedback.shape[1] == SQUARE_LAGS
    for block in range(first_block, len(log)):
        # The block is filtered at a whole stride, with the taps nearest to its middle's timing.
        # The carrier's turn mends the rest.
        drift = state.period - step
        middle = state.position + drift * (BLOCK - 1) / 2
        first, fraction = math.floor(middle) - setup.lead - origin, middle - math.floor(middle)
        row = int(fraction * (len(bank) - 1) + 0.5)
        if not 0 <= first <= len(codes) + len(samples) - len(centred):
            return block, True
        for k in range(len(decided) - BLOCK):
            decided[k] = decided[k + BLOCK]
        if len(codes):
            _filter_block(codes[first:], np.float32(state.mean), bank[row], step, centred, forward)
        else:
            _filter_block(samples[first:], np.float32(state.mean), bank[row], step, centred, forward)
        early = fraction - row / (len(bank) - 1) - drift * (BLOCK - 1) / 2
        _fill_ramp(ramp, state.gain, setup.carrier * early - state.phase, setup.carrier * drift - setup.turn)
        _turn(forward, ramp)

        entry, soft, known = log[block], symbols[block * BLOCK :][:BLOCK], told[block * BLOCK :][:BLOCK]
        if is_square and not len(known):
            decide_square(forward, feedback, slicer.side, soft, decided)
        else:
            decide_any(forward, feedback, slicer, known, soft, decided)
        error, power, excess, variance = block_errors(forward, soft, decided, entry.powers)
        peak, searched = peak_error(soft, decided), error
        is_doubtful = state.is_unsettled or peak > sure_error(spacing, state.usual_error, _EFFORT.margin)
        state.is_unsettled = 0
        if is_doubtful and limits.believed_error and power >= limits.quiet_power and len(known) < BLOCK:
            noise = state.usual_error
            if error > _BURST * noise:
                noise = max(noise, min(error, spacing * spacing / 6))
            state.is_unsettled = _search(
                recent, feedback, slicer, noise, told, block * BLOCK, symbols, decisions
            )
            searched, power, excess, variance = block_errors(forward, soft, decided, entry.powers)
            error, peak = searched if searched < limits.believed_error else error, peak_error(soft, decided)
        for at in range(0, 2 * BLOCK, LANES):
            store(decision_axes, 2 * block * BLOCK + at, load(recent_axes, 4 * len(heard) - 2 * BLOCK + at))
        for at in range(2 * (BLOCK - LOOK_BACK), 2 * BLOCK, LANES):
            store(recent_axes, 2 * (len(heard) - 2 * BLOCK) + at, load(symbol_axes, 2 * block * BLOCK + at))
        gain_variance = variance
        if setup.steering == Steering.MOMENTS and not len(known):
            excess, gain_variance = complex((power / state.usual_power - 1) / 2, excess.imag), 1 / (4 * BLOCK)
            if setup.fourth_moment:
                turned, variance = _fourth_power_phase(soft, setup.fourth_moment)
                excess = complex(excess.real, turned)

        is_bad = error > limits.bad_error or (power < limits.quiet_power and error > limits.quiet_error)
        entry.position, entry.gain, entry.phase = state.position, state.gain, state.phase
        entry.late, entry.error, entry.power, entry.is_bad = excess.imag / setup.carrier, error, power, is_bad
        entry.peak = peak
        state.position += BLOCK * state.period
        state.phase = (state.phase + BLOCK * setup.turn) % (2 * math.pi)
        if is_bad:
            is_usual = USUAL_POWERS[0] < power / state.usual_power < USUAL_POWERS[1]
            state.bad_blocks += 1
            state.strikes += LOSS_BLOCKS / _BURST_BLOCKS if is_usual else 1
        else:
            state.bad_blocks = state.strikes = 0
            state.usual_error += _SMOOTHING * (searched - state.usual_error)
            if setup.steering == Steering.DECISIONS:
                state.usual_power += _SMOOTHING * (power - state.usual_power)
            if setup.steering != Steering.NONE:
                _steer(state, loops, step, setup.carrier, excess, variance, gain_variance)
        if state.strikes >= limits.most_strikes or state.usual_error > limits.stop_error:
            return block + 1, False
    return len(log), False


@numba.njit(inline="always")
def _steer(
    state: np.record,
    loops: np.ndarray,
    step: int,
    carrier: float,
    excess: complex,
    phase_variance: float,
    gain_variance: float,
) -> None:
    """In CAP a timing error shows as carrier phase, so that steers the clock."""
    scale = 4 / (_JITTER * state.usual_error)  # a loop passes 4 / age of its detector's variance
    turned = min(max(excess.imag, -_WIDEST_PHASE), _WIDEST_PHASE)
    direct, integral = loop_step(loops[TIMING], turned, phase_variance, _age(scale * phase_variance))
    state.position -= direct / carrier
    period = state.period - integral / carrier / BLOCK
    state.period = min(max(period, step * (1 - MAX_CLOCK_OFFSET)), step * (1 + MAX_CLOCK_OFFSET))
    too_loud = min(max(excess.real, -_WIDEST_GAIN), _WIDEST_GAIN)
    direct, integral = loop_step(loops[GAIN], too_loud, gain_variance, _age(scale * gain_variance))
    state.gain_slope = min(max(state.gain_slope - integral, -_STEEPEST_GAIN), _STEEPEST_GAIN)
    state.gain *= 1 + state.gain_slope - direct


@numba.njit(inline="always")
def _age(wanted: float) -> float:
    return min(max(wanted, SETTLED_AGE), _OLDEST)


@numba.njit(cache=True, fastmath=FAST_MATH)
def _fourth_power_phase(soft: ComplexArray, moment: complex) -> tuple[float, float]:
    """A block's phase error, and the variance of that."""
    phases = fourth_powers(soft, moment).imag
    return float(phases.mean()), float((phases * phases).mean() / BLOCK)


@numba.njit(cache=True)
def _search(
    recent: ComplexArray,
    feedback: ComplexArray,
    slicer: Slicer,
    noise: float,
    told: ComplexArray,
    row: int,
    symbols: ComplexArray,
    decisions: ComplexArray,
) -> bool:
    """Decide the block at that row again, and the end of the one before. Gives whether doubt remains."""
    soft, decided, order = (
        recent[0, -BLOCK - LOOK_BACK :],
        recent[1, -BLOCK - LOOK_BACK :],
        len(slicer.points),
    )
    _copy(symbols[row : row + BLOCK], soft[LOOK_BACK:])
    even = Labelling(np.zeros(order, np.float32), np.zeros(0, np.int16), 1.0)
    noises, peaks = np.full(2, noise, np.float32), np.full(2, 1e9, np.float32)
    no_llrs = np.zeros((0, 0), np.float32), np.zeros(0, np.bool_)
    is_unsettled = detect(
        soft,
        decided,
        feedback,
        slicer,
        even,
        _EFFORT,
        noises,
        peaks,
        told,
        np.full(1, LOOK_BACK - row),
        *no_llrs,
    )
    back = min(row, LOOK_BACK)
    _copy(soft[LOOK_BACK - back :], symbols[row - back :])
    _copy(decided[LOOK_BACK - back :], decisions[row - back :])
    return is_unsettled


@numba.njit(inline="always")
def _copy(source: ComplexArray, target: ComplexArray) -> None:
    for k in range(len(source)):
        target[k] = source[k]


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
