"""The paper's two receivers: the CMF, and the pair that the network deforms. Neither tracks anything."""

from collections.abc import Callable

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.fir import filter_pair
from dmf.golden.formats import BLOCK_SYMBOLS
from dmf.link.config import LinkConfig
from dmf.link.filters import clean, low_pass_taps, taps_at
from dmf.link.pulse import matched_taps
from dmf.measure.quality import evm_percent, unbiasing_gain
from dmf.network.features import extract_features
from dmf.network.inference import predict
from dmf.network.model import Model
from dmf.receive.diagnosis import check_payload
from dmf.receive.known import Known
from dmf.receive.output import Output
from dmf.receive.search import Search
from dmf.receive.sync import exact_start
from dmf.receive.tape import Tape, Waiting

_SYNC_SYMBOLS = 1024
Filter = Callable[[int, int], ComplexArray]  # (first symbol, count) -> outputs


def run(
    link: LinkConfig, model: Model | None, fixed: bool, known: Known, tape: Tape, output: Output
) -> Waiting[None]:
    """The known symbols serve for sync, for one complex gain and for the yield to the CMF."""
    step, margin = link.samples_per_symbol, 2 * link.tap_count + 2 * len(low_pass_taps(link))
    match = yield from Search(link, tape, known, _SYNC_SYMBOLS).first_certain(margin)
    origin, stop = match.start - step, match.start + BLOCK_SYMBOLS * step
    yield from tape.wait_for(stop + margin)
    mean, rms = tape.level(match.start, stop)
    block = (tape.view(origin, stop + link.tap_count, mean) - np.float32(mean)) / np.float32(rms)
    captured = slice(max(0, -origin), tape.length - origin)
    sent = match.convention.as_sent(link, known.symbols[:BLOCK_SYMBOLS])
    start = origin + exact_start(link, block, sent, step)

    def fitting(first: int) -> int:
        return min(BLOCK_SYMBOLS, tape.windows_from(start, step, link.tap_count) - first)

    def make_filter(taps: ComplexArray) -> Filter:
        taps, whole = _placed(link, taps, start, fixed)

        def outputs(first: int, count: int) -> ComplexArray:
            begin = whole + first * step
            samples = tape.view(begin, begin + (count - 1) * step + len(taps), mean) - np.float32(mean)
            filtered = _filter(link, taps, samples, rms, fixed)
            turn = match.convention.turn(link) * np.arange(first, first + count)
            return match.convention.orient(filtered) * np.exp(-1j * turn)

        return outputs

    candidates = [matched_taps(link)] + ([_deformed(link, model, block[captured], fixed)] if model else [])
    filters = [make_filter(taps) for taps in candidates]
    trials = [outputs(0, fitting(0)) for outputs in filters]
    reference = known.symbols[: len(trials[0])]
    best = int(np.argmin([evm_percent(trial[: len(reference)], reference) for trial in trials]))
    gain = unbiasing_gain(trials[best][: len(reference)], reference)
    if len(known.symbols) == known.train:
        check_payload(link, gain * trials[best], reference)
    output.start_sample, output.taps = start, match.convention.orient(candidates[best])
    output.note(*match.convention.notes())
    if model and not best:
        output.note(
            "The deformed pair did no better on the known symbols, so the receiver yielded to the CMF."
        )
    if model and model.link.qam != link.qam:
        output.note(
            f"This network learnt {model.link.qam}-QAM alone; `dmf train --qam` teaches it another order."
        )

    first, symbols = 0, trials[best]
    while True:
        output.emit((gain * symbols).astype(np.complex64))
        first += len(symbols)
        tape.release(start + first * step - margin)
        yield from tape.wait_for(start + (first + BLOCK_SYMBOLS) * step + margin)
        if fitting(first) < 1:
            return
        symbols = filters[best](first, fitting(first))


def _deformed(link: LinkConfig, model: Model, block: FloatArray, fixed: bool) -> ComplexArray:
    if fixed:
        from dmf.receive.paper_fixed import predict_taps

        return predict_taps(model, block)
    return predict(model, extract_features(link, clean(link, block)))[0]


def _placed(link: LinkConfig, taps: ComplexArray, start: float, fixed: bool) -> tuple[ComplexArray, int]:
    """The taps to run and their whole start. In float they include the low-pass, which the hardware omits."""
    moved, whole = taps_at(link, taps, start)
    if fixed:
        spare = round(start) - whole
        return moved[spare : spare + link.tap_count], round(start)
    low_pass = low_pass_taps(link)
    return np.convolve(moved, low_pass), whole - len(low_pass) // 2


def _filter(
    link: LinkConfig, taps: ComplexArray, samples: FloatArray, rms: float, fixed: bool
) -> ComplexArray:
    if fixed:
        from dmf.receive.paper_fixed import run_filter

        return run_filter(link, taps, samples, rms)
    return filter_pair(samples, taps, link.samples_per_symbol) / np.float32(rms)
