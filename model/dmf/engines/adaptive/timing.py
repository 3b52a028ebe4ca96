"""Finding a new lock's timing and clock offset."""

import math
from dataclasses import replace

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.feedback import BLOCK
from dmf.dsp.loops import fourth_powers
from dmf.dsp.resample import interpolate
from dmf.dsp.transforms import fast_size
from dmf.engines.tracking.equaliser import Equaliser
from dmf.engines.tracking.lock import Lock, Site
from dmf.engines.tracking.retiming import sampled
from dmf.engines.tracking.tracker import Trace, Tracker
from dmf.link.filters import link_interpolator
from dmf.link.qam import fourth_moment

_MATCH_REACH = 1.5  # symbols, by which the best timing may differ from the CMF's match
_TIMINGS = 96  # tried in each symbol
_WIDEST_CLOCK, _USUAL_CLOCK = 6e-4, 1e-4  # offsets: the most that is searched, and the prior's width
_CLOCKS = 121  # tried on the preamble
_BLIND_BLOCKS = (16, 48, 157)  # each estimate of the clock keeps the next, longer stretch in time
_OVERSAMPLING = 8  # of the fourth power's spectrum
_SAME_CLOCK_ODDS = 4.0  # log-odds that a blind estimate must gain to replace the one before
_WANDERING = 2.5  # the timing's variance about a straight line, over its noise's, that shows a curve
_SMOOTHED_BLOCKS = 13  # over which a wandering clock is taken to follow a parabola


def preamble_odds(site: Site, lags: int, error: float) -> float:
    """The log-odds of the preamble being there, given an equaliser's error on it."""
    scored = site.preamble[lags:]
    return len(scored) * math.log(np.mean(np.abs(scored) ** 2) / max(error, 1e-9))


def timed(site: Site, guess: Equaliser) -> Lock:
    """The guess at the timing and complex gain that suit the preamble best."""
    return retimed(Lock(site, guess, site.near, site.link.samples_per_symbol, 1), site.preamble, _MATCH_REACH)


def retimed(lock: Lock, symbols: ComplexArray, reach_symbols: float) -> Lock:
    """The same for any first symbols, within that reach of the lock's own timing."""
    site, guess = lock.site, lock.equaliser
    link, step, table = site.link, site.link.samples_per_symbol, link_interpolator(site.link)
    reach, rate = math.ceil(reach_symbols * step), lock.period / step
    before = reach + table.shape[1] // 2 - 1
    count = len(symbols) * step + 2 * before + link.tap_count + 1
    samples = sampled(
        link, site.buffer, site.mean, np.array([lock.position - before * rate]), np.array([rate]), count
    )
    offsets, counts = np.arange(0, 2 * reach, step / _TIMINGS), np.arange(guess.lags, len(symbols))
    i, q = (
        interpolate(
            np.correlate(samples[0], branch.astype(np.float32)),
            offsets + step * guess.lags,
            step,
            len(counts),
            table,
        )
        for branch in (guess.taps.real / site.rms, guess.taps.imag / site.rms)
    )
    outputs = (i + 1j * q) * np.exp(-1j * site.convention.turn(link) * counts)
    wanted = (symbols + guess.fed_back(symbols))[guess.lags :]
    gains = outputs.conj() @ wanted / ((np.abs(outputs) ** 2).sum(axis=1) + 1e-30)
    errors = np.mean(np.abs(gains[:, None] * outputs - wanted) ** 2, axis=1)
    best = int(errors.argmin())
    equaliser = replace(guess, taps=guess.taps * np.vdot(wanted, wanted) / np.vdot(wanted, outputs[best]))
    position, error = lock.position + offsets[best] - reach, float(errors[best])
    return Lock(site, equaliser, position, lock.period, error, preamble_odds(site, guess.lags, error))


def clocked(lock: Lock) -> Lock:
    """The lock at the clock offset that the preamble's turning suggests, if it suggests one."""
    site, first = lock.site, lock.equaliser.lags
    preamble, step = site.preamble, site.link.samples_per_symbol
    soft = Tracker(lock).held().run(-(-len(preamble) // BLOCK), preamble).symbols[: len(preamble)]
    fed_back = lock.equaliser.fed_back(preamble)
    forward, wanted = (soft + fed_back)[first:], (preamble + fed_back)[first:]
    time = np.arange(len(forward)) - (len(forward) - 1) / 2
    offsets = np.linspace(-_WIDEST_CLOCK, _WIDEST_CLOCK, _CLOCKS)
    turns = np.exp(1j * site.convention.carrier(site.link) * np.outer(offsets * step, time))
    errors = (np.abs(forward * turns - wanted) ** 2).mean(axis=1)
    drift = step * offsets[(len(forward) * np.log(errors + 1e-9) + _unlikeliness(offsets)).argmin()]
    return _drifted(lock, drift, first + (len(forward) - 1) / 2)


def clocked_blindly(lock: Lock) -> Lock:
    """The lock at the clock offset that stops its output's fourth power turning. The eye may be closed."""
    site, moment = lock.site, fourth_moment(lock.site.link)
    step, middle = site.link.samples_per_symbol, len(site.preamble) / 2
    turn_for_offset = 4 * site.convention.carrier(site.link) * step
    captured = site.buffer.windows_from(lock.position, lock.period, site.link.tap_count) // BLOCK
    for blocks in _BLIND_BLOCKS if abs(moment) > 1e-3 else ():
        values = fourth_powers(Tracker(lock).held().run(max(min(blocks, captured), 2)).symbols, moment)
        turns = 2 * np.pi * np.fft.fftfreq(size := fast_size(_OVERSAMPLING * len(values)))
        is_near = np.abs(turns) <= abs(turn_for_offset) * _WIDEST_CLOCK
        in_phase = (np.fft.fft(values, size)[is_near] * np.exp(1j * turns[is_near] * middle)).real
        offsets = -turns[is_near] / turn_for_offset
        # The moment's size is not assumed, since shaped symbols have hardly any.
        odds = in_phase.clip(0) ** 2 / (np.vdot(values, values).real + 1e-30)
        odds -= _unlikeliness(offsets + lock.period / step - 1)
        if odds.max() > odds[0] + _SAME_CLOCK_ODDS:
            lock = _drifted(lock, step * offsets[odds.argmax()], middle)
    return lock


def smoothed(lock: Lock, trace: Trace) -> tuple[Lock, FloatArray]:
    """The position of each block, from the timing that each measured, and the lock that starts on those.

    They lie on a straight line, unless the clock wanders.
    """
    starts = np.arange(len(trace)) * BLOCK
    is_sound = trace.log["is_bad"] == 0
    if is_sound.sum() < 2:
        return lock, lock.position + lock.period * starts
    middles = starts + BLOCK / 2
    measured = trace.log["position"] - trace.log["late"] - lock.position - lock.period * starts
    drift, offset = np.polyfit(middles[is_sound], measured[is_sound], 1)
    off_line = np.interp(middles, middles[is_sound], (measured - offset - drift * middles)[is_sound])
    curve: FloatArray = np.zeros(len(trace))
    bend = 0.0
    if len(trace) > _SMOOTHED_BLOCKS and off_line.var() > _WANDERING * np.diff(off_line).var() / 2:
        curve = _local_parabolas(off_line)
        bend = (curve[1] - curve[0]) / BLOCK
    positions = lock.position + offset + (lock.period + drift) * starts + curve
    return replace(lock, position=positions[0], period=lock.period + drift + bend), positions


def _local_parabolas(values: FloatArray) -> FloatArray:
    """Savitzky and Golay's smoother, half a step earlier: from each block's middle to its start."""
    places, half = np.arange(_SMOOTHED_BLOCKS), _SMOOTHED_BLOCKS // 2
    weights = np.vander(places - 0.5, 3) @ np.linalg.pinv(np.vander(places, 3))
    inner = np.correlate(values, weights[half], "valid")
    return np.r_[weights[:half] @ values[: len(places)], inner, weights[half + 1 :] @ values[-len(places) :]]


def _unlikeliness(offsets: FloatArray) -> FloatArray:
    """-ln of a prior on the clock offset, with heavy tails."""
    return 2 * np.log1p((offsets / _USUAL_CLOCK) ** 2)


def _drifted(lock: Lock, drift: float, fixed_symbol: float) -> Lock:
    return replace(lock, position=lock.position - drift * fixed_symbol, period=lock.period + drift)
