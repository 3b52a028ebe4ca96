"""How many symbols a receiver must see before its taps are good.

Receivers here refine on what they have buffered before they emit it, so their output shows no learning
curve. Instead each gets a capture cut short, and the taps that it ends with are tried on a later frame.
"""

import math
from collections.abc import Sequence

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.fir import filter_pair
from dmf.link.errors import DmfError
from dmf.link.filters import clean, taps_at
from dmf.link.frame import frame_symbols
from dmf.link.playback import Playback
from dmf.link.simulator import Simulator
from dmf.measure.quality import evm_percent
from dmf.receive.reception import Reception
from dmf.sweep.oracles import oracles
from dmf.sweep.rows import Scorer

CONVERGED = 1.10  # times the feedback oracle's EVM
_TIMINGS_SYMBOLS = np.linspace(-1 / 8, 1 / 8, 25)


def learning_curves(simulator: Simulator, scorer: Scorer, counts: Sequence[int]) -> dict[str, list[float]]:
    """For each receiver and each count of symbols seen, its taps' EVM over the feedback oracle's.

    The preamble is among those symbols. Where a receiver refuses so short a capture, the ratio is infinite.
    """
    link = simulator.link
    playback = Playback(simulator, 2, link.working_rate_hz)
    samples, sent = playback.read(), frame_symbols(link)
    step, start = link.samples_per_symbol, playback.start_sample
    samples, start = samples[start - link.tap_count :], link.tap_count  # nothing to learn from before it
    later = samples[start + (len(sent) - link.span_symbols) * step :]
    best = oracles(link, later, sent).evm_percent("feedback")
    cleaned = clean(link, samples)

    def ratio(name: str, count: int) -> float:
        seen = samples[: start + count * step + link.tap_count]
        try:
            reception = scorer.receiver(name, link).receive(seen, rate_hz=link.working_rate_hz)
        except DmfError:
            return math.inf
        return _frozen_evm_percent(reception, cleaned, sent) / best

    return {name: [ratio(name, count) for count in counts] for name in scorer.receivers}


def symbols_to_converge(counts: Sequence[int], ratios: Sequence[float]) -> int | None:
    """The count from which the ratio stays within CONVERGED, if there is one."""
    return next((count for k, count in enumerate(counts) if max(ratios[k:]) <= CONVERGED), None)


def _frozen_evm_percent(reception: Reception, cleaned: FloatArray, sent: ComplexArray) -> float:
    """The taps on the second frame, with the best timing and gain, and with the true symbols fed back."""
    link, step = reception.link, reception.link.samples_per_symbol
    fed_back = sum(
        tap * np.roll(symbols, lag)
        for taps, symbols in ((reception.feedback_taps, sent), (reception.image_feedback_taps, sent.conj()))
        for lag, tap in enumerate(taps, 1)
    )

    def evm_at(offset_symbols: float) -> float:
        taps, start = taps_at(
            link, reception.taps, reception.start_sample + (len(sent) + offset_symbols) * step
        )
        forward = filter_pair(cleaned[start:], taps, step)[: len(sent)]
        gain = np.vdot(forward, sent + fed_back) / np.vdot(forward, forward)
        return evm_percent(gain * forward - fed_back, sent)

    return min(map(evm_at, _TIMINGS_SYMBOLS))
