"""The default receiver."""

from dmf.dsp.arrays import ComplexArray
from dmf.engines.adaptive.guard import Guard
from dmf.engines.tracking import supervisor
from dmf.engines.tracking.segment import Segment
from dmf.receive.buffer import Waiting
from dmf.receive.engine import Job, Options
from dmf.receive.timeline import Equalised


def run(options: Options, job: Job) -> Waiting[None]:
    if options.model is None:
        job.status.note("No trained model fits this link, so the receiver started from the CMF.")

    def render(segment: Segment, _: list[int]) -> tuple[ComplexArray, Equalised | None]:
        source = segment if options.cancels and not options.blind else None
        equalised = Equalised(segment.decided, segment.equaliser.by_axis, source, segment.errors)
        return segment.symbols, equalised if options.searches else None

    guard = Guard(options.model, options.feedback_taps, options.has_neighbours, options.blind)
    return supervisor.run(job, guard, render)
