"""The timing loop, lock and the feedback taps, on sums that sit at each threshold."""

from collections import Counter

import numpy as np
import pytest

from dmf.golden.core import dimensions as d
from dmf.golden.core import tracker
from dmf.golden.core.settings import CLOCK_RATE_FRACTION, Mode
from dmf.golden.core.squelch import weakest_symbol
from dmf.golden.core.state import (
    ADOPT,
    ANCHOR,
    CANCELLER,
    KEEP,
    LOCKED,
    MOVE,
    SEARCHING,
    SLICER,
    TRACKER,
    TRAINING,
)
from dmf.golden.core.state import BLOCK as GOLDEN_BLOCK
from dmf.golden.formats import FEEDBACK_TAPS, TAP
from sim.modules.checks import assert_all_equal, assert_equal, chance, full_range, placed
from sim.modules.module import Module
from sim.modules.types import BLOCK, CANCELLED_BLOCK, OFFER, SUMS

PLAN_CLOCKS, PLAN_ROW = 11, 2
CHANGING, NEVER_LOCKING, STEADY = range(3)
LIFETIME = (d.OLD_AGE + 9) * d.WINDOW_BLOCKS
LARGEST_BLOCK_POWER = d.UPDATE_SYMBOLS << 2 * d.ERROR_W - 1


def block_power(state, so_far, aim):
    """One that brings the window's sum to about `aim`: exactly, in its last block."""
    return np.clip((aim - so_far) // (d.WINDOW_BLOCKS - state["blocks"]), 0, LARGEST_BLOCK_POWER)


def plans(size, mode, qam_code, count, regime, rng):
    """The golden planner's records before and after each plan."""
    state, slicer, canceller, block = (
        np.zeros(1, kind)[0] for kind in (TRACKER, SLICER, CANCELLER, GOLDEN_BLOCK)
    )
    state["refines"], slicer["qam_code"], spare_bits = mode == Mode.ADAPTIVE, qam_code, 2 * (2 - qam_code)
    locks, unlocks = (limit << spare_bits for limit in (d.LOCK_POWER, d.UNLOCK_POWER))
    limits = [locks - 1, locks, unlocks - 1, unlocks, d.SILENT_POWER - 1, d.SILENT_POWER]
    master, aim, odds = np.zeros((2, 0), np.int32), 0, 0.02 * (regime == CHANGING)
    gradients, feedbacks = (full_range(rng, width, (count, FEEDBACK_TAPS, 2)) for width in (10, TAP.width))
    for phase, gradient, offered in zip(full_range(rng, 23, count), gradients, feedbacks, strict=True):
        if state["blocks"] == 0:
            aim = {CHANGING: rng.choice(limits), NEVER_LOCKING: locks, STEADY: locks - 1}[regime]
            aim >>= rng.integers(28) * (regime != NEVER_LOCKING and chance(rng, 0.4))
        slicer["power"], canceller["block_power"] = (
            block_power(state, state[name], aim) for name in ("power", "output_power")
        )
        canceller["block_active"] = chance(rng, 0.5)
        if chance(rng, 4 * odds):
            slicer["power"] = rng.integers(LARGEST_BLOCK_POWER) >> rng.integers(12)
        slicer["strength"] = d.UPDATE_SYMBOLS * weakest_symbol(qam_code) + rng.integers(2) - chance(rng, odds)
        slicer["phase"], slicer["confirmed"] = phase, chance(rng, 0.5)
        slicer["gradient"] = gradient
        is_due = chance(rng, 0.2 if state["state"] == SEARCHING else odds)
        state["action"] = rng.choice([ANCHOR, MOVE, ADOPT if mode else ANCHOR]) if is_due else KEEP
        for name, width in {
            "locks": 1,
            "flipped": 1,
            "rate": d.RATE_W,
            "fraction": d.TIMING_FRACTION + 2,
            "jump": 7,
            "position": 20,
        }.items():
            signed = name in ("rate", "fraction", "jump")
            state[f"new_{name}"] = rng.integers(1 << width) - (signed << width - 1)
        state["new_locks"] &= regime == CHANGING
        asked = np.array([state])
        if state["adapts"]:
            tracker._refine_feedback(state, slicer)
        tracker._plan(size, state, slicer, canceller, block, master, offered)
        yield asked, *(np.array([each]) for each in (slicer, canceller, state, block, offered))


@pytest.mark.parametrize(("mode", "qam_code"), [(Mode.ADAPTIVE, 0), (Mode.ADAPTIVE, 2), (Mode.BLIND, 1)])
def test_planner(mode, qam_code, size):
    rng, module, changes = np.random.default_rng(qam_code), Module("dmf_planner", seed=qam_code), Counter()
    module.set(mode=mode, qam=qam_code)
    for regime, count in (
        *[(CHANGING, 40)] * 8,
        (CHANGING, 3000),
        (NEVER_LOCKING, LIFETIME),
        (STEADY, LIFETIME),
    ):
        asked, slicer, canceller, state, block, offered = map(
            np.concatenate, zip(*plans(size, mode, qam_code, count, regime, rng), strict=True)
        )
        rows, action = PLAN_ROW + PLAN_CLOCKS * np.arange(count), asked["action"]
        offers = {
            name: asked[f"new_{name}"]
            for name in ("locks", "flipped", "rate", "fraction", "jump", "position")
        }
        anchors = np.where(np.isin(action, [KEEP, MOVE]), chance(rng, 0.5, count), action == ANCHOR)
        inputs = {
            "sums": SUMS.pack(**{name: slicer[name] for name in ("power", "phase", "strength", "gradient")}),
            "cancelled_block": CANCELLED_BLOCK.pack(
                active=canceller["block_active"], power=canceller["block_power"]
            ),
            "offer": OFFER.pack(
                moves_frame=action == MOVE, adopt=np.isin(action, [ADOPT, ANCHOR]), anchor=anchors, **offers
            ),
            "preamble_came": slicer["confirmed"],
            "offered_feedback": offered,
        }
        inputs = {name: np.repeat(values, PLAN_CLOCKS, axis=0) for name, values in inputs.items()}
        module.play(2, plan=1)
        module.reset()
        clocks = count * PLAN_CLOCKS
        out = module.play(plan=placed(1, rows, clocks), summed=placed(1, rows - PLAN_ROW, clocks), **inputs)
        assert not any(out[name][0] for name in ("locked", "confirmed", "flipped", "adapts", "jump"))
        assert not out["sums_late"].any()

        out, moves = out.at(rows + 8), block["position"] >= 0
        assert_all_equal(
            out, {name: state[name] for name in ("adapts", "step", "flipped", "output_error", "recent_error")}
        )
        assert_all_equal(out, {"locked": state["state"] == LOCKED, "confirmed": slicer["confirmed"]})
        assert_equal(out["blend"], state["fraction"] >> d.TIMING_FRACTION - d.BLEND_W, "blend")
        assert_equal(
            out.signed("clock_rate"), state["rate"] >> d.TIMING_FRACTION - CLOCK_RATE_FRACTION, "rate"
        )
        assert_equal(out.signed("jump"), block["jump"], "jump")
        planned = out.fields("planned", BLOCK)
        assert_all_equal(
            planned, {"state": block["state"], "feedback": block["feedback"], "moves_frame": moves}
        )
        for name in ("position", "guides"):
            assert_equal(planned[name] * moves, block[name] * moves, name)
        changes.update(zip(asked["state"][action == KEEP], state["state"][action == KEEP], strict=True))
    assert all(changes[pair] for pair in [(TRAINING, LOCKED), (LOCKED, TRAINING), (TRAINING, SEARCHING)])
    assert state["age"].max() == d.OLD_AGE


def test_planner_flags_a_plan_whose_sums_have_not_come():
    module = Module("dmf_planner")
    module.play(1, summed=1)
    module.reset()
    out = module.play(plan=placed(1, [1, 12, 23, 34], 40), summed=placed(1, [11, 23], 40))
    assert_equal(out.when("sums_late"), [2, 24])
