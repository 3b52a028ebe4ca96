"""The datapath's side of a latch: its taps are rewritten more often than they can be read out."""

import itertools

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge

from dmf.golden.formats import FEEDBACK_TAPS, LANES, TAP, TAP_ROW
from sim.fabric.bench import TIMEOUT, model

READ_LATENCY = 4


def test_tap_snapshot(tmp_path):
    from firmware import sources
    from sim.runner import simulate

    wanted = ("dmf_core_pkg", "dmf_core_types_pkg", "dmf_tap_ram", "dmf_candidates")
    files = [path for path in sources.write_sources(model(), tmp_path) if path.stem in wanted]
    formats = sources.write_formats(model(), tmp_path)
    simulate("dmf_candidates", "sim.fabric.test_tap_snapshot", [formats, *files])


async def write_sets(dut, entries, period):
    """Every value of a set is that set's number."""
    for number, clock in itertools.product(range(1, 1000), range(period)):
        await FallingEdge(dut.clk)
        dut.row_valid.value = writing = clock * LANES < entries
        if writing:
            dut.row_index.value, dut.row.value = clock, TAP_ROW.pack(taps=[number] * 2 * LANES)


@cocotb.test(**TIMEOUT)
async def a_snapshot_holds_one_set_whenever_it_begins(dut):
    entries = model().link.tap_count + FEEDBACK_TAPS
    period = entries // LANES + 4
    Clock(dut.clk, 1, "ns", impl="gpi").start()
    cocotb.start_soon(write_sets(dut, entries, period))
    newest = 0
    for _ in range(period):
        # Each snapshot begins one clock later in the writer's round than the last.
        await ClockCycles(dut.clk, 2 * period + 1 + -(entries + READ_LATENCY) % period, FallingEdge)
        dut.host_hold.value, read = 1, []
        for index in range(entries + READ_LATENCY):
            await FallingEdge(dut.clk)
            dut.host_index.value = min(index, entries - 1)
            read.append(int(dut.host_read_pair.value) >> TAP.width)
        dut.host_hold.value = 0
        assert len(set(read[READ_LATENCY:])) == 1
        assert read[-1] > newest
        newest = read[-1]
