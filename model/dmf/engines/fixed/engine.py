"""The default receiver with --fixed: a capture played through the golden model of the hardware's core."""

from collections.abc import Callable

import numpy as np

from dmf.dsp.arrays import FloatArray, IntArray
from dmf.engines.fixed.framing import LOCK_SYMBOLS, Framer
from dmf.golden.core import dimensions as d
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import Settings, clock_ppm, preamble_levels
from dmf.golden.formats import CONVERTER_PEAK, CONVERTER_RMS, FEEDBACK, FEEDBACK_TAPS, LANES, TAP, convert
from dmf.link.config import LinkConfig
from dmf.link.errors import NoFrameError
from dmf.network.model import Model
from dmf.receive.buffer import Waiting
from dmf.receive.diagnosis import likely_cause
from dmf.receive.engine import Job, Options, Status
from dmf.receive.search import MissingFrameError

TWO_PASS_SYMBOLS = 100_000  # a longer capture passes once, as a live signal does
_PIECE_SAMPLES = 1 << 19
_CLIPPED_SHARE = 0.01


def run(
    options: Options,
    job: Job,
    make_core: Callable[[LinkConfig, Model, Settings], Core] = Core,
) -> Waiting[None]:
    link, known, buffer, status = job.link, job.known, job.buffer, job.status
    assert options.model is not None
    core = make_core(link, options.model, Settings(link.qam, preamble_levels(known.preamble, link.qam)))
    head = TWO_PASS_SYMBOLS * link.samples_per_symbol
    yield from buffer.wait_for(head + 1)
    converter = _Converter(buffer.view(0, min(buffer.length, head), 0))
    rehearsed = (
        _rehearse(core, converter.codes(buffer.view(0, buffer.length, 0))) if buffer.length <= head else 0
    )
    framer = Framer(job, core.size, rehearsed)

    done = 0
    while not buffer.ended or done < buffer.length:
        yield from buffer.wait_for(done + _PIECE_SAMPLES)
        samples = buffer.view(done, min(buffer.length, done + _PIECE_SAMPLES), 0)
        done += len(samples)
        framer.add(core.push(converter.codes(samples, may_rescale=not core.locked)), done)
        _describe(link, core, status)
        buffer.release(done)
    flush = core.size.delay_words + 3 * d.UPDATE_SYMBOLS * core.size.symbol_words
    framer.finish(core.push(np.zeros(LANES * flush, np.int16)), done)
    _describe(link, core, status)

    if not framer.found_preamble:
        raise MissingFrameError(
            f"holds no frame that the core can find. {likely_cause(link, converter.loudest)} "
            "The core does not take a flipped Q or a running carrier, which the float receiver does."
        )
    if not framer.started:
        raise NoFrameError(
            f"holds the preamble, but the core never locked. It needs {LOCK_SYMBOLS} symbols of "
            f"{link.qam}-QAM with an open eye: check --qam, or try without --fixed."
        )
    if rehearsed:
        status.note("The capture passed through the core twice, the first time only to converge.")
    if converter.clipped:
        status.note("The level rose so far that the core's input clipped.")


class _Converter:
    """Puts samples of any level and DC into the converter's range."""

    def __init__(self, head: FloatArray) -> None:
        self.clipped = False
        self._fit(head)

    def codes(self, samples: FloatArray, may_rescale: bool = False) -> IntArray:
        codes = convert((samples - self._mean) * self._scale)
        if np.count_nonzero(np.abs(codes) >= CONVERTER_PEAK - 1) > _CLIPPED_SHARE * len(codes):
            if may_rescale:
                self._fit(samples)
                return self.codes(samples)
            self.clipped = True
        return codes

    def _fit(self, samples: FloatArray) -> None:
        self._mean = np.float32(samples.mean(dtype=float))
        centred = samples - self._mean
        peak = float(np.abs(centred).max()) or 1
        centred /= np.float32(peak)
        stretches = np.array_split(centred, 1 + len(centred) // 8192)
        powers = [float(stretch @ stretch) / len(stretch) for stretch in stretches]
        self._scale = np.float32(CONVERTER_RMS / peak / (max(powers) ** 0.5 or 1))
        self.loudest = centred[max(int(np.argmax(powers)) - 8, 0) * 8192 :][: 16 * 8192].copy()


def _rehearse(core: Core, codes: IntArray) -> int:
    """Play the capture, looped to fill a feature block if need be, then silence until the guard is done.

    Quiet ends are left out, since the feature engine takes its range from a block's first samples.
    """
    loud = np.abs(codes) >= CONVERTER_RMS
    codes = codes[loud.argmax() : len(codes) - loud[::-1].argmax()]
    size = core.size
    trial_words = 4 * size.job_blocks * d.UPDATE_SYMBOLS * size.symbol_words
    played = np.resize(codes, max(len(codes), LANES * size.feature_words))
    core.push(played)
    silence = np.zeros(LANES * (d.PREDICTION_DEADLINE + trial_words), np.int16)
    core.push(silence)
    return len(played) + len(silence)


def _describe(link: LinkConfig, core: Core, status: Status) -> None:
    if core.locked or not len(status.taps):
        taps = core.taps @ np.array([1, 1j])
        status.taps = taps[:-FEEDBACK_TAPS] / 2**TAP.fraction
        status.feedback_taps = taps[-FEEDBACK_TAPS:] / 2**FEEDBACK.fraction
        status.clock_ppm = clock_ppm(link, core.clock_rate)
