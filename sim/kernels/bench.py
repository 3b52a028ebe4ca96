"""The cocotb side of stream_bench.sv: plays the vectors that `streams.check` saved, and compares."""

import json
import os
import shutil
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, First, RisingEdge, Timer

PERIOD_NS = 4


@cocotb.test()
async def equals_the_golden_model(dut):
    Clock(dut.ap_clk, PERIOD_NS, "ns", impl="gpi").start()
    for number, folder in enumerate(sorted(Path(os.environ["DMF_PLAYS"]).iterdir())):
        await play(dut, folder, number)


async def play(dut, folder, number):
    settings = json.loads((folder / "settings.json").read_text())
    expected = (folder / "expected.txt").read_text().split()
    shutil.copy(folder / "stimulus.txt", ".")
    dut.playing.value = dut.ap_rst_n.value = 0
    dut.wanted.value = len(expected)
    for name in ("idle_percent", "stall_percent", "pause_every"):
        dut[name].value = settings[name]
    await ClockCycles(dut.ap_clk, 4)
    dut.ap_rst_n.value = 1
    await ClockCycles(dut.ap_clk, 16)

    dut.playing.value = 1
    await First(RisingEdge(dut.done), Timer(settings["most_clocks"] * PERIOD_NS, "ns"))
    await Timer(settings["linger_clocks"] * PERIOD_NS + 1, "ns")
    done = dut.done.value
    dut.playing.value = 0
    await ClockCycles(dut.ap_clk, 2)

    outputs = Path("outputs.txt").read_text().split()
    wrong = [n for n, pair in enumerate(zip(outputs, expected, strict=False)) if pair[0] != pair[1]]
    assert not wrong, (
        f"play {number}: {len(wrong)} of {len(expected)} outputs differ; "
        f"output {wrong[0]} is {outputs[wrong[0]]}, not {expected[wrong[0]]}"
    )
    assert len(outputs) == len(expected), f"play {number}: {len(outputs)} outputs, not {len(expected)}"
    assert done, f"play {number}: the kernel stopped taking input"
    if settings["at_line_rate"]:
        assert dut.refusals.value == 0, f"play {number}: the kernel held its input back"
    cocotb.log.info("play %d: no mismatch in %d outputs", number, len(outputs))
