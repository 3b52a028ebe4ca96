"""The structs, enums and latencies of the RTL's written packages, as the benches see them."""

from dmf.golden.core import dimensions as d
from dmf.golden.formats import FEEDBACK_TAPS, TAP
from sim.modules.bits import Layout

STORE_LATENCY, CANDIDATE_LATENCY, OFFER_LATENCY = 7, 4, 2
DC_BLOCK_LATENCY, CANCELLER_LATENCY = 3, 12
PEAK_LAG = d.DETECTOR_LATENCY - DC_BLOCK_LATENCY - 1  # from the centred word that ends a hold to `peak`
POSITION_W, OFFSET_W = 20, 8
MATCH_W = d.MIXED_W + 2 + (d.PREAMBLE_SYMBOLS - 1).bit_length()
SUM_W = 2 * TAP.width + 2 + (d.SCORED_SYMBOLS - 1).bit_length()

BLOCK = Layout(state=2, moves_frame=1, guides=1, position=POSITION_W, feedback=(-TAP.width, FEEDBACK_TAPS, 2))
CANCELLED_BLOCK = Layout(active=1, power=29)
SUMS = Layout(power=29, phase=-24, strength=22, gradient=(-10, FEEDBACK_TAPS, 2))
OFFER = Layout(
    **dict.fromkeys(("moves_frame", "adopt", "anchor", "locks", "flipped"), 1),
    rate=-d.RATE_W,
    fraction=-(d.TIMING_FRACTION + 2),
    jump=-OFFSET_W,
    position=POSITION_W,
)
EVENTS = ("fir_error", "prediction_late", "overflow", "lock_lost", "sample_gap")
COMMAND = Layout(
    serial=3,
    restart=1,
    latch=1,
    clear=1,
    rearm=1,
    load=1,
    mode=2,
    qam=2,
    own_preamble=1,
    preamble=(-4, d.PREAMBLE_SYMBOLS, 2),
)
_TRACKING = {
    "locked": 1,
    "tap_source": 2,
    "flipped": 1,
    "solutions": 32,
    "solver_error": 32,
    "error_power": 32,
    "clock_rate": 16,
    "canceller_loaded": 1,
    "canceller_active": 1,
    "error_before": 32,
    "error_after": 32,
}
STATUS = Layout(serial=3, busy=1, in_reset=1, **dict.fromkeys(EVENTS, 1), **_TRACKING)


def level_sum_width(size: d.Dimensions) -> int:
    return d.MIXED_W + (d.PREAMBLE_SYMBOLS // 2 * size.symbol_words - 1).bit_length()


def peak_layout(size: d.Dimensions) -> Layout:
    return Layout(level=level_sum_width(size), match=MATCH_W, flipped=1)


TERM_W = 5
REST, LOAD, DECIDE, FACTOR, SUBSTITUTE, EXPAND, FEED_BACK = range(7)
_TAG = {"action": 3, "row": TERM_W, "column": TERM_W}
STEP = Layout(**_TAG, first=1, last=1, term=TERM_W, count=(d.SOLVED_SYMBOLS - 1).bit_length())
RESULT = Layout(
    **_TAG, value=(-d.ENTRY_W, 2), saturated=(-TAP.width, 2), fits_entry=1, fits_weight=1, fits_tap=1
)


def unknowns(size: d.Dimensions) -> int:
    return 1 + (2 * size.span_symbols - d.BAND_PARTS + 1) + FEEDBACK_TAPS
