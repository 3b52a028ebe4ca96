"""The default receiver over a whole stream: search, lock, track, refit, lose lock and find it again."""

import math
from dataclasses import dataclass

from dmf.golden.formats import FEEDBACK_TAPS
from dmf.link.config import LinkConfig
from dmf.link.errors import NoFrameError
from dmf.network.model import Model
from dmf.receive.acquisition import FRAME_BLOCKS, Acquisition, Lock
from dmf.receive.decisions import BLOCK
from dmf.receive.fitting import tap_space
from dmf.receive.follower import Follower
from dmf.receive.guard import UnreadablePayloadError, choose, keep_proposal
from dmf.receive.held import HELD_BLOCKS
from dmf.receive.known import Known
from dmf.receive.output import Output
from dmf.receive.search import Search, leading
from dmf.receive.steady import lookaround
from dmf.receive.sync import CERTAIN, Match
from dmf.receive.tape import Tape, Waiting

_WORTH_A_LOOK = 14.0  # a match this surprising goes to the guard, which has more to judge it by
_STRIDE_BLOCKS = 2048


@dataclass(frozen=True)
class Design:
    model: Model | None
    blind: bool = False
    has_neighbours: bool = False  # other bands lie beside this one
    feedback_taps: int = FEEDBACK_TAPS


def run(link: LinkConfig, design: Design, known: Known, tape: Tape, output: Output) -> Waiting[None]:
    model, blind = design.model, design.blind
    step, margin = link.samples_per_symbol, lookaround(link)
    search = Search(link, tape, known)
    if model is None:
        output.note("No trained model fits this link, so the receiver started from the CMF.")

    def acquire(found: list[Match]) -> Waiting[tuple[Acquisition, Lock] | None]:
        """The first of the matches that is a frame, under whichever convention opens its eye."""
        closed: tuple[Acquisition, Lock] | None = None
        for match in leading(found):
            if closed and abs(match.start - closed[0].near) > link.tap_count:
                continue
            yield from tape.wait_for(
                match.start + 1.01 * (FRAME_BLOCKS * BLOCK + known.train) * step + margin
            )
            space = tap_space(link, design.has_neighbours, match.convention.flipped, design.feedback_taps)
            work = Acquisition(link, space, match.convention, tape, known.preamble, match.start)
            certain = match.surprise > CERTAIN
            lock = keep_proposal(work, model, certain) if blind and model else choose(work, model, certain)
            if lock and lock.is_open:
                return work, lock
            if lock and not closed:
                closed = work, lock
        return closed

    # A payload may hold a rough copy of the preamble, so a closed eye waits a frame for a better match.
    first: tuple[Acquisition, Lock] | None = None
    refusal = None
    while not search.exhausted:
        if first and (first[1].is_open or search.place > first[0].near + search.frame_samples):
            break
        tape.release((first[0].near if first else search.place) - BLOCK * step - margin)
        try:
            rival = yield from acquire((yield from search.next_stretch(_WORTH_A_LOOK)))
        except UnreadablePayloadError as error:
            refusal = error
            continue
        if rival and (not first or _clarity(*rival) > _clarity(*first) / 0.6):
            first = rival
    if not first:
        raise refusal or search.failure()

    follower = Follower(*first, output, refits=not blind)
    output.start_sample = first[1].position
    output.note(*first[0].convention.notes())
    search.tried = [first[0].convention]
    search.place = first[0].near + known.train * step
    # After a jolt the lock may be on the wrong quadrant or symbol, which only a preamble can show.
    patience = 2 * search.frame_samples

    while not follower.finished:
        if follower.position < follower.jolted_at + patience and not search.exhausted:
            search.place = max(search.place, int(follower.position) - (HELD_BLOCKS - 2) * BLOCK * step)
            found = yield from search.next_stretch(_WORTH_A_LOOK)
            try:
                again = yield from acquire(found)
            except NoFrameError:
                again = None
            if again:
                yield from follower.advance(again[1].position, math.inf)
                follower.relock(*again)
                search.place = again[0].near + known.train * step
            else:
                yield from follower.advance(search.place, math.inf)
        else:
            yield from follower.advance(follower.position + _STRIDE_BLOCKS * BLOCK * step, follower.jolted_at)
        tape.release(follower.earliest_needed - margin)
    follower.flush()


def _clarity(work: Acquisition, lock: Lock) -> float:
    return math.log1p(1 / (work.preamble_error(lock) + 1e-9))
