"""The default receiver with --fixed: a capture played through the golden model of the hardware's core.

The capture passes once. All that is added is its scaling to converter codes, and silence to empty the delay.
The rest of this package only finds which row each of the core's symbols belongs on.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dmf.dsp.arrays import FloatArray, IntArray
from dmf.engines.fixed.framing import Framer
from dmf.engines.fixed.opening import Opening
from dmf.engines.fixed.presence import Presence
from dmf.golden.core import dimensions as d
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import Settings, clock_ppm, preamble_levels
from dmf.golden.formats import CONVERTER_PEAK, FEEDBACK, FEEDBACK_TAPS, LANES, TAP, Scaling
from dmf.link.config import LinkConfig
from dmf.link.convention import Convention
from dmf.link.errors import NoFrameError
from dmf.network.model import Model
from dmf.receive.buffer import Waiting
from dmf.receive.engine import Job, Options, Status

_HEAD_SYMBOLS = 100_000  # from which the scaling is set
_PIECE_SAMPLES = 1 << 19
_STRETCH_SAMPLES = (
    8192  # the loudest of which sets the scaling, so that a burst in a long quiet does not clip
)
_CLIPPED_SHARE = 0.01  # of a piece's samples: more than a spike or the signal's own peaks account for
_USUAL_SHARE = 0.5  # of the symbols: a canceller that suits the link corrects far more


def run(
    options: Options,
    job: Job,
    make_core: Callable[[LinkConfig, Model | None, Settings], Core] = Core,
) -> Waiting[None]:
    link, known, buffer, status = job.link, job.known, job.buffer, job.status
    core = make_core(link, options.model, Settings(link.qam, preamble_levels(known.preamble, link.qam)))
    if options.canceller:
        core.canceller.load(options.canceller.weights)
    head = _HEAD_SYMBOLS * link.samples_per_symbol
    yield from buffer.wait_for(head + 1)
    converter = _Converter(buffer.view(0, min(buffer.length, head), 0))
    opening, presence = Opening(job), Presence(link)
    framer = Framer(job, core, opening, presence)

    done = 0
    while not buffer.ended or done < buffer.length:
        yield from buffer.wait_for(done + _PIECE_SAMPLES)
        samples = buffer.view(done, min(buffer.length, done + _PIECE_SAMPLES), 0)
        done += len(samples)
        codes = converter.codes(samples, may_rescale=not core.locked)
        presence.add(samples - np.float32(converter.scaling.mean))
        symbols = core.push(codes)
        if not framer.started:
            yield from opening.search(done, core.first_frame_sample)
        framer.add(symbols)
        _describe(link, core, status)
        buffer.release(done - opening.lookback)
    framer.add(_flush(link, core, done))
    _describe(link, core, status)

    if not framer.started:
        raise opening.failure()
    if not framer.locked:
        raise NoFrameError(
            f"holds the preamble, but the core never locked. It needs about {d.SOLVED_SYMBOLS} symbols of "
            f"{link.qam}-QAM with an open eye: check --qam, or try without --fixed."
        )
    framer.finish()
    status.note(*Convention(flipped=core.flipped).notes())
    if options.model is None:
        status.note("No model fits this link, so the solver started from the CMF, with no prediction.")
    if options.canceller:
        status.note(_canceller_note(core))
    if converter.clipped:
        status.note("The level rose so far that the core's input clipped.")


class _Converter:
    """Keeps one scaling, unless the level outgrows it while there is no lock to lose."""

    def __init__(self, head: FloatArray) -> None:
        self.scaling, self.clipped = _scaling(head), False

    def codes(self, samples: FloatArray, may_rescale: bool) -> IntArray:
        codes = self.scaling.codes(samples)
        if np.count_nonzero(np.abs(codes) >= CONVERTER_PEAK - 1) > _CLIPPED_SHARE * len(codes):
            if may_rescale:
                self.scaling = _scaling(samples)
                return self.codes(samples, may_rescale=False)
            self.clipped = True
        return codes


def _scaling(samples: FloatArray) -> Scaling:
    return Scaling.of(samples, 1 + len(samples) // _STRETCH_SAMPLES)


def _flush(link: LinkConfig, core: Core, length: int) -> Any:
    """The symbols that are still in the delay, as far as their windows lie in a capture of that length."""
    step = link.samples_per_symbol
    symbols = core.push(np.zeros(LANES * core.size.latency_words + 2 * d.UPDATE_SYMBOLS * step, np.int16))
    beyond = (core.next_sample + link.tap_count - length - step // 2) // step
    return symbols[: len(symbols) - beyond]


def _canceller_note(core: Core) -> str:
    share = core.canceller["corrected"] / max(core.canceller["judged"], 1)
    advice = " It was bypassed where it did not help: train it on this link." * (share < _USUAL_SHARE)
    return f"The canceller corrected {share:.0%} of the symbols.{advice}"


def _describe(link: LinkConfig, core: Core, status: Status) -> None:
    if core.locked or not len(status.taps):
        taps = core.taps @ np.array([1, 1j])
        status.taps = taps[:-FEEDBACK_TAPS] / 2**TAP.fraction
        status.feedback_taps = taps[-FEEDBACK_TAPS:] / 2**FEEDBACK.fraction
        status.clock_ppm = clock_ppm(link, core.clock_rate)
