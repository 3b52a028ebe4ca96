"""dmf_top around a scripted core, with the real predictor: its clocks, resets and streams."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge

from sim.design import design
from sim.fabric.registers import ADC_PERIOD_PS, Registers

BUS_PERIODS_PS = {"100MHz": 10_000, "411MHz": 2434}  # slower than the ADC's clock, and faster
PREDICTOR_CLOCKS = 150
TIMEOUT = {"timeout_time": 1, "timeout_unit": "ms"}


@cache
def model():
    """With frames so short that a bench sees many."""
    built = design().model("dmf")
    return replace(built, link=replace(built.link, frame_symbols=built.link.preamble_symbols + 137))


@cache
def _sources():
    from firmware.sources import write_fabric_sources

    folder = TemporaryDirectory()
    return folder, ["sim/fabric/scripted_core.sv", *write_fabric_sources(model(), Path(folder.name))]


def run(test_module, bus_clock):
    from sim.runner import simulate

    simulate(
        "dmf_top",
        test_module,
        _sources()[1],
        kernels=["dmf_predictor"],
        latencies={"dmf_predictor": PREDICTOR_CLOCKS},
        env={"BUS_PERIOD_PS": BUS_PERIODS_PS[bus_clock]},
        power_up_seed=BUS_PERIODS_PS[bus_clock] + len(test_module),  # so that each run has its own
    )


class Bench:
    def __init__(self, dut):
        self.dut, self.core = dut, dut.core
        self.rng = np.random.default_rng(0)
        self.adc_clock = Clock(dut.adc_clk, ADC_PERIOD_PS, "ps", impl="gpi")
        self.registers = Registers(dut)

    @classmethod
    async def start(cls, dut, adc_clock=True):
        """Both resets, and then a wait until the core is ready if its clock runs."""
        for signal in (dut.s_axi_aresetn, dut.adc_resetn, dut.adc_data, dut.adc_valid, dut.dma_active):
            signal.value = 0
        dut.m_axis_tready.value = dut.core.set_locked.value = 0
        Clock(dut.s_axi_aclk, int(os.environ["BUS_PERIOD_PS"]), "ps", impl="gpi").start()
        bench = cls(dut)
        if adc_clock:
            bench.adc_clock.start()
        await ClockCycles(dut.s_axi_aclk, 8)
        dut.s_axi_aresetn.value = 1
        if adc_clock:
            await bench.clocks(1)
            dut.adc_resetn.value = 1
            await bench.registers.settle()
        return bench

    async def clocks(self, count):
        """Of the ADC. It ends on a falling edge, where inputs may change."""
        await ClockCycles(self.dut.adc_clk, count, FallingEdge)

    async def give_symbols(self, count, values=0, labels=0, positions=0, locked=1, valid=1, framed=1):
        """One on each clock. Each field is an array or a constant."""
        fields = (values, 0), (labels, 32), (positions, 38), (locked, 58), (valid, 59), (framed, 60)
        words = sum(np.broadcast_to(field, count).astype(np.int64) << lsb for field, lsb in fields)
        for word in [*words.tolist(), 0]:
            await FallingEdge(self.dut.adc_clk)
            self.dut.adc_data.value = word
        await self.clocks(5)
