"""The default receiver."""

from dmf.engines.adaptive.guard import Guard
from dmf.engines.tracking import supervisor
from dmf.receive.buffer import Waiting
from dmf.receive.engine import Job, Options


def run(options: Options, job: Job) -> Waiting[None]:
    if options.model is None:
        job.status.note("No trained model fits this link, so the receiver started from the CMF.")
    return supervisor.run(
        job, Guard(options.model, options.feedback_taps, options.has_neighbours, options.blind)
    )
