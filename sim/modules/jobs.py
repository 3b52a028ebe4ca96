"""What the guard's bench and the solver's share: the two have the same ports to the rest of the core."""

import numpy as np

from dmf.golden.core.dimensions import UPDATE_SYMBOLS
from dmf.golden.formats import FEEDBACK_TAPS, LANES
from sim.modules.types import CANDIDATE_LATENCY, OFFER_LATENCY, STORE_LATENCY

CONTROLLER_CLOCKS = 10  # of a job's time, in which the controller starts it and weighs its result


def allowed_clocks(size, blocks):
    return blocks * (UPDATE_SYMBOLS * size.symbol_words - 1) - CONTROLLER_CLOCKS


def begin(module, preamble, samples, candidate):
    module.attach("sample_index", "sample", samples, STORE_LATENCY)
    module.attach("candidate_index", "candidate", candidate, CANDIDATE_LATENCY)
    module.set(preamble=preamble)
    module.play(1, start=1)
    module.set(start=0)


def read_taps(module, link):
    """Those on offer and then the feedback, shape (taps + 6, 2)."""
    rows = link.tap_count // LANES
    out = module.play(rows + OFFER_LATENCY, offered_index=np.arange(rows))
    taps = out.signed("offered_row", LANES, 2)[OFFER_LATENCY:].reshape(-1, 2)
    return np.concatenate([taps, out.signed("feedback", FEEDBACK_TAPS, 2)[-1]])
