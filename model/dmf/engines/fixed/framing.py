"""From the core's stream to a receiver's rows. No symbol is changed."""

from contextlib import suppress
from typing import Any

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.engines.fixed.marker import Marker
from dmf.engines.fixed.opening import Opening
from dmf.engines.fixed.presence import Presence
from dmf.golden.core import dimensions as d
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import symbol_values
from dmf.link.slicer import closed_eye_error
from dmf.receive.engine import Job
from dmf.receive.payload import CHECKED_SYMBOLS, UnreadablePayloadError, check_payload

_MOST_LEAD_SYMBOLS = 2 * d.PREAMBLE_SYMBOLS  # by which the core may move its frame ahead of the preamble
_OPEN_EYE = 0.75  # in closed eyes: the most error on the preamble at which its payload can be judged


class Framer:
    def __init__(self, job: Job, core: Core, opening: Opening, presence: Presence) -> None:
        self._job, self._core, self._opening, self._presence = job, core, opening, presence
        self._marker = Marker(job)
        self._head: ComplexArray = np.zeros(0, np.complex64)  # of the core's first frame, until it is checked
        self._next_position = 0
        self.started = self.locked = False  # either was ever so

    def add(self, symbols: Any) -> None:
        """`symbols` is all that the core has put out since the last call."""
        symbols = symbols[np.searchsorted(symbols["framed"], True) :]
        if not len(symbols):
            return
        link, positions = self._job.link, symbols["position"]
        values = symbol_values(symbols, link.qam)
        self.locked |= bool(symbols["locked"].any())
        self._check_order(values)
        if not self.started and not self._begin(len(symbols), int(positions[0])):
            return

        self._mark_unlocked_signal(symbols["locked"])
        following, done = (positions + 1) % link.frame_symbols, 0
        for at in np.flatnonzero(positions != np.r_[self._next_position, following[:-1]]).tolist():
            position = int(positions[at])
            leads = position >= max(link.frame_symbols - _MOST_LEAD_SYMBOLS, link.frame_symbols // 2)
            self._marker.add(values[done:at])
            self._marker.move(leads * link.frame_symbols - position, is_new_lock=not values[at])
            done = at
        self._marker.add(values[done:])
        self._next_position = int(following[-1])

    def finish(self) -> None:
        self._check_order(np.zeros(CHECKED_SYMBOLS, np.complex64))
        self._marker.finish(self._presence.lasts_to_the_end())

    @property
    def _core_sample(self) -> int:
        assert self._core.first_frame_sample is not None
        return self._core.first_frame_sample

    def _begin(self, count: int, position: int) -> bool:
        """Settle row 0, if that can be done yet. The core's latest `count` symbols begin at that position."""
        step, core_sample = self._job.link.samples_per_symbol, self._core_sample
        if (start := self._opening.first_sample(core_sample)) is None:
            return False
        self._presence.calibrate(core_sample)
        if start > core_sample:
            self._marker.begin_near(round((self._core.next_sample - start) / step) - count)
        else:
            start = self._with_unseen_frames(start)
            self._marker.add(np.zeros(round((core_sample - start) / step) + position, np.complex64))
            self._marker.move(-position, is_new_lock=True)
        self._job.status.start_sample, self._next_position, self.started = start, position, True
        return True

    def _with_unseen_frames(self, start: int) -> int:
        """An upset can hide a preamble from any search. If the transmitter loops, its frame is lost."""
        job, frame_symbols = self._job, self._job.timeline.frame_symbols
        frame_samples = frame_symbols * job.link.samples_per_symbol
        unseen = self._presence.unbroken_before(start) // frame_samples
        if unseen:
            outcome = "They count as lost." if job.known.loops else "Any frame in them is in no figure."
            signal = f"There is a signal for {unseen * frame_symbols:,} symbols before the first preamble."
            job.status.note(f"{signal} {outcome}")
        return start - job.known.loops * unseen * frame_samples

    def _mark_unlocked_signal(self, locked: Any) -> None:
        """So a burst that the core passes over is lost, and not idle."""
        step, stop = self._job.link.samples_per_symbol, self._core.next_sample
        start, length = stop - len(locked) * step, self._presence.stretch // step
        for at in ((self._presence.heard(start, stop) - start) // step).tolist():
            if not locked[at : at + length].any():
                self._marker.mark_signal(at)

    def _check_order(self, values: ComplexArray) -> None:
        """The core can lock on another QAM order. After a clean preamble, the payload shows that."""
        link, known = self._job.link, self._job.known
        wanted = known.train + CHECKED_SYMBOLS
        if known.has_payload or len(self._head) >= wanted:
            return
        self._head = np.concatenate([self._head, values[:wanted]])
        preamble, payload = np.split(self._head[:wanted], [known.train])
        if len(self._head) >= wanted and len(payload := payload[payload != 0]):
            noise = float(np.mean(np.abs(preamble - known.preamble)[known.train // 2 :] ** 2))
            if noise < _OPEN_EYE * closed_eye_error(link):
                with suppress(UnreadablePayloadError):  # an upset looks like that, and the figures show it
                    check_payload(link, payload, noise)
