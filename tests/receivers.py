"""Every software receiver by one name each, and two of the kind that a user writes."""

import numpy as np

import dmf

TRACKING = ["dmf", "dmf-blind", "lms", "rls", "own"]
UNTRACKED = ["paper", "cmf", "paper-fixed", "cmf-fixed"]
SOFTWARE = TRACKING + UNTRACKED


def matched(batch, training):
    """The CMF, with one gain from the preamble."""
    taps = dmf.link.pulse.matched_taps(batch.link)
    heard = training.windows() @ taps
    return batch.windows() @ taps * np.vdot(training.known, training.known) / np.vdot(training.known, heard)


class Counting:
    """As `matched`, in two columns. It keeps each instance's count of symbols."""

    made = []  # noqa: RUF012

    def __init__(self):
        self.symbols = 0
        self.made.append(self)

    def __call__(self, batch, training):
        print("a line of the user's own")
        self.symbols += len(batch)
        symbols = matched(batch, training)
        return np.c_[symbols.real, symbols.imag]


def receiver(name, qam=4):
    kind, _, form = name.partition("-")
    link = dmf.LinkConfig(qam=qam)
    return dmf.Receiver(
        link, matched if kind == "own" else kind, fixed=form == "fixed", blind=form == "blind"
    )
