"""Where a capture's first preamble lies. The core has no say in that: it may miss one, or take a copy."""

from dmf.engines.tracking.finder import CLOCK_DOUBT, LEAST_SLACK
from dmf.link.errors import NoFrameError
from dmf.receive.buffer import Waiting
from dmf.receive.copies import CONTEXT_SYMBOLS
from dmf.receive.engine import Job
from dmf.receive.search import AS_GOOD, Search
from dmf.receive.sync import CERTAIN, Match


class Opening:
    """Runs the search that every receiver uses, until row 0 is settled. It never steers the core."""

    def __init__(self, job: Job) -> None:
        self._job, self._search = job, Search(job.link, job.buffer, job.known)
        self._found: list[Match] = []
        self.lookback = CONTEXT_SYMBOLS * job.link.samples_per_symbol + job.link.tap_count  # samples

    def search(self, stop: int, core_sample: int | None) -> Waiting[None]:
        """Up to sample `stop`, or less far once the core has a frame, which starts at `core_sample`."""
        search = self._search
        while search.place < stop and not search.exhausted:
            is_past = core_sample is not None and search.place > core_sample + self._job.link.tap_count
            if is_past and (self._found or not search.copies.exist):
                return
            self._found += yield from search.next_stretch(CERTAIN)

    def first_sample(self, core_sample: int) -> int | None:
        """Where row 0 starts, given the core's first frame. None while only copies of the preamble have come.

        A weak match may be chance in a payload, so it counts only if it is whole frames before the core's.
        """
        reach = self._job.link.tap_count
        best = max((match.significance for match in self._found), default=0)
        starts = [
            match.start
            for match in self._found
            if match.significance > AS_GOOD * best or self._is_on_time(core_sample - match.start)
        ]
        if not starts:
            return None if self._search.copies.exist else core_sample
        is_copy = starts[0] > core_sample + reach and self._search.copies.exist
        return starts[0] if is_copy or starts[0] < core_sample - reach else core_sample

    def failure(self) -> NoFrameError:
        """Why the core has no frame."""
        if not self._found:
            return self._search.failure()
        if max(self._found, key=lambda match: match.significance).convention.running:
            return NoFrameError("has a running carrier, which the core does not take. Try without --fixed.")
        return NoFrameError(
            "holds the preamble, but the core found no taps that fit it. Try without --fixed."
        )

    def _is_on_time(self, samples: int) -> bool:
        periods, frame = samples / self._job.link.samples_per_symbol, self._job.timeline.frame_symbols
        return abs(periods - round(periods / frame) * frame) <= LEAST_SLACK + CLOCK_DOUBT * periods
