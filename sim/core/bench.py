"""The cocotb side: for each folder under $DMF_PLAYS, it resets, configures, plays and saves registers."""

import json
import os
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, Timer, with_timeout

from sim.fabric.registers import ADC_PERIOD_PS, Registers

TRACKING = (
    *("locked", "tap_source", "flipped", "solutions", "solver_error", "error_power", "clock_rate"),
    *("canceller_loaded", "canceller_active", "error_before", "error_after"),
)
COUNTS = ("bits", "bit_errors", "dropped_symbols", "lost_symbols", "frame_period")
FLAGS = ("fir_error", "prediction_late")
LOGS = ("symbols.txt", "stream.txt", "adoptions.txt", "renewals.txt")


@cocotb.test()
async def plays(dut):
    for signal in (dut.s_axi_aresetn, dut.adc_resetn, dut.playing):
        signal.value = 0
    Clock(dut.adc_clk, ADC_PERIOD_PS, "ps", impl="gpi").start()
    Clock(dut.s_axi_aclk, int(os.environ["BUS_PERIOD_PS"]), "ps", impl="gpi").start()
    registers = Registers(dut)
    await ClockCycles(dut.s_axi_aclk, 8)
    dut.s_axi_aresetn.value = 1
    for folder in sorted(Path(os.environ["DMF_PLAYS"]).iterdir()):
        await _play(dut, registers, folder)


async def _play(dut, registers, folder):
    setup = json.loads((folder / "setup.json").read_text())
    dut.adc_resetn.value, dut.stall_clocks.value = 0, setup["stall_clocks"]
    await ClockCycles(dut.adc_clk, 4, FallingEdge)
    dut.adc_resetn.value = 1
    await registers.settle()
    await registers.write_array("preamble", setup["preamble"])
    await registers.write_array("override", setup["override"])
    await registers.write(mode=setup["mode"], qam=setup["qam"], own_preamble=1)
    await registers.settle()
    loads = dict(setup["loads"])
    if 0 in loads:
        await _load(registers, loads.pop(0))

    (folder / "words.bin").rename("words.bin")
    await FallingEdge(dut.adc_clk)
    dut.playing.value = 1
    loading = cocotb.start_soon(_load_in_turn(registers, loads))
    await with_timeout(RisingEdge(dut.played), (setup["words"] + 100) * ADC_PERIOD_PS, "ps")
    await loading
    names = FLAGS
    if setup["tap_words"]:
        await registers.command("latch")
        names += TRACKING + COUNTS
    found = {name: await registers.read(name) for name in names}
    found["taps"] = await registers.read_array("taps", setup["tap_words"])
    await FallingEdge(dut.adc_clk)
    dut.playing.value = 0
    await ClockCycles(dut.adc_clk, 2, FallingEdge)
    (folder / "registers.json").write_text(json.dumps(found))
    for name in LOGS:
        (folder / name).write_bytes(Path(name).read_bytes())


async def _load_in_turn(registers, loads):
    began_ps = get_sim_time("ps")
    for clock, words in loads.items():
        await Timer(round(began_ps + clock * ADC_PERIOD_PS - get_sim_time("ps")), "ps")
        await _load(registers, words)


async def _load(registers, words):
    await registers.write_array("canceller", words)
    await registers.command("load_canceller")
