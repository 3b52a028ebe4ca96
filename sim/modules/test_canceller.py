"""The canceller and its parts: loads in mid-stream, extreme weights and the bypass."""

import numpy as np
import pytest

from dmf.golden.core import dimensions as d
from dmf.golden.core.canceller import WEIGHT, CancellerBlock, tables
from dmf.golden.core.settings import QAM_ORDERS
from dmf.golden.core.slicer import decide, error_of
from dmf.link.config import LinkConfig
from sim.modules.checks import assert_all_equal, assert_equal, chance, full_range, placed
from sim.modules.module import Module, Trace
from sim.modules.types import CANCELLED_BLOCK, CANCELLER_LATENCY
from tests.golden.core.cancellers import (
    SHAPE,
    distorted_symbols,
    extreme_weights,
    random_weights,
    sliced_from,
)

POINTS = 64
LOAD_CLOCKS = d.CANCELLER_ROWS * d.MOST_UNITS * POINTS
LOAD_LATENCY, ERROR_POWER_LATENCY = 6, 6
SPAN = LOAD_CLOCKS // 3 + 9  # symbols that outlast a load
LINKS = {24: LinkConfig(), 16: LinkConfig(symbol_rate_hz=3.7e9 / 48, carrier_hz=60e6)}


def test_adder_tree(rng):
    terms = full_range(rng, 9, (300, 8))
    terms[:2] = [[-256], [255]]
    assert_equal(
        Module("dmf_adder_tree", TERM_W=9).play(303, terms=terms).signed("sum")[3:], terms.sum(axis=1)
    )


@pytest.mark.parametrize("qam_code", range(len(QAM_ORDERS)))
def test_error_power(qam_code, rng):
    symbols, rows = full_range(rng, d.SOFT_W, (2000, 2)), np.cumsum(rng.integers(2, 5, 600))
    out = Module("dmf_error_power").play(2000, qam=qam_code, valid=placed(1, rows, 2000), symbol=symbols)
    powers = [sum(error_of(part, decide(part, qam_code)[0]) ** 2 for part in pair) for pair in symbols[rows]]
    assert_equal(
        out["power"][rows[0] + ERROR_POWER_LATENCY : rows[-1] + ERROR_POWER_LATENCY],
        np.repeat(powers[:-1], np.diff(rows)),
    )


def test_weights_loader(rng):
    """Each pair of loads follows one that a reset cut short. A symbol starts two clocks after each swap."""
    module, end = Module("dmf_weights_loader"), LOAD_CLOCKS + LOAD_LATENCY
    for cut in (9, end - 1):
        module.play(cut, load=np.ones(1))
        module.play(1, rst=1)
        for number in range(2):
            weights, rows = full_range(rng, WEIGHT.width, SHAPE), np.arange(end + 5)
            module.attach("offered_index", "offered", weights.reshape(-1, 2), 1)
            out = module.play(rst=0, load=rows == 0, valid=(rows == end - 1) | (rows == end + 2))
            expected = {"loading": (rows > 0) & (rows < end), "renewed": (rows >= end) & (rows <= end + 2)}
            assert_all_equal(
                out, expected | {"bank": (rows >= end) ^ number, "loaded": (rows >= end) | number}
            )
            written, entries = out.at(out.when("writing")), tables(weights).transpose(0, 3, 1, 2).ravel()
            assert_equal(written["written_step"], np.arange(LOAD_CLOCKS))
            assert_equal(written.signed("taken", 2), np.repeat(weights.reshape(-1, 2), POINTS, axis=0))
            assert_equal(written.signed("entry")[: len(entries)], entries)


def played(module, size, qam, sliced, loads, rng):
    """`loads` gives the weights whose load begins at each symbol.

    Returns the golden model's `active` for each symbol, and the first symbol of each set of weights.
    """
    shortest, count = max(size.canceller_units // d.GROUP_UNITS, 3), len(sliced)
    rows = np.cumsum(shortest + chance(rng, 0.3, count) * rng.integers(4, size=count))
    clocks = rows[-1] + CANCELLER_LATENCY + 1
    inputs = {
        "valid": placed(1, rows, clocks),
        "index": placed(np.arange(count) % d.UPDATE_SYMBOLS, rows, clocks),
        "in_frame": placed(sliced["in_frame"], rows, clocks),
        "symbol": placed(np.transpose([sliced["i"], sliced["q"]]), rows, clocks),
    }
    module.play(30, valid=1, in_frame=1, qam=QAM_ORDERS.index(qam))
    module.play(30, rst=np.ones(1), reset=1, valid=0)
    begins, outs = [0, *rows[list(loads)][1:], clocks], []
    for begin, end, weights in zip(begins, begins[1:], loads.values(), strict=False):
        module.attach("offered_index", "offered", weights.reshape(-1, 2), 1)
        outs.append(
            module.play(reset=0, load=np.ones(1), **{name: each[begin:end] for name, each in inputs.items()})
        )
        loading = outs[-1].at(outs[-1].when("loading")[-LOAD_CLOCKS:])
        assert_equal(loading.signed("taken", 2), weights.reshape(-1, 2)[loading["taken_index"]])
    starts = np.searchsorted(rows, np.add(begins[:-1], LOAD_CLOCKS + LOAD_LATENCY))

    block, due, shown = (
        CancellerBlock(size, QAM_ORDERS.index(qam)),
        dict(zip(starts, loads.values(), strict=True)),
        [],
    )
    for n in range(count):
        if n in due:
            block.load(due[n])
        block.push(sliced[n : n + 1])
        shown.append(
            block.records[0][["active", "error_before", "error_after", "block_active", "block_power"]].item()
        )
    active, before, after, block_active, block_power = np.transpose(shown)
    out = Trace.joined(outs)
    assert_equal(out["loaded"][rows], np.arange(count) >= starts[0])
    judged = out.at(rows + CANCELLER_LATENCY - 2)
    assert_all_equal(judged, {"active": active, "error_before": before, "error_after": after})
    first, out = d.LOOK_AHEAD_SYMBOLS, out.at(rows + CANCELLER_LATENCY)  # what comes before it is not defined
    assert_equal(
        out.signed("cancelled", 2)[first:], np.transpose([sliced["output_i"], sliced["output_q"]])[first:]
    )
    assert_equal(out["label"][first:], sliced["output_label"][first:])
    whole = slice(first + d.UPDATE_SYMBOLS, None)
    blocks = out.at(whole).fields("cancelled_block", CANCELLED_BLOCK)
    assert_all_equal(blocks, {"active": block_active[whole], "power": block_power[whole]})
    return active.astype(bool), starts


@pytest.mark.parametrize(("samples_per_symbol", "qam"), [(24, 4), (24, 64), (16, 16)])
def test_canceller_acts_only_while_its_weights_help(samples_per_symbol, qam):
    """Good weights twice, harmful ones and good ones; then a gap in the frame, and a linear link."""
    link, rng = LINKS[samples_per_symbol], np.random.default_rng(qam)
    size, good = d.dimensions(link), random_weights(rng, qam)
    distorted = distorted_symbols(rng, size, qam, good, 5 * SPAN)
    sliced = np.concatenate([distorted, distorted_symbols(rng, size, qam, 0 * good, 1000)])
    sliced["in_frame"][:100] = sliced["in_frame"][9 * SPAN // 2 :][:300] = False
    loads = {0: good, SPAN: good, 2 * SPAN: extreme_weights(rng), 3 * SPAN: good}
    active, starts = played(Module("dmf_canceller", link, seed=qam), size, qam, sliced, loads, rng)

    first, second, harmful, last = starts + d.LOOK_AHEAD_SYMBOLS - d.CANCELLER_LEAD
    assert not active[: first + d.TRIAL_SYMBOLS - 1].any()
    assert active[first + d.TRIAL_SYMBOLS : second].all()
    assert not active[second : second + d.TRIAL_SYMBOLS - 1].any()
    assert active[second + d.TRIAL_SYMBOLS : harmful].all()
    assert not active[harmful:last].any()
    assert active[last + 400 : 5 * SPAN].all()
    assert not active[-500:].any()


@pytest.mark.parametrize(("samples_per_symbol", "qam"), [(24, 64), (16, 4)])
def test_canceller_saturates_at_every_width(samples_per_symbol, qam, rng):
    """Symbols far outside the constellation let any weights be active at times, so their corrections show."""
    link, largest = LINKS[samples_per_symbol], np.full(SHAPE, WEIGHT.highest)
    sets = np.array([extreme_weights(rng), full_range(rng, WEIGHT.width, SHAPE), largest, largest] * 2)
    sets[3::4, d.OUTPUT_ROW] = WEIGHT.lowest
    sets[4:, d.OUTPUT_ROW] >>= 6
    module, active = Module("dmf_canceller", link), []
    for part in np.split(sets, 2):
        shape = len(part) * SPAN + 2000, 2
        spread = rng.integers(-1 << d.SOFT_W - 1, 1 << d.SOFT_W - 1, shape) >> rng.integers(
            4, size=(shape[0], 1)
        )
        sliced = sliced_from(np.where(chance(rng, 0.1, shape), full_range(rng, d.SOFT_W, shape), spread))
        loads = {n * SPAN: weights for n, weights in enumerate(part)}
        active.append(played(module, d.dimensions(link), qam, sliced, loads, rng)[0])
    assert 0.02 < np.mean(active) < 0.98
