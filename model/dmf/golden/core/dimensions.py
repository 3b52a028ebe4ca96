"""The core's constants. Its SystemVerilog package is generated from these.

Clocks count from the first word after reset. A level is the unit of the slicer's grid: 4-QAM lies at +-4
levels, 16-QAM at +-2 and +-6, and 64-QAM at the odd numbers, so one scale serves all three.
"""

import math
from typing import NamedTuple

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.formats import CONVERTER_RMS, FEEDBACK_TAPS, LANES
from dmf.golden.geometry import PREAMBLE_SYMBOLS, Geometry
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps

CENTRED_W = 14  # samples without their DC, before and after the gain
DC_SHIFT = 10  # log2 of the DC estimate's time constant in words
GAIN_W = 17
GAIN_FRACTION = 10

MIXED_W = 16
DETECTOR_LATENCY = 14  # clocks from a word to the verdict on it

SOFT_W = 16
LEVEL_SHIFT = 9  # log2 of a level in the slicer's codes
ERROR_W = 12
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
BLEND_W = 4  # taps are interpolated to a sixteenth of a sample

WINDOW_BLOCKS = 8  # over which the error is measured
WEAKEST_BLOCK = 3 * UPDATE_SYMBOLS << LEVEL_SHIFT  # sum of |I| + |Q| at the FIR; a symbol averages 8 levels
WEAK_POWER = UPDATE_SYMBOLS << 2 * ERROR_W - 1  # the error that a weaker block is charged: the most possible
SILENT_POWER = (WINDOW_BLOCKS - 1) * WEAK_POWER  # at which training gives up
LOCK_POWER = 104 << 2 * LEVEL_SHIFT  # of a 64-QAM window; four and 16 times this for the lower orders
UNLOCK_POWER = 144 << 2 * LEVEL_SHIFT  # random points give 171
SETTLE_BLOCKS = 4
STEP_OFFSET = 7  # log2 of the step is half the error power's bit length less this, and less the gear
YOUNG_AGE, MATURE_AGE, OLD_AGE = 32, 128, 255  # windows in use, at each of which locked taps go up a gear

SCORED_SYMBOLS = 42  # the preamble's last, on which the guard scores taps
SCORE_W = 9  # of the guard's samples and taps
SCORE_SHIFT = 3
QUOTIENT_W = 24
GUARD_GAIN_LOG = 3  # a candidate may need a gain of up to 2 ** this
SEARCH_LOW, SEARCH_FIRST, SEARCH_HIGH = -11, -3, 10  # Fibonacci search between these, exclusive, in samples
SEARCH_STEPS = 6
_SCORED_POWER = 36 * SCORED_SYMBOLS << 2 * LEVEL_SHIFT  # of random symbols; a preamble may have twice this
PLAUSIBLE_ERROR = int(1.2 * _SCORED_POWER)  # what taps must beat to start a search's first frame
CERTAIN_ERROR = int(0.2 * _SCORED_POWER)  # and to move a frame that is in lock
# Only taps whose error lies between these are refined before lock. Better ones need only the timing, and
# worse ones would learn from wrong decisions. For 64-QAM; four times as much for each lower order.
OPEN_ERROR = int(0.006 * _SCORED_POWER)
CLOSED_ERROR = int(0.02 * _SCORED_POWER)  # 4-QAM has no such limit
MARGIN_SHIFT = 3  # log2 of the share of their error by which the taps in use must be beaten
FRESH_PREDICTIONS = 3  # that are tried on one stored preamble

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
    delay_words: int  # from the converter to the FIR: long enough to score one candidate on a preamble
    feature_words: int
    rescore_lead: int  # clocks before a prediction is due at which the taps in use are scored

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
    count = LANES * math.ceil(1.5 * link.samples_per_symbol / LANES)
    count = min(count, link.tap_count)
    middle = matched_taps(link)[(link.tap_count - count) // 2 :][:count]
    return np.rint(2.4 * np.stack([middle.real, middle.imag]) / np.abs(middle).max()).astype(np.int32)


def dimensions(link: LinkConfig) -> Dimensions:
    geometry, mixer = Geometry(link), mixer_taps(link)
    words, span, per_symbol = geometry.symbol_words, link.span_symbols, link.samples_per_symbol
    mixer_shift = int(np.abs(mixer).sum(axis=1).max()).bit_length() + CENTRED_W - MIXED_W
    response = np.convolve(mixer[0, ::-1] + 1j * mixer[1, ::-1], matched_taps(link).conj())
    mixed_mean = 0.92 * CONVERTER_RMS * np.linalg.norm(response) / 2 / 2**mixer_shift
    radians_per_sample = 2 * math.pi * link.carrier_hz / link.sample_rate_hz

    trial_clocks = (SCORED_SYMBOLS + span - 1) * per_symbol + QUOTIENT_W + 24
    job_clocks = geometry.rows + 2 * link.tap_count + (FEEDBACK_TAPS + 1) * SCORED_SYMBOLS + 96
    block = UPDATE_SYMBOLS * words
    job_blocks = math.ceil((job_clocks + SEARCH_STEPS * trial_clocks) / (block - 1))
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
        timing_shift=min(max(round(math.log2(0.25 / radians_per_sample)), -2), 2),
        plan_offset=CHUNKS * words,
        job_blocks=job_blocks,
        delay_words=detection + (job_blocks + 1) * (block + 1) + (24 + per_symbol // 2) * words,
        feature_words=geometry.block_words,
        rescore_lead=(job_blocks + 1) * (block + 1) + 8,
    )
