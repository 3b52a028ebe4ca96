"""From the core's symbol stream to a receiver's output: one value a period, from the first known symbol."""

from typing import Any, NamedTuple

import numpy as np

from dmf.engines.fixed.marker import Marker
from dmf.golden.core import dimensions as d
from dmf.golden.core.settings import symbol_scale
from dmf.golden.core.state import SYMBOL
from dmf.golden.formats import LANES
from dmf.link.qam import constellation
from dmf.link.slicer import nearest_points
from dmf.receive.engine import Job
from dmf.receive.payload import check_payload

# The most by which the core's lock flag trails the symbols that it was judged on.
LOCK_SYMBOLS = (d.SETTLE_BLOCKS + d.WINDOW_BLOCKS + 3) * d.UPDATE_SYMBOLS
_EARLY_SYMBOLS = 4 * d.UPDATE_SYMBOLS  # the most by which a newly found frame's count starts before it
_FAILING_SYMBOLS = 24


class _FrameStart(NamedTuple):
    slot: int
    sample: int
    strays: int  # symbols before it that belong to no frame that was being followed


class Framer:
    """Holds symbols back until it is known whether the core was in lock on them, and zeroes them if not.

    Slots count symbol periods from the capture's start, which is `first_sample` of the core's input.
    """

    def __init__(self, job: Job, size: d.Dimensions, first_sample: int) -> None:
        link = job.link
        self._link, self._known, self._status, self._first_sample = link, job.known, job.status, first_sample
        self._marker, self._origin, self._signal_slots = Marker(job), 0, 0
        self._step = link.samples_per_symbol
        self._lag_samples = LANES * size.delay_words + 4 * d.UPDATE_SYMBOLS * self._step
        self._hold = 3 * size.job_blocks * d.UPDATE_SYMBOLS  # the guard may find a frame this late
        self._most_error = np.abs(constellation(link).real).min() ** 2 / 2  # of an open eye, squared
        self._held = np.zeros(0, SYMBOL)
        self._first_slot = 0  # of those that are held
        self._next_sample, self._next_position = -link.tap_count, -1
        self._frame_starts: list[_FrameStart] = []
        self.found_preamble = self.started = False

    def add(self, symbols: Any, samples_played: int) -> None:
        self._place(symbols)
        self._skip_to(samples_played - self._lag_samples)
        self._release(len(self._held) - self._hold)

    def finish(self, symbols: Any, length: int) -> None:
        end = length - self._link.tap_count + self._step // 2
        self._place(symbols[symbols["sample"] - self._first_sample < end])
        self._skip_to(end)
        self._release(len(self._held))
        if self.started:
            self._marker.finish(self._signal_slots - self._origin)

    def _place(self, symbols: Any) -> None:
        frame = self._link.frame_symbols
        symbols = symbols[symbols["sample"] >= self._first_sample - self._link.tap_count]
        advance = np.diff(symbols["position"])
        breaks = ((advance != 1) & (advance != 1 - frame)) | (np.diff(symbols["sample"]) > self._step + 1)
        for run in np.split(symbols, np.flatnonzero(breaks) + 1) if len(symbols) else []:
            sample, position = int(run["sample"][0]) - self._first_sample, int(run["position"][0])
            if self._skip_to(sample) or position != self._next_position:
                ahead = -position if position < frame - _EARLY_SYMBOLS else frame - position
                self._found(sample, ahead, was_locked=run["locked"][0])
            self._append(run)
            self._next_sample = int(run["sample"][-1]) - self._first_sample + self._step
            self._next_position = (int(run["position"][-1]) + 1) % frame

    def _found(self, sample: int, symbols_ahead: int, was_locked: bool) -> None:
        """The count of a frame begins anew at `sample`, with the frame's start that many symbols ahead."""
        while self._hold + symbols_ahead < 0 and self.started:
            symbols_ahead += self._link.frame_symbols
        if sample + symbols_ahead * self._step >= -self._link.tap_count:
            self.found_preamble = True
            slot = self._first_slot + len(self._held) + symbols_ahead
            self._frame_starts = [start for start in self._frame_starts if start.slot < slot]
            strays = 0 if was_locked else max(symbols_ahead, 0)
            self._frame_starts.append(_FrameStart(slot, sample + symbols_ahead * self._step, strays))

    def _skip_to(self, sample: int) -> int:
        count = max(round((sample - self._next_sample) / self._step), 0)
        self._append(np.zeros(count, SYMBOL))
        self._next_sample += count * self._step
        return count

    def _append(self, symbols: Any) -> None:
        if len(symbols):
            self._held = np.concatenate([self._held, symbols], dtype=SYMBOL)

    def _values(self, symbols: Any) -> Any:
        parts = np.stack([symbols["i"], symbols["q"]], axis=1) * np.float32(1 / symbol_scale(self._link.qam))
        return parts.view(np.complex64)[:, 0]

    def _release(self, count: int) -> None:
        if count <= 0:
            return
        trusted = self._trusted()
        values = np.where(trusted[:count], self._values(self._held[:count]), 0)
        if not self.started and len(self._known.symbols) == self._known.train:
            self._check_order(count, trusted)
        strengths = np.convolve(self._held["strength"], np.ones(d.UPDATE_SYMBOLS))[:count]
        heard = np.flatnonzero(strengths >= d.WEAKEST_BLOCK) + 1 - d.UPDATE_SYMBOLS
        self._signal_slots = (self._first_slot + heard).max(initial=self._signal_slots)
        first, self._first_slot = self._first_slot, self._first_slot + count
        self._held = self._held[count:]
        if not self.started:
            values, first = self._from_first_frame(values, first)
        while self.started and self._frame_starts and self._frame_starts[0].slot < self._first_slot:
            before = max(self._frame_starts.pop(0).slot - first, 0)
            self._marker.add(values[:before])
            self._marker.start_frame()
            values, first = values[before:], first + before
        if self.started:
            self._marker.add(values)

    def _check_order(self, count: int, trusted: Any) -> None:
        """The core can lock on another QAM order. After a clean preamble, the payload shows that."""
        known = self._known.preamble
        for slot, _, _ in self._frame_starts:
            if not 0 <= (place := slot - self._first_slot) < count:
                continue
            frame = self._values(self._held[place:][: self._hold])
            preamble, payload = np.split(frame, [len(known)])
            payload = payload[trusted[place + len(known) :][: len(payload)]]
            noise = (
                float(np.mean(np.abs(preamble - known)[len(known) // 2 :] ** 2)) if len(payload) else np.inf
            )
            if noise < self._most_error:
                check_payload(self._link, payload[len(payload) // 2 :], noise)

    def _from_first_frame(self, values: Any, first: int) -> tuple[Any, int]:
        """Begin the output at the start of the frame that the first lock belongs to, if it has come."""
        if not values.any() or not self._frame_starts:
            return values, first
        lock = first + int(np.flatnonzero(values)[0])
        while len(self._frame_starts) > 1 and self._frame_starts[1].slot <= lock + _EARLY_SYMBOLS:
            del self._frame_starts[0]
        slot, self._status.start_sample, _ = self._frame_starts[0]
        if slot >= self._first_slot:
            return values, first
        self.started, self._origin = True, slot
        values = np.pad(values, (max(first - slot, 0), 0))[max(slot - first, 0) :]
        return values, slot

    def _trusted(self) -> Any:
        """Lock is moved back to the symbols that won or lost it, and clear of any that were failing."""
        locked = np.pad(self._held["locked"], (0, LOCK_SYMBOLS), "edge")
        trusted = locked[LOCK_SYMBOLS:] | self._held["locked"]
        for change in np.flatnonzero(locked[:-1] != locked[1:]) + 1:
            begin = max(change - LOCK_SYMBOLS, 0)
            failing = begin + self._failing(self._held[begin:change])
            if not locked[change]:
                trusted[failing.min(initial=change) : change] = False
            elif len(failing) and 4 * len(failing) > failing[-1] - begin:  # more than one burst of errors
                trusted[begin : failing[-1] + _FAILING_SYMBOLS] = False
        for slot, _, strays in self._frame_starts:
            trusted[max(slot - strays - self._first_slot, 0) : max(slot - self._first_slot, 0)] = False
        return trusted

    def _failing(self, symbols: Any) -> Any:
        """Where the stretches start that have no signal, or an error more like that of random points."""
        values = self._values(symbols)
        errors = np.abs(values - nearest_points(self._link, values)) ** 2
        totals = np.cumsum([errors, symbols["strength"]], axis=1)
        error, strength = (totals[:, _FAILING_SYMBOLS:] - totals[:, :-_FAILING_SYMBOLS]) / _FAILING_SYMBOLS
        weak = strength < d.WEAKEST_BLOCK / d.UPDATE_SYMBOLS
        return 1 + np.flatnonzero(weak | (error > self._most_error))
