"""The records that the golden core's compiled blocks share."""

import numpy as np

from dmf.golden.core import dimensions as d
from dmf.golden.formats import FEEDBACK_TAPS

SEARCHING, TRAINING, LOCKED = range(3)
# A plan keeps its taps; takes a job's; takes its frame timing as well; or takes only its place in the frame.
KEEP, ADOPT, ANCHOR, MOVE = range(4)

# One for each symbol period since reset. Without lock, `i`, `q` and `label` are 0. `position` is the symbol's
# place in its frame, and is 0 until `framed` is set, at the start of the first frame that is found.
SYMBOL = np.dtype(
    [
        ("i", "i2"),
        ("q", "i2"),
        ("label", "u1"),
        ("locked", "?"),
        ("framed", "?"),
        ("position", "i4"),
    ],
    align=True,
)

# A symbol before the squelch. `strength` is |I| + |Q| at the FIR, and a `guided` symbol was known beforehand.
# The `output_` fields are the canceller's, and belong to the symbol LOOK_AHEAD_SYMBOLS earlier.
SLICED = np.dtype(
    [
        *[(name, "i2") for name in ("i", "q", "output_i", "output_q")],
        ("output_label", "u1"),
        *[(name, "?") for name in ("in_frame", "in_lock", "guided")],
        *[(name, "i4") for name in ("position", "strength")],
    ],
    align=True,
)

# One for each bank of the FIR. `base` is where its first window would start with no `jump`; the jump is
# made a sample at a time. Both count the samples that reach the FIR, so they include the delay.
BLOCK = np.dtype(
    [
        *[(name, "i8") for name in ("base", "jump", "state", "position")],  # position -1: carry on counting
        ("guides", "i8"),  # the taps are new as well as the position
        ("feedback", "i8", (FEEDBACK_TAPS, 2)),
    ]
)

SLICER = np.dtype(
    [
        *[(name, "i8") for name in ("qam_code", "position", "mismatches", "confirmed", "fresh")],
        *[(name, "i8") for name in ("power", "phase", "strength")],  # the last block's sums
        ("preamble", "i8", (d.PREAMBLE_SYMBOLS, 2)),
        ("tail", "i8", (FEEDBACK_TAPS + 1, 2)),  # what past decisions take from the coming symbols
        ("past", "i8", (FEEDBACK_TAPS, 2)),
        ("gradient", "i8", (FEEDBACK_TAPS, 2)),
        ("signs", "i8", (d.UPDATE_SYMBOLS, 2)),
    ]
)

CANCELLER = np.dtype(
    [
        *[(name, "i8") for name in ("qam_code", "symbols", "due", "bank", "loaded")],
        *[(name, "i8") for name in ("error_before", "error_after", "trial", "active")],
        *[(name, "i8") for name in ("running_power", "block_power", "block_active")],  # of the output
        *[(name, "i8") for name in ("judged", "corrected")],  # symbols, which only software counts
        ("window", "i8", (d.CANCELLER_LAGS, 2)),
        ("waiting", "i8", (d.LOOK_AHEAD_SYMBOLS, 3)),  # I, Q, and whether the symbol is in a frame
        ("corrections", "i8", (d.LOOK_AHEAD_SYMBOLS, 3)),  # I, Q, and whether the weights are new
        ("sums", "i2", d.MOST_UNITS),
    ]
)

CANCELLER_BANK = np.dtype(
    [
        ("tables", "i2", (d.CANCELLER_LAGS, 8, 8, d.MOST_UNITS)),
        ("biases", "i2", d.MOST_UNITS),
        ("outputs", "i2", (2, d.MOST_UNITS)),
    ]
)

TRACKER = np.dtype(
    [
        *[(name, "i8") for name in ("bank", "scaled_until", "gain", "fraction", "rate")],
        *[(name, "i8") for name in ("state", "settling", "blocks", "power", "error_power", "age", "losses")],
        *[(name, "i8") for name in ("refines", "judged", "adapts", "step", "flipped", "recent_error")],
        *[(name, "i8") for name in ("output_power", "output_error")],  # as `power` and `error_power`
        # What the controller asks of the next plan.
        *[(name, "i8") for name in ("action", "new_gain", "new_locks", "new_flipped")],
        *[(name, "i8") for name in ("new_rate", "new_fraction", "new_jump", "new_position")],
        ("feedback", "i8", (FEEDBACK_TAPS, 2)),
    ]
)
