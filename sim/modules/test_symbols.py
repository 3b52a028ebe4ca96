"""From the FIR's output to the core's: the slicer, the sums over its blocks, and the squelch."""

import numpy as np
import pytest

from dmf.golden.core import dimensions as d
from dmf.golden.core.settings import QAM_ORDERS
from dmf.golden.core.slicer import decide, slice_block
from dmf.golden.core.squelch import Squelch, weakest_symbol
from dmf.golden.core.state import BLOCK as GOLDEN_BLOCK
from dmf.golden.core.state import LOCKED, SEARCHING, SLICED, SLICER
from dmf.golden.formats import FEEDBACK_TAPS, FIR_OUTPUT, TAP, Format
from dmf.link.config import LinkConfig
from sim.modules.checks import assert_all_equal, assert_equal, chance, full_range, near, placed, spells
from sim.modules.module import Module
from sim.modules.types import BLOCK, CANCELLER_LATENCY, SUMS

SOFT = Format(d.SOFT_W, 0)
SLICER_LATENCY, METER_LATENCY = 2, 5
FRAMES = (128, 150)  # in the first, the symbols that lead up to a preamble reach back to the last one
QAM_CODES = range(len(QAM_ORDERS))
BLOCKS = 100


def sliced_blocks(size, qam_code, preamble, rng):
    """Random blocks through the golden slicer: a record of its inputs and outputs for each.

    A calm block has no feedback, and its preamble comes with about as many wrong signs as are allowed.
    """
    slicer, block = np.zeros(1, SLICER)[0], np.zeros(1, GOLDEN_BLOCK)[0]
    slicer["qam_code"], slicer["preamble"] = qam_code, preamble
    for is_calm in spells(rng, [False, True, True], BLOCKS, 20):
        edges = [
            0,
            d.PREAMBLE_SYMBOLS,
            size.frame_symbols - d.PREAMBLE_SYMBOLS,
            rng.integers(size.frame_symbols),
        ]
        moved = near(rng, edges) % size.frame_symbols if chance(rng, 0.1 if is_calm else 0.5) else -1
        block["position"], block["guides"] = moved, chance(rng, 0.7)
        block["state"] = rng.integers(is_calm, LOCKED + 1)
        block["feedback"] = (
            full_range(rng, TAP.width, (FEEDBACK_TAPS, 2)) >> rng.choice([0, 5]) if not is_calm else 0
        )
        filtered = full_range(rng, FIR_OUTPUT.width, (d.UPDATE_SYMBOLS, 2)) >> rng.choice([0, 8, 11])
        if is_calm:
            positions = (
                (slicer["position"] if moved < 0 else moved) + np.arange(len(filtered))
            ) % size.frame_symbols
            sizes = near(rng, [d.CORNER_LEVELS << d.LEVEL_SHIFT - 1, 1], filtered.shape, reach=1)
            wrong = chance(rng, d.MOST_MISMATCHES / preamble.size, filtered.shape)
            filtered = np.where((preamble[positions % len(preamble)] < 0) ^ wrong, -sizes, sizes)
        heard, out = filtered * (block["state"] != SEARCHING), np.zeros(d.UPDATE_SYMBOLS, SLICED)
        slice_block(size, slicer, block, heard, out)
        symbols = np.transpose([out["i"], out["q"]])
        nearest = [[decide(value, qam_code)[0] for value in pair] for pair in symbols]
        decisions = np.where(out["guided"][:, None], preamble[out["position"] % len(preamble)], nearest)
        record = {
            "filtered": filtered,
            "forward": SOFT.saturate(heard),
            "symbol": symbols,
            "decision": decisions,
        }
        record |= {name: out[name] for name in ("position", "guided", "in_frame")}
        record |= {"index": np.arange(len(out)), "state": np.full(len(out), block["state"])}
        yield record | {"block": np.array([block]), "slicer": np.array([slicer])}


def episodes(module, link, qam_code, rng):
    """The records of all blocks joined, and the row of each symbol, for a few runs from a reset."""
    size = d.dimensions(link)
    for _ in range(4):
        preamble = full_range(rng, 4, (d.PREAMBLE_SYMBOLS, 2))
        records = list(sliced_blocks(size, qam_code, preamble, rng))
        module.set(qam=qam_code, preamble=preamble)
        joined = {name: np.concatenate([record[name] for record in records]) for name in records[0]}
        yield joined, np.cumsum(rng.integers(4, 7, len(joined["index"])))


@pytest.mark.parametrize("frame_symbols", FRAMES)
@pytest.mark.parametrize("qam_code", QAM_CODES)
def test_slicer(qam_code, frame_symbols, rng):
    link = LinkConfig(frame_symbols=frame_symbols)
    module = Module("dmf_slicer", link, seed=qam_code)
    for golden, rows in episodes(module, link, qam_code, rng):
        blocks, clocks = golden["block"], rows[-1] + SLICER_LATENCY + 1
        plans = {name: blocks[name] for name in ("state", "guides", "position", "feedback")}
        plans = BLOCK.pack(moves_frame=blocks["position"] >= 0, **plans)
        module.play(4, filtered_valid=1)
        module.reset()
        out = module.play(
            planned=placed(plans, rows[:: d.UPDATE_SYMBOLS], rng.integers(2, size=(clocks, plans.shape[1]))),
            filtered_valid=placed(1, rows, clocks),
            filtered_index=placed(golden["index"], rows, clocks),
            filtered_i=placed(golden["filtered"][:, 0], rows, clocks),
            filtered_q=placed(golden["filtered"][:, 1], rows, clocks),
        )
        assert_equal(out.when("valid"), rows + SLICER_LATENCY)
        out = out.at(rows + SLICER_LATENCY)
        assert_all_equal(
            out, {name: golden[name] for name in ("index", "state", "position", "guided", "in_frame")}
        )
        for name in ("forward", "symbol", "decision"):
            assert_equal(out.signed(name, 2), golden[name], name)
        assert 0 < golden["guided"].mean() < golden["in_frame"].mean() < 1


@pytest.mark.parametrize("qam_code", QAM_CODES)
def test_meter(qam_code, rng):
    """The first block's gradient has decisions from before the reset, which the core never uses."""
    link = LinkConfig(frame_symbols=FRAMES[0])
    module = Module("dmf_meter", link, seed=qam_code)
    for golden, rows in episodes(module, link, qam_code, rng):
        clocks, ends = (
            rows[-1] + METER_LATENCY + 1,
            rows[d.UPDATE_SYMBOLS - 1 :: d.UPDATE_SYMBOLS] + METER_LATENCY,
        )
        module.play(
            40, valid=1, index=d.UPDATE_SYMBOLS - 1, position=np.r_[d.PREAMBLE_SYMBOLS, :39], symbol=0
        )
        module.reset()
        names = ("index", "state", "position", "forward", "symbol", "decision")
        out = module.play(
            valid=placed(1, rows, clocks), **{name: placed(golden[name], rows, clocks) for name in names}
        )
        sizes = {"radius": "symbol", "symbol_strength": "forward"}
        assert_all_equal(
            out.at(rows + 1), {name: np.abs(golden[of].astype(int)).sum(axis=1) for name, of in sizes.items()}
        )
        assert_equal(out.when("summed"), ends)
        sums, slicer = out.at(ends).fields("sums", SUMS), golden["slicer"]
        assert_equal(sums.pop("gradient")[1:], slicer["gradient"][1:])
        assert_all_equal(sums, {name: slicer[name] for name in sums})
        assert_equal(out["preamble_came"][ends], slicer["confirmed"])
        assert_equal(1 - 2 * out.at(ends - 3).unsigned("error_signs", d.UPDATE_SYMBOLS, 2), slicer["signs"])
        assert 0 < slicer["confirmed"].mean() < 1


@pytest.mark.parametrize("qam_code", QAM_CODES)
def test_squelch(qam_code, rng):
    """Spells of strengths at the threshold, far above it, and of silence."""
    module, weakest = Module("dmf_squelch", seed=qam_code), weakest_symbol(qam_code)
    module.set(qam=qam_code)
    passed = []
    for count in (*[80] * 40, 9000):
        sliced, states = np.zeros(count, SLICED), spells(rng, [SEARCHING, 1, *[LOCKED] * 6], count, 30)
        levels = spells(rng, [2, weakest - 3, weakest, weakest, weakest + 3, 3 * weakest], count, 25)
        sliced["strength"] = np.where(
            chance(rng, 0.003, count), 1 << d.SOFT_W, levels + rng.integers(-2, 3, count)
        )
        sliced["i"] = near(rng, [2, 9999, 9999, d.HOLLOW_64_QAM_SYMBOL << 2 - qam_code], count)
        sliced["in_frame"] = (states != SEARCHING) & chance(rng, 0.9, count)
        sliced["in_lock"], sliced["guided"] = sliced["in_frame"] & (states == LOCKED), chance(rng, 0.1, count)
        cancelled, sliced["output_label"] = (
            full_range(rng, d.SOFT_W, (count, 2)),
            rng.integers(64, size=count),
        )
        (sliced["output_i"], sliced["output_q"]), sliced["position"] = (
            cancelled.T,
            rng.integers(1 << 20, size=count),
        )
        rows = np.cumsum(rng.integers(3, 6, count))
        clocks, late = rows[-1] + CANCELLER_LATENCY + 2, rows + CANCELLER_LATENCY
        module.play(CANCELLER_LATENCY + 2, valid=1)
        module.reset()
        out = module.play(
            valid=placed(1, rows, clocks),
            state=placed(states, rows, clocks),
            **{name: placed(sliced[name], rows, clocks) for name in ("in_frame", "guided", "position")},
            strength=placed(sliced["strength"], rows + 1, clocks),
            radius=placed(sliced["i"], rows + 1, clocks),
            cancelled=placed(cancelled, late, clocks),
            label=placed(sliced["output_label"], late, clocks),
        )
        assert_equal(out.when("symbol_valid"), late + 1)
        expected, out = Squelch(qam_code).push(sliced), out.at(late + 1)
        for name in expected.dtype.names:
            found = (out.signed if name in ("i", "q") else out.unsigned)(f"symbol_{name}")
            assert_equal(found, expected[name], name)
        passed += expected["locked"].tolist()
    assert 0.1 < np.mean(passed) < 0.9
