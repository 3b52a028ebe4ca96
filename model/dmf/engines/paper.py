"""The paper's two receivers: the CMF, and the pair that the network deforms.

Neither tracks timing or gain. They start afresh at a preamble that shows that their output has slipped.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.feedback import BLOCK
from dmf.dsp.least_squares import unbiased_error, unbiasing_gain
from dmf.engines.tracking import supervisor
from dmf.engines.tracking.equaliser import Equaliser
from dmf.engines.tracking.kernel import Steering
from dmf.engines.tracking.lock import OPEN_ERROR, Lock, Site
from dmf.engines.tracking.segment import Segment
from dmf.engines.tracking.tracker import Tracker
from dmf.golden.formats import BLOCK_SYMBOLS
from dmf.link.filters import clean, low_pass_taps, taps_at
from dmf.link.known import Known
from dmf.link.pulse import matched_taps
from dmf.link.slicer import closed_eye_error, nearest_points
from dmf.network.features import extract_features, without_upsets
from dmf.network.inference import predict
from dmf.network.model import Model
from dmf.receive.buffer import Waiting
from dmf.receive.engine import Job, Options
from dmf.receive.payload import check_payload
from dmf.receive.sync import CERTAIN, exact_start

_CHECKED_SYMBOLS = 512  # of payload: a clock offset, which these receivers do not follow, spoils later ones
_USUAL_SHARES = (0.25, 4.0)  # of the median power, outside which a block is a dropout or a glitch


def run(options: Options, job: Job) -> Waiting[None]:
    def render(segment: Segment, _: list[int]) -> tuple[ComplexArray, None]:
        return _in_integers(segment) if options.fixed else segment.symbols, None

    return supervisor.run(job, _Pair(options.model, options.fixed, job.known), render)


@dataclass(frozen=True)
class _Pair:
    """An `Acquirer`. The known symbols serve for sync, for one complex gain and for the yield to the CMF."""

    model: Model | None
    fixed: bool
    known: Known

    least_significance = CERTAIN
    pattern_symbols: ClassVar[int | None] = 1024
    lookahead_symbols = BLOCK_SYMBOLS + BLOCK

    def acquire(self, site: Site) -> Lock:
        link, step, model = site.link, site.link.samples_per_symbol, self.model
        origin, stop = site.near - step, site.near + BLOCK_SYMBOLS * step
        mean, rms = site.buffer.level(site.near, stop)
        site = replace(site, mean=mean, rms=rms)
        block = (site.buffer.view(origin, stop + link.tap_count, mean) - np.float32(mean)) / np.float32(rms)
        start = origin + exact_start(
            link, block, site.convention.as_sent(link, self.known.symbols[:BLOCK_SYMBOLS]), step
        )
        candidates = [matched_taps(link)]
        if model:
            candidates.append(
                self._deformed(site, model, block[max(0, -origin) : site.buffer.length - origin])
            )
        trials = [self._tried(self._placed(site, taps, start)) for taps in candidates]
        best = int(np.argmin([lock.error for lock, _ in trials]))
        notes = ["The deformed pair did no better on the known symbols, so the receiver yielded to the CMF."]
        notes *= bool(model and not best)
        if model and model.link.qam != link.qam:
            notes.append(
                f"This network learnt {model.link.qam}-QAM alone; `dmf train --qam` teaches it another order."
            )
        return self._judged(*trials[best], tuple(notes))

    def _deformed(self, site: Site, model: Model, block: FloatArray) -> ComplexArray:
        block = without_upsets(site.link, block)
        if self.fixed:
            from dmf.engines.paper_fixed import predict_taps

            return predict_taps(model, block)
        return predict(model, extract_features(site.link, clean(site.link, block)))[0]

    def _placed(self, site: Site, taps: ComplexArray, start: float) -> Lock:
        """The hardware has no low-pass and starts on a whole sample, so its taps take up the fraction."""
        link, low_pass = site.link, None if self.fixed else low_pass_taps(site.link)
        if self.fixed:
            moved, whole = taps_at(link, taps, start)
            taps, start = moved[round(start) - whole :][: link.tap_count], round(start)
        equaliser = Equaliser.balanced(site.convention.orient(taps), 0)
        return Lock(
            site, equaliser, start, link.samples_per_symbol, 1, steering=Steering.NONE, low_pass=low_pass
        )

    def _tried(self, lock: Lock) -> tuple[Lock, ComplexArray]:
        """The lock with its gain and its error on the known symbols, and its first symbols."""
        site = lock.site
        count = min(BLOCK_SYMBOLS, site.buffer.windows_from(lock.position, lock.period, site.link.tap_count))
        trace = Tracker(lock).run(-(-count // BLOCK))
        sent, powers = self.known.symbols[:count], trace.log["power"][: -(-len(self.known.symbols) // BLOCK)]
        shares = np.repeat(powers / (np.median(powers) or 1), BLOCK)[: len(sent)]
        is_usual = (shares >= _USUAL_SHARES[0]) & (shares < _USUAL_SHARES[1]) | (not shares.any())
        heard, sent = trace.symbols[: len(sent)][is_usual], sent[is_usual]
        gain = unbiasing_gain(heard, sent)
        return replace(lock, gain=gain, error=unbiased_error(heard, sent)), gain * trace.symbols[:count]

    def _judged(self, lock: Lock, symbols: ComplexArray, notes: tuple[str, ...]) -> Lock:
        site, noise = lock.site, lock.error
        payload = symbols[self.known.train :][:_CHECKED_SYMBOLS]
        size = 1.0
        if not self.known.is_scaled:  # the preamble's level may not be the payload's
            sizes = (1.0, float(np.sqrt(np.mean(np.abs(payload) ** 2) / (1 + noise))) or 1.0)
            size = min(sizes, key=lambda size: _decision_error(lock, payload / size))
        if not self.known.has_payload:
            check_payload(site.link, payload / size, noise / size**2)
        return replace(
            lock,
            site=replace(site, preamble=site.preamble / size),
            gain=lock.gain / size,
            error=_decision_error(lock, payload / size),
            is_open=noise / size**2 < OPEN_ERROR * closed_eye_error(site.link),
            notes=notes,
        )


def _decision_error(lock: Lock, symbols: ComplexArray) -> float:
    return float(
        np.median(
            [
                np.mean(np.abs(part - nearest_points(lock.site.link, part)) ** 2)
                for part in np.array_split(symbols, -(-len(symbols) // BLOCK))
            ]
        )
    )


def _in_integers(segment: Segment) -> ComplexArray:
    """The same rows from the golden model of the FIR."""
    from dmf.engines.paper_fixed import run_filter

    lock, site, count = segment.lock, segment.lock.site, segment.stop - segment.first
    link, start = site.link, round(segment.position(segment.first))
    samples = site.buffer.view(
        start, start + (count - 1) * link.samples_per_symbol + link.tap_count, segment.mean
    )
    outputs = run_filter(link, lock.equaliser.taps, samples - np.float32(segment.mean), site.rms)
    turns = site.convention.turn(link) * (segment.first - segment.origin + np.arange(count))
    return (abs(lock.gain) * outputs * np.exp(-1j * (segment.trace.log["phase"][0] + turns))).astype(
        np.complex64
    )
