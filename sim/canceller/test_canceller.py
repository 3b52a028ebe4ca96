"""The canceller against its golden model: loads in mid-stream, extreme weights and the bypass."""

import os
from dataclasses import replace
from pathlib import Path

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge

from dmf.golden.core import dimensions as d
from dmf.golden.core.canceller import CancellerBlock
from dmf.golden.core.settings import QAM_ORDERS
from dmf.link.config import LinkConfig
from sim.design import design
from tests.golden.core.cancellers import distorted_symbols, extreme_weights, random_weights, sliced_from

LOAD_CLOCKS = d.CANCELLER_ROWS * d.MOST_UNITS * 64
SHOWN = ("active", "error_before", "error_after", "block_active", "block_power")
LINKS = {24: LinkConfig(), 16: LinkConfig(symbol_rate_hz=3.7e9 / 48, carrier_hz=60e6)}


@pytest.mark.parametrize("samples_per_symbol", LINKS)
def test_canceller(samples_per_symbol, tmp_path):
    from firmware import sources
    from sim.runner import simulate

    model = replace(design().model("dmf"), link=LINKS[samples_per_symbol])
    files = [
        path
        for path in sources.write_datapath_sources(model, tmp_path)
        if path.parent.name == "canceller" or path.stem in ("dmf_core_pkg", "dmf_core_types_pkg")
    ]
    simulate(
        "canceller_bench",
        "sim.canceller.test_canceller",
        [sources.write_formats(model, tmp_path), *files, "sim/canceller/canceller_bench.sv"],
        env={"SAMPLES_PER_SYMBOL": samples_per_symbol},
        build_args=["--no-public-flat-rw"],
    )


async def played(dut, size, qam, sliced, loads):
    """`loads` gives the weights that are due at each symbol. Returns the golden model's `active` for each."""
    rng, shortest = np.random.default_rng(qam), max(size.canceller_units // d.GROUP_UNITS, 3)
    pauses = shortest + rng.integers(3, size=len(sliced)) // 2 * rng.integers(9, size=len(sliced))
    due = np.isin(np.arange(len(sliced)), list(loads))
    np.savetxt("stimulus.txt", np.c_[pauses, sliced["in_frame"], sliced["i"], sliced["q"], due], "%d")
    np.savetxt("weights.txt", np.reshape(list(loads.values()), (-1, 2)), "%d")
    dut.qam.value, dut.reset.value = QAM_ORDERS.index(qam), 1
    await ClockCycles(dut.clk, 40, FallingEdge)
    dut.reset.value = 0
    await RisingEdge(dut.played)
    await FallingEdge(dut.clk)
    dut.reset.value = 1
    await ClockCycles(dut.clk, 2)

    ended = np.array(Path("loads.txt").read_text().split(), int).reshape(len(loads), -1)
    assert ended[:, 1].all()
    assert np.array_equal(ended[:, 2:], np.reshape(list(loads.values()), (len(loads), -1)))
    starts = dict(zip(ended[:, 0].tolist(), loads.values(), strict=True))
    block, expected = CancellerBlock(size, QAM_ORDERS.index(qam)), []
    for n in range(len(sliced)):
        if n in starts:
            block.load(starts[n])
        block.push(sliced[n : n + 1])
        expected.append([block[name] for name in SHOWN])
    expected = np.c_[sliced["output_i"], sliced["output_q"], sliced["output_label"], expected]
    found = np.loadtxt("outputs.txt", int)
    assert found.shape == expected.shape
    for both in (found, expected):  # what comes before the first symbol is not defined
        both[: d.LOOK_AHEAD_SYMBOLS, :3] = both[: d.LOOK_AHEAD_SYMBOLS + d.UPDATE_SYMBOLS, -1] = 0
        both[: d.LOOK_AHEAD_SYMBOLS - 1, -2] = 0
    for wrong in np.flatnonzero((found != expected).any(axis=1))[:1]:
        raise AssertionError(f"symbol {wrong:,} gives {found[wrong]}, not {expected[wrong]}")
    return expected[:, 3].astype(bool), ended[:, 0]


def start(dut):
    Clock(dut.clk, 1, "ns", impl="gpi").start()
    size = d.dimensions(LINKS[int(os.environ["SAMPLES_PER_SYMBOL"])])
    return size, LOAD_CLOCKS // 4  # symbols that outlast a load


@cocotb.test(timeout_time=2, timeout_unit="ms")
@cocotb.parametrize(qam=QAM_ORDERS)
async def weights_act_only_while_they_help(dut, qam):
    """Good weights twice, harmful ones and good ones; then a gap in the frame, and a linear link."""
    (size, span), rng = start(dut), np.random.default_rng(qam)
    good = random_weights(rng, qam)
    distorted = distorted_symbols(rng, size, qam, good, 6 * span)
    sliced = np.concatenate([distorted, distorted_symbols(rng, size, qam, 0 * good, 1000)])
    sliced["in_frame"][:100] = sliced["in_frame"][5 * span : 5 * span + 300] = False
    loads = {0: good, 1: good, 3 * span: extreme_weights(rng), 4 * span: good}
    active, starts = await played(dut, size, qam, sliced, loads)

    delay = d.LOOK_AHEAD_SYMBOLS - d.CANCELLER_LEAD
    first, second, harmful, last = starts + delay
    assert not active[: first + d.TRIAL_SYMBOLS - 1].any()
    assert active[first + d.TRIAL_SYMBOLS : second].all()
    assert not active[second : second + d.TRIAL_SYMBOLS - 1].any()
    assert active[second + d.TRIAL_SYMBOLS : harmful].all()
    assert not active[harmful:last].any()
    assert active[last + 400 : 6 * span].all()
    assert not active[-500:].any()


@cocotb.test(timeout_time=2, timeout_unit="ms")
@cocotb.parametrize(qam=[4, 64])
async def every_width_saturates_as_the_golden_model_does(dut, qam):
    """Symbols far outside the constellation let any weights be active at times, so their corrections show."""
    (size, span), rng = start(dut), np.random.default_rng(qam)
    largest = np.full_like(extreme_weights(rng), 2047)
    falling = largest.copy()
    falling[d.OUTPUT_ROW] = -2048
    sets = [extreme_weights(rng), rng.integers(-2048, 2048, largest.shape), largest, falling]
    for weights in list(sets):
        sets.append(weights.copy())
        sets[-1][d.OUTPUT_ROW] >>= 6
    values = rng.integers(-(1 << 15), 1 << 15, ((len(sets) + 1) * span, 2))
    values >>= rng.integers(4, size=(len(values), 1))
    values[rng.random(len(values)) < 0.02] = [-(1 << 15), (1 << 15) - 1]
    active, _ = await played(dut, size, qam, sliced_from(values), {n * span: w for n, w in enumerate(sets)})
    assert 0.02 < active.mean() < 0.98
