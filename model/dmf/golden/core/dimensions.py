"""The core's constants. Its SystemVerilog package is generated from these.

Clocks count from the first word after reset. A level is the unit of the slicer's grid: 4-QAM lies at +-4
levels, 16-QAM at +-2 and +-6, and 64-QAM at the odd numbers, so one scale serves all three.
"""

import math
from typing import NamedTuple

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.formats import CONVERTER_RMS, FEEDBACK_TAPS, LANES, TAP
from dmf.golden.geometry import PREAMBLE_SYMBOLS, Geometry
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps

CENTRED_W = 14  # samples without their DC, before and after the gain
DC_SHIFT = 10  # log2 of the DC estimate's time constant in words
GAIN_W = 17
GAIN_FRACTION = 10

MIXED_W = 16
DETECTOR_LATENCY = 15  # clocks from a word to the verdict on it
STEADY_SHIFT = 1  # log2 of the most by which the levels of a preamble's two halves may differ
LEAST_MATCH = 3  # times the level, for a peak: about half of what a clean preamble gives
RIVAL_SHIFT = 2  # log2 of the share by which a peak must beat the one that is being worked on, to displace it

SOFT_W = 16
LEVEL_SHIFT = 9  # log2 of a level in the slicer's codes
ERROR_W = 12
_MEAN_LEVELS = 8  # of |I| + |Q|, at every order
CORNER_LEVELS = 10  # |I| + |Q| beyond which a symbol shows its phase even through a closed eye
MOST_MISMATCHES = 24  # of a preamble's 128 signs, for it to confirm the frame

UPDATE_SYMBOLS = 32  # in a block: taps, feedback and timing change only between blocks
KICK_SYMBOL = 29  # whose start sets off the block's tap update
FIRST_CHUNK = 7  # the update uses the samples between the starts of this symbol
CHUNKS = 20  # and of the one this many later
TAP_EXTRA = 12  # bits that the master taps hold below those of `TAP`
FEEDBACK_EXTRA = 4
GAIN_SWITCH = 4  # clocks from a plan to the first word that has its gain

TIMING_FRACTION = 24
PHASE_W = 17
RATE_W = 23
PROPORTIONAL_SHIFT = 6
INTEGRAL_SHIFT = 1
BLEND_W = 6  # taps are interpolated to a 64th of a sample: a quarter of a degree, on the paper's link

POWER_W = 32  # of a window's squared error
WINDOW_BLOCKS = 8  # over which the error is measured
WEAKEST_SYMBOL = 3 << LEVEL_SHIFT  # the least mean of |I| + |Q| at the FIR that counts as a signal
WEAKEST_64_QAM_SYMBOL = WEAKEST_SYMBOL // 2  # below its inner points, on which a shaped payload dwells
WEAK_POWER = UPDATE_SYMBOLS << 2 * ERROR_W - 1  # the error that a weaker block is charged: the most possible
SILENT_POWER = (WINDOW_BLOCKS - 1) * WEAK_POWER  # at which training gives up
LOCK_POWER = 104 << 2 * LEVEL_SHIFT  # of a 64-QAM window; four and 16 times this for the lower orders
UNLOCK_POWER = 144 << 2 * LEVEL_SHIFT  # random points give 171
SETTLE_BLOCKS = 4
STEP_OFFSET = 8  # log2 of the step is half the error power's bit length less this, and less the gear
YOUNG_AGE, MATURE_AGE, OLD_AGE = 32, 128, 255  # windows in use, at each of which the taps go up a gear
HOLD_WINDOWS = 4  # after lock is lost, in which it may return: enough for a burst of errors, or a short gap

SQUELCH_SHIFT = 4  # log2 of the symbols in its mean: too many for data to empty it, and fewer than a preamble
QUIET_SYMBOLS = 8  # weak ones in a row, which show that a silence has begun
LOOK_AHEAD_SYMBOLS = 16  # for which the output waits: those, and the last symbols dying away before them
HOLLOW_64_QAM_SYMBOL = 1 << LEVEL_SHIFT  # half of an inner point's |I| + |Q|; it doubles for each lower order

CANCELLER_LAGS = 8  # decisions that the canceller reads. With six, the EVM is about 3% higher.
CANCELLER_LEAD = 3  # those of them that follow the symbol that it corrects
OUTPUT_ROW, BIAS_ROW, CANCELLER_ROWS = range(CANCELLER_LAGS, CANCELLER_LAGS + 3)  # of its weights
CANCELLER_WEIGHT_W = 12
GROUP_UNITS = 8  # hidden units that it works out in each clock
MOST_UNITS = 32  # with two banks, their tables then fill one block RAM for each lag
TABLE_W = 9  # of an entry: a block RAM can write nine bits of a word alone
TABLE_SHIFT = 6  # from a weight times a level to an entry
CORRECTION_SHIFT = 8  # from a weight times a unit to the slicer's codes
JUDGING_SHIFT = 8  # log2 of the symbols in its mean errors, which puts them on the scale of a window's
TRIAL_SYMBOLS = 32  # on which new weights are judged before they may act: fewer than a preamble

SCORED_SYMBOLS = 42  # the preamble's last, on which the guard scores taps
SCORE_W = 9  # of the stored samples, and of the taps that filter them
COARSE_SHIFT = TAP.width - 1 - SCORE_W  # from a tap's code to that width
SCORE_SHIFT = 3
QUOTIENT_W = 24
GUARD_GAIN_LOG = 3  # a candidate may need a gain of up to 2 ** this
SEARCH_LOW, SEARCH_FIRST, SEARCH_HIGH = -11, -3, 10  # Fibonacci search between these, exclusive, in samples
SEARCH_STEPS = 6
_SCORED_POWER = 36 * SCORED_SYMBOLS << 2 * LEVEL_SHIFT  # of random symbols; a preamble may have twice this
PLAUSIBLE_ERROR = int(1.2 * _SCORED_POWER)  # what taps must beat to start a search's first frame
CERTAIN_ERROR = int(0.2 * _SCORED_POWER)  # and to move a frame that is in lock
CHANCE_SHIFT = 2  # log2 of the share of the preamble's power that unrelated samples can explain
MARGIN_SHIFT = 3  # log2 of the share of their error by which the taps in use must be beaten
FRESH_PREDICTIONS = 3  # that are tried on one stored preamble

SOLVED_SYMBOLS = 256  # the first round takes the preamble, and each other doubles the symbols, up to these
BAND_PARTS = 4  # half symbols in the band-pass filter of which the solver's corrections are made
REGRESSOR_W = 16  # of an equation's terms
REGRESSOR_SHIFT = (
    TAP.width - REGRESSOR_W
)  # from a filter's output. It brings the band's to the symbols' scale.
GRAM_SHIFT = 6  # bits of the Gram matrix that its factors leave out, all far below the ridge
ENTRY_W = 34  # of what is left
WEIGHT_W = 24  # of the weights, and of the triangular factor
WEIGHT_FRACTION = 17
RIDGE = 1 << 2 * LEVEL_SHIFT - 1  # half a level squared: about an eightieth of a symbol's power
# A fifth of the power of the preamble's equations. The first round leaves twice that of other symbols.
FITTED_ERROR = 36 * (PREAMBLE_SYMBOLS - FEEDBACK_TAPS) // 5 << 2 * LEVEL_SHIFT
SOLVED_POWER = 88 << 2 * LEVEL_SHIFT  # that locks: below LOCK_POWER, since a fit flatters its own symbols
TURN_SHIFT = 3  # bits of the last round's summed phase error that are dropped, so that it fits 18
CENTRE_BLOCKS = 5  # from the first block that can have a solution's taps to the middle of its symbols
OFFER_BLOCKS = 8  # for which a solution stays on offer: the symbols that it was fitted to
TROUBLE_SHIFT = (
    1  # log2 of the factor by which the error must exceed a solution's, for one to be taken in lock
)
CLEAR_POWER = LOCK_POWER // 4  # a solution with more error than this is no measure of what is possible
BLOCK_ERROR_SHIFT = (
    2  # one block's error counts as half of a window's at the same rate, since it scatters more
)
# The clocks that the solver rests for a result: a decision, a column of the factors, and a weight.
DECISION_PAUSE, FACTOR_PAUSE, WEIGHT_PAUSE = 12, 42, 16
_BAND_BETA = 6  # of that filter's Kaiser window: it rejects the band's mirror image by over 45 dB
_BAND_AREA = (
    24  # the sum of its taps' sizes, which makes the largest just fit SCORE_W bits on the paper's link
)
_BAND_PEAK = 0.99  # the most that a tap may be, where symbols are short

# What follows shapes `Dimensions`, and is no constant of the RTL.
_MIXER_SYMBOLS = 1.5  # of the CMF's middle, which hold nearly all of its energy
_MIXER_PEAK = 2.4  # the CMF's largest tap before rounding: the most that still rounds to 2
_MEAN_MAGNITUDE = 0.92  # of the detector's estimate for QAM, over the RMS
_TUNED_RADIANS = 0.25  # that the carrier turns in a sample, on the link that the timing loop's gains suit
_MOST_TIMING_SHIFT = 2  # either way
_TRIAL_DRAIN, _JOB_DRAIN = 24, 96  # clocks in which the guard's pipelines empty, after a trial and otherwise

FEATURE_GAP_WORDS = 64
PREDICTION_DEADLINE = 6400  # clocks from a feature block's end to its last row of taps


class Dimensions(NamedTuple):
    """The constants that depend on the link."""

    symbol_words: int
    span_symbols: int
    frame_symbols: int
    mixer_taps: int
    mixer_shift: int
    peak_hold_words: int
    preamble_reach: int  # samples from a preamble's first window to the word that ends its peak's hold
    gain_numerator: int  # over the detector's level, gives the gain that brings a signal to `CONVERTER_RMS`
    timing_shift: int  # keeps the timing loop's gain the same for any carrier
    plan_offset: int  # clocks from a block's kick to the plan that follows from it
    job_blocks: int  # that the guard is given for one candidate
    drift_gain: int  # from the phase error of the solver's last round to a clock offset
    equation_clocks: int  # that the solver takes for each symbol
    solve_blocks: int  # that it is given in all
    stored_samples: int  # from a preamble's start, for the guard and the solver
    delay_words: int  # from the converter to the FIR: long enough to solve on a preamble
    feature_words: int
    rescore_lead: int  # clocks before a prediction is due at which the taps in use are scored
    canceller_units: int  # as many as fit between two symbols, one of which may come a clock early

    @property
    def latency_words(self) -> int:
        """From the converter to the output, without the FIR's own latency."""
        return self.delay_words + LOOK_AHEAD_SYMBOLS * self.symbol_words

    @property
    def most_fir_latency(self) -> int:
        return (17 - self.span_symbols) * self.symbol_words - 12

    @property
    def prediction_clocks(self) -> int:
        """The most from a feature block's last word to the first symbol that uses its taps."""
        block = UPDATE_SYMBOLS * self.symbol_words + 1
        rest = (2 * UPDATE_SYMBOLS - KICK_SYMBOL) * self.symbol_words - self.plan_offset + 2
        return PREDICTION_DEADLINE + (self.job_blocks + 1) * block + rest


def mixer_taps(link: LinkConfig) -> IntArray:
    """The middle of the CMF in whole numbers from -2 to 2, shape (2, taps), for adders to apply."""
    count = LANES * math.ceil(_MIXER_SYMBOLS * link.samples_per_symbol / LANES)
    count = min(count, link.tap_count)
    middle = matched_taps(link)[(link.tap_count - count) // 2 :][:count]
    return np.rint(_MIXER_PEAK * np.stack([middle.real, middle.imag]) / np.abs(middle).max()).astype(np.int32)


def band_taps(link: LinkConfig) -> IntArray:
    """The solver's band-pass filter as `TAP` codes, shape (2 symbol periods, 2)."""
    count = BAND_PARTS * link.samples_per_symbol // 2
    window, time = np.kaiser(count, _BAND_BETA), np.arange(count) - (count - 1) / 2
    size = min(_BAND_AREA / window.sum(), _BAND_PEAK)
    taps = size * window * np.exp(-2j * np.pi * link.carrier_hz / link.sample_rate_hz * time)
    return TAP.quantise(np.stack([taps.real, taps.imag], axis=1))


def _solver_clocks(link: LinkConfig) -> tuple[int, int]:
    """For each equation, and for a whole solve. The filters take a sample a clock, and must stay ahead."""
    unknowns = 1 + (2 * link.span_symbols - BAND_PARTS + 1) + FEEDBACK_TAPS
    equation = max(unknowns + DECISION_PAUSE, link.samples_per_symbol)
    factors = sum((unknowns + 1 - n) * (n + 1) + FACTOR_PAUSE for n in range(unknowns + 1))
    weights = sum(unknowns - n + WEIGHT_PAUSE for n in range(unknowns))
    rounds = (SOLVED_SYMBOLS // PREAMBLE_SYMBOLS).bit_length()
    taps = (3 + BAND_PARTS) * link.tap_count + FEEDBACK_TAPS + 4 * FACTOR_PAUSE  # to load, fill and expand
    return equation, SOLVED_SYMBOLS * equation + rounds * (FACTOR_PAUSE + factors + weights) + taps


def dimensions(link: LinkConfig) -> Dimensions:
    geometry, mixer = Geometry(link), mixer_taps(link)
    words, span, per_symbol = geometry.symbol_words, link.span_symbols, link.samples_per_symbol
    mixer_shift = int(np.abs(mixer).sum(axis=1).max()).bit_length() + CENTRED_W - MIXED_W
    response = np.convolve(mixer[0, ::-1] + 1j * mixer[1, ::-1], matched_taps(link).conj())
    mixed_mean = _MEAN_MAGNITUDE * CONVERTER_RMS * np.linalg.norm(response) / 2 / 2**mixer_shift
    radians_per_sample = 2 * math.pi * link.carrier_hz / link.sample_rate_hz
    timing_shift = round(math.log2(_TUNED_RADIANS / radians_per_sample))

    trial_clocks = (SCORED_SYMBOLS + span - 1) * per_symbol + QUOTIENT_W + _TRIAL_DRAIN
    job_clocks = geometry.rows + 2 * link.tap_count + (FEEDBACK_TAPS + 1) * SCORED_SYMBOLS + _JOB_DRAIN
    block = UPDATE_SYMBOLS * words
    job_blocks = math.ceil((job_clocks + SEARCH_STEPS * trial_clocks) / (block - 1))
    equation_clocks, solve_clocks = _solver_clocks(link)
    solve_blocks = max(math.ceil(solve_clocks / (block - 1)), job_blocks)
    # New taps start this many symbols before their preamble, or up to a block more: time for any jump.
    lead = per_symbol // 2 + 4 + 2 * UPDATE_SYMBOLS - KICK_SYMBOL - CHUNKS
    # The last round decides half of the symbols, with taps that were fitted that many symbols earlier.
    phase_per_drift = (SOLVED_SYMBOLS // 2) ** 2 * (_MEAN_LEVELS << LEVEL_SHIFT) * radians_per_sample
    hold = (span // 2 + 2) * words
    reach = (PREAMBLE_SYMBOLS - 1) * per_symbol + (mixer.shape[1] + link.tap_count) // 2 + LANES * (hold - 1)
    detection = reach // LANES + DETECTOR_LATENCY
    return Dimensions(
        symbol_words=words,
        span_symbols=span,
        frame_symbols=link.frame_symbols,
        mixer_taps=mixer.shape[1],
        mixer_shift=mixer_shift,
        peak_hold_words=hold,
        preamble_reach=reach,
        gain_numerator=round(mixed_mean * PREAMBLE_SYMBOLS // 2 * words) << GAIN_FRACTION,
        timing_shift=min(max(timing_shift, -_MOST_TIMING_SHIFT), _MOST_TIMING_SHIFT),
        plan_offset=CHUNKS * words,
        job_blocks=job_blocks,
        drift_gain=round((UPDATE_SYMBOLS << TIMING_FRACTION + TURN_SHIFT) / phase_per_drift),
        equation_clocks=equation_clocks,
        solve_blocks=solve_blocks,
        stored_samples=(SOLVED_SYMBOLS + span - 1) * per_symbol,
        delay_words=detection + (solve_blocks + 1) * block + lead * words,
        feature_words=geometry.block_words,
        rescore_lead=(job_blocks + 1) * (block + 1) + 8,
        canceller_units=min(GROUP_UNITS * (words - 1), MOST_UNITS),
    )
