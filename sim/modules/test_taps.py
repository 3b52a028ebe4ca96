"""Where each window starts, and the taps that filter it."""

import numpy as np

from dmf.golden.core import dimensions as d
from dmf.golden.core.taps import interpolate, refine
from dmf.golden.formats import FEEDBACK_TAPS, LANES, TAP, tap_rows
from sim.modules.checks import assert_all_equal, assert_equal, chance, full_range, placed
from sim.modules.module import Module
from sim.modules.types import OFFER_LATENCY

LARGEST_JUMP = d.UPDATE_SYMBOLS - 1
LARGEST_STEP = 15


def test_scheduler(link, rng):
    """A block's jump is given only on the clock that takes it, two symbols before that block."""
    module, stride, symbols = Module("dmf_scheduler"), link.samples_per_symbol, np.arange(d.UPDATE_SYMBOLS)
    for _ in range(8):
        jumps = np.r_[0, rng.integers(-LARGEST_JUMP, LARGEST_JUMP + 1, 20)]
        bases = LANES + np.cumsum(jumps + d.UPDATE_SYMBOLS * stride) - jumps - d.UPDATE_SYMBOLS * stride
        starts = bases[:, None] + symbols * stride + jumps[:, None].clip(-symbols - 1, symbols + 1)
        rows, lanes = np.divmod(starts, LANES)
        module.reset(2)
        out = module.play(jump=placed(jumps[1:], rows[:-1, -2] - 1, full_range(rng, 8, rows.max() + 1)))
        assert_equal(out.when("start"), rows.ravel())
        assert_equal(out.when("kick"), rows[:, d.KICK_SYMBOL])
        blocks, indices = np.indices(rows.shape)
        expected = {"lane": lanes.ravel(), "index": indices.ravel(), "bank": blocks.ravel() % 2}
        assert_all_equal(out.at(rows.ravel()), expected)
        assert_equal(out["kick_lane"][rows[1:, d.KICK_SYMBOL] - 1], lanes[:-1, d.KICK_SYMBOL])
        module.play(rng.integers(1, 300), jump=5)


def test_interpolator(link, rng):
    module, count = Module("dmf_interpolator"), link.tap_count
    module.play(3)
    for blend in range(1 << d.BLEND_W):
        taps, bank = full_range(rng, TAP.width, (2, count + FEEDBACK_TAPS)), np.zeros((2, count), np.int32)
        rows = tap_rows(taps)
        out = module.play(
            len(rows) + 3, blend=blend, row_valid=np.ones(len(rows)), row_index=np.arange(len(rows)), row=rows
        )
        interpolate(taps[:, :count].astype(np.int32) << d.TAP_EXTRA, blend, bank)
        assert_equal(out.when("blended_valid"), 3 + np.arange(count // LANES))
        blended = out.at(out.when("blended_valid"))
        assert_equal(blended["blended_index"], np.arange(count // LANES))
        assert_equal(blended.signed("blended", 2 * LANES), tap_rows(TAP.wrap(bank)))


def test_tap_engine(link, size, rng):
    module, stride, count = Module("dmf_tap_engine"), link.samples_per_symbol, link.tap_count
    kick, master = d.KICK_SYMBOL * size.symbol_words, np.zeros((2, count), np.int32)
    clocks = kick + size.plan_offset + count // LANES + 9
    for block in range(80):
        if block % 20 == 0:
            module.play(rng.integers(2, size.plan_offset + 9), kick=np.ones(1))
            module.reset(4)
        adopts, adapts = block % 20 == 0 or chance(rng, 0.1), chance(rng, 0.8)
        offered, feedback = (
            full_range(rng, TAP.width, (2, count)),
            full_range(rng, TAP.width, (FEEDBACK_TAPS, 2)),
        )
        words, negative = (
            full_range(rng, d.CENTRED_W, (clocks, LANES)),
            rng.integers(2, size=(d.UPDATE_SYMBOLS, 2)),
        )
        lane, step = rng.integers(LANES), rng.integers(LARGEST_STEP + 1)
        module.attach("offered_index", "offered_row", tap_rows(offered), OFFER_LATENCY)
        module.set(
            error_signs=negative, feedback=feedback, kick_lane=lane, step=step, adapts=adapts, adopt=adopts
        )
        out = module.play(scaled=words, kick=placed(1, kick, clocks))
        if adopts:
            master[:] = offered << d.TAP_EXTRA
        elif adapts:
            refine(master, words.ravel()[lane:].astype(np.int16), 1 - 2 * negative, step, stride)
        assert_equal(out.when("plan"), [kick + size.plan_offset])
        rows, expected = (
            out.at(out.when("row_valid")),
            tap_rows(np.hstack([master >> d.TAP_EXTRA, feedback.T])),
        )
        assert_equal(rows["row_index"], np.arange(len(expected)))
        assert_equal(rows.signed("row", 2 * LANES), expected)
