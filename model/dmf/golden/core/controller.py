"""The adaptation controller: which taps the guard scores and when, and which of them go into use.

It acts only at the tracker's plans, so nothing here depends on how long a kernel or the guard takes.
"""

from collections.abc import Callable

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.core import guard
from dmf.golden.core.detector import Detection
from dmf.golden.core.settings import Mode, Settings, Source
from dmf.golden.core.state import ADOPT, ANCHOR, LOCKED
from dmf.golden.core.tracker import Tracker
from dmf.golden.formats import FEEDBACK_TAPS, TAP
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps

Candidate = Callable[[], IntArray]
_ALLOWED = {
    Mode.ADAPTIVE: {Source.CURRENT, Source.PREDICTED, Source.MATCHED},
    Mode.BLIND: {Source.CURRENT, Source.PREDICTED, Source.MATCHED},
    Mode.MATCHED: {Source.MATCHED},
    Mode.MANUAL: {Source.OVERRIDE},
}


def matched_codes(link: LinkConfig) -> IntArray:
    """The CMF as a candidate, with no feedback: shape (taps + 6, 2)."""
    taps = np.pad(matched_taps(link), (0, FEEDBACK_TAPS))
    return TAP.quantise(np.stack([taps.real, taps.imag], axis=1))


class Controller:
    def __init__(self, link: LinkConfig, size: d.Dimensions, settings: Settings, tracker: Tracker) -> None:
        self._size, self._settings, self._tracker = size, settings, tracker
        self._stride = link.samples_per_symbol
        matched = matched_codes(link)
        override = np.zeros_like(matched) if settings.override is None else settings.override
        self._candidates: dict[Source, Candidate] = {
            Source.MATCHED: matched.copy,
            Source.OVERRIDE: override.copy,
        }
        self._pending: set[Source] = set()
        self._job: tuple[Source, guard.Verdict] | None = None
        self._stored: IntArray = np.zeros(0, np.int16)
        self._first_sample = self._gain = self._bar = self._best = self._timing = self._fresh = 0
        self._acquiring = self._anchored = False
        self.plans_left = 0  # until the guard's job is due, or 0 when it has none
        self.tap_source = Source.CURRENT

    def before_plan(
        self, found: tuple[Detection, IntArray] | None, rescore: bool, prediction: Candidate | None
    ) -> None:
        """Take what has happened since the last plan. `found` comes with its stored samples."""
        locked = self._tracker["state"] == LOCKED
        content = locked and self._tracker.confirmed and self._settings.mode == Mode.ADAPTIVE
        if found and not self._acquiring and not content:
            self._acquire(*found, locked)
        elif self._job and self.plans_left == 1:
            self._conclude(*self._job)
        if rescore and self._fresh:
            self._pending.add(Source.CURRENT)
        if prediction is not None:
            self._candidates[Source.PREDICTED] = prediction
            if self._fresh:
                self._pending |= {Source.PREDICTED, Source.MATCHED}
                self._fresh -= 1

    def after_plan(self) -> None:
        """Start the guard on the next candidate, if it is free."""
        if self._job:
            self.plans_left -= 1
            return
        self._pending &= _ALLOWED[self._settings.mode] & self._candidates.keys()
        if not self._pending:
            self.plans_left = 0
            return
        source = min(self._pending)
        self._pending.remove(source)
        taps, preamble = self._candidates[source](), self._settings.preamble
        self._job = source, guard.score(self._stored, self._gain, preamble, taps, self._stride)
        self.plans_left = self._size.job_blocks

    def _acquire(self, detection: Detection, stored: IntArray, locked: bool) -> None:
        self._stored, self._first_sample = stored, detection.first_sample
        if not locked:
            self._gain = min(self._size.gain_numerator // max(detection.level, 1), (1 << d.GAIN_W) - 1)
        self._bar = self._best = d.CERTAIN_ERROR if locked else d.PLAUSIBLE_ERROR
        self._pending, self._job = set(Source), None
        self._acquiring, self._anchored, self._fresh = True, False, d.FRESH_PREDICTIONS

    def _conclude(self, source: Source, verdict: guard.Verdict) -> None:
        self._job = None
        self._acquiring &= source < Source.MATCHED  # until every candidate has had its turn
        to_beat = self._bar if source == Source.CURRENT else self._best
        margin = verdict.error >> d.MARGIN_SHIFT if source == Source.CURRENT else 0
        self._best = verdict.error - margin if verdict.error < to_beat else to_beat
        if verdict.error >= to_beat or (source == Source.CURRENT and self._anchored):
            return
        jump, position = verdict.timing - self._timing, 0
        if not self._anchored:
            late = self._tracker.planned_start - self._first_sample - verdict.timing
            jump = (self._stride // 2 - late) % self._stride - self._stride // 2
            position = (late + jump) // self._stride % self._size.frame_symbols
        qam_code = self._settings.qam_code
        relative = verdict.error >> 2 * (2 - qam_code)
        self._tracker.offer(
            verdict.taps,
            action=ADOPT if self._anchored else ANCHOR,
            new_gain=self._gain,
            new_trains=relative >= d.OPEN_ERROR and (qam_code == 0 or relative < d.CLOSED_ERROR),
            new_age=0 if source == Source.MATCHED else d.MATURE_AGE,
            new_jump=jump,
            new_position=position,
        )
        self._timing, self._anchored, self.tap_source = verdict.timing, True, source
        self._candidates[Source.CURRENT] = lambda: self._tracker.taps
