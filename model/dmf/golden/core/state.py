"""The records that the golden core's compiled blocks share."""

import numpy as np

from dmf.golden.core import dimensions as d
from dmf.golden.formats import FEEDBACK_TAPS

SEARCHING, TRAINING, LOCKED = range(3)
KEEP, ADOPT, ANCHOR = range(3)  # a plan keeps its taps, takes the guard's, or takes its frame timing as well

# The hardware gives all but the last two: |I| + |Q| at the FIR, and the input sample where the window starts.
SYMBOL = np.dtype(
    [
        ("i", "i2"),
        ("q", "i2"),
        ("label", "u1"),
        ("locked", "?"),
        ("position", "i4"),
        ("strength", "i4"),
        ("sample", "i8"),
    ],
    align=True,
)

# One for each bank of the FIR. `base` is where its first window would start with no `jump`; the jump is
# made a sample at a time. Both count the samples that reach the FIR, so they include the delay.
BLOCK = np.dtype(
    [
        *[(name, "i8") for name in ("base", "jump", "state", "position")],  # position -1: carry on counting
        ("feedback", "i8", (FEEDBACK_TAPS, 2)),
    ]
)

SLICER = np.dtype(
    [
        *[(name, "i8") for name in ("qam_code", "position", "mismatches", "confirmed")],
        *[(name, "i8") for name in ("power", "phase", "strength")],  # the last block's sums
        ("preamble", "i8", (d.PREAMBLE_SYMBOLS, 2)),
        ("tail", "i8", (FEEDBACK_TAPS + 1, 2)),  # what past decisions take from the coming symbols
        ("past", "i8", (FEEDBACK_TAPS, 2)),
        ("gradient", "i8", (FEEDBACK_TAPS, 2)),
        ("signs", "i8", (d.UPDATE_SYMBOLS, 2)),
    ]
)

TRACKER = np.dtype(
    [
        *[(name, "i8") for name in ("bank", "scaled_until", "gain", "fraction", "rate")],
        *[(name, "i8") for name in ("state", "settling", "blocks", "power", "error_power", "age")],
        *[(name, "i8") for name in ("refines", "trains", "judged", "adapts", "step")],
        # What the controller asks of the next plan.
        *[
            (name, "i8")
            for name in ("action", "new_gain", "new_trains", "new_age", "new_jump", "new_position")
        ],
        ("feedback", "i8", (FEEDBACK_TAPS, 2)),
    ]
)
