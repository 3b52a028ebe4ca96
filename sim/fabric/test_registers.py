"""What the host reads and writes, with the ADC's clock running, stopped or in reset."""

import itertools

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles

from dmf.golden.core.settings import Settings
from dmf.golden.formats import FEEDBACK_TAPS, TAP
from dmf_host.canceller_words import from_words, to_words
from dmf_host.core import FLAGS
from dmf_host.register_field import build_values
from dmf_host.register_map import FIELDS
from sim.fabric.bench import BUS_PERIODS_PS, TIMEOUT, Bench, model, run


@pytest.mark.parametrize("bus_clock", BUS_PERIODS_PS)
def test_registers(bus_clock):
    run("sim.fabric.test_registers", bus_clock)


def own_frame(qam):
    return Settings.for_link(model().link.with_qam(qam))


def random_taps(bench):
    """Values in the order of the registers, and the same as the core's words."""
    pairs = bench.rng.integers(TAP.lowest, TAP.highest + 1, (model().link.tap_count + FEEDBACK_TAPS, 2))
    return pairs.ravel().tolist(), ((pairs % (1 << TAP.width)) @ [1, 1 << TAP.width]).tolist()


async def raised_flags(registers):
    return [name for name in FLAGS if await registers.read(name)]


@cocotb.test(**TIMEOUT)
async def every_access_is_answered_while_the_adc_has_no_clock(dut):
    bench = await Bench.start(dut, adc_clock=False)
    registers = bench.registers
    for address in (0x40, 0x5C, 0x88, 0x400, 0x440):
        await registers.write_word(address, 0xFFFFFFFF)
    for address in (0x0, 0x440, 0x1024, 0x1840, 0x4000, 0x5000, 0x9000, 0xFFFC):
        assert await registers.read_word(address) == 0
    for name, field in FIELDS.items():
        if field.access == "r":
            await registers.write_word(field.address, 0xFFFFFFFF)
            await registers.read(name)
    for name, value in (
        build_values(model()) | {"identity": int.from_bytes(b"DMFC"), "map_version": 3}
    ).items():
        assert await registers.read(name) == value, name
    assert await registers.read("qam") == own_frame(model().link.qam).qam_code

    await registers.write(mode=2, qam=1)
    await registers.write(latch=1)
    assert [await registers.read(name) for name in ("busy", "clock_running", "locked")] == [1, 0, 0]
    bench.adc_clock.start()
    await bench.clocks(4)
    dut.adc_resetn.value = 1
    await registers.settle()
    assert (bench.core.mode.value, bench.core.qam.value) == (2, 1)


@cocotb.test(**TIMEOUT)
async def settings_reach_the_core_whole_and_only_in_a_restart(dut):
    bench = await Bench.start(dut)
    registers, core = bench.registers, bench.core
    assert core.preamble.value == own_frame(model().link.qam).preamble_word
    for mode, (code, qam) in enumerate([(1, 16), (2, 64), (0, 4), (3, 64)]):
        await registers.write(mode=mode, qam=code)
        await registers.settle()
        assert (core.rst.value, core.mode.value, core.qam.value) == (0, mode, own_frame(qam).qam_code)
        assert core.preamble.value == own_frame(qam).preamble_word

    await registers.write(own_preamble=1)
    await registers.settle()
    words = bench.rng.integers(1 << 32, size=16).tolist()
    await registers.write_array("preamble", words)
    await registers.command("latch")
    assert core.preamble.value == 0
    await registers.command("restart")
    assert core.preamble.value == sum(word << 32 * place for place, word in enumerate(words))
    await registers.master.write(FIELDS["preamble"].address + 1, b"\x5a")
    assert await registers.read_array("preamble", 16) == [words[0] & ~0xFF00 | 0x5A00, *words[1:]]
    assert core.changes_while_running.value == 0


@cocotb.test(**TIMEOUT)
async def commands_that_arrive_during_a_restart_are_all_carried_out(dut):
    bench = await Bench.start(dut)
    bench.core.taps[0].value = 77
    await bench.registers.write(restart=1)
    for command in ({"clear": 1}, {"mode": 3}, {"clear": 1}, {"latch": 1}, {"clear": 1}):
        await bench.registers.write(**command)
        await bench.clocks(40)
    await bench.registers.settle()
    assert (bench.core.mode.value, await bench.registers.read("taps")) == (3, 77)


@cocotb.test(**TIMEOUT)
async def taps_go_both_ways_on_a_bus_that_stalls(dut):
    bench = await Bench.start(dut)
    registers, core = bench.registers, bench.core
    reads, writes = registers.master.read_if, registers.master.write_if
    for channel in (reads.ar_channel, reads.r_channel, writes.aw_channel, writes.w_channel, writes.b_channel):
        channel.set_pause_generator(itertools.cycle((bench.rng.random(31) < 0.3).tolist()))
    (in_use, in_use_words), (override, override_words) = random_taps(bench), random_taps(bench)
    for index, word in enumerate(in_use_words):
        core.taps[index].value = word
    core.override[len(override_words)].value = 1234

    await registers.command("latch")
    core.taps[0].value = 0
    writing = cocotb.start_soon(registers.write_array("override", override))
    assert await registers.read_array("taps", len(in_use)) == in_use
    await writing

    await registers.command("restart", "latch")
    assert [int(core.override[index].value) for index in range(len(override_words) + 1)] == [
        *override_words,
        1234,
    ]
    assert await registers.read_array("taps", 4) == [0, 0, *in_use[2:4]]


@cocotb.test(**TIMEOUT)
async def the_weights_that_are_read_back_are_those_in_use(dut):
    bench = await Bench.start(dut)
    registers, count = bench.registers, FIELDS["canceller"].count
    words = bench.rng.integers(-(1 << 31), 1 << 31, count).tolist()
    await registers.write_array("canceller", words)
    assert await registers.read_array("canceller_in_use", 3) == [0, 0, 0]
    await registers.command("restart", "load_canceller")
    await registers.write_array("canceller", [0])
    assert await registers.read("canceller_loaded")
    assert await registers.read_array("canceller_in_use", count) == to_words(from_words(words))
    await registers.command("load_canceller")
    assert await registers.read("canceller_in_use") == 0
    await registers.command("restart")
    assert [await registers.read("canceller_loaded"), await registers.read("canceller_in_use", 5)] == [0, 0]


@cocotb.test(**TIMEOUT)
async def lock_is_shown_only_while_it_can_be_true(dut):
    bench = await Bench.start(dut)
    registers, core = bench.registers, bench.core
    shown = {"locked": 1, "tap_source": 2, "error_power": 0x8765_4321, "clock_rate": -1234}
    shown |= {"flipped": 1, "solutions": 0x9000_0003, "solver_error": 0xA123_4567}
    shown |= {"canceller_active": 1, "error_before": 0xB234_5678, "error_after": 0xC345_6789}
    for name, value in shown.items():
        getattr(core, f"set_{name}").value = value
    await bench.clocks(50)
    assert {name: await registers.read(name) for name in shown} == shown

    bench.adc_clock.stop()
    await ClockCycles(dut.s_axi_aclk, 80)
    assert [await registers.read(name) for name in ("clock_running", "locked")] == [0, 0]
    bench.adc_clock.start()
    await bench.clocks(50)
    assert [await registers.read(name) for name in ("clock_running", "locked")] == [1, 1]

    await registers.write(restart=1)
    assert not await registers.read("locked")
    await registers.settle()
    dut.adc_resetn.value = 0
    await bench.clocks(50)
    assert [await registers.read(name) for name in ("busy", "locked")] == [1, 0]


@cocotb.test(**TIMEOUT)
async def an_event_of_one_clock_raises_its_flag_alone_until_it_is_cleared(dut):
    bench = await Bench.start(dut)
    registers, core = bench.registers, bench.core
    dut.adc_valid.value = core.set_locked.value = 1
    await registers.command("restart")
    assert await raised_flags(registers) == []
    events = {
        "fir_error": (core.set_errors, 2, 0),
        "prediction_late": (core.set_errors, 1, 0),
        "lock_lost": (core.set_locked, 0, 1),
        "sample_gap": (dut.adc_valid, 0, 1),
    }
    for name, (signal, during, after) in 6 * list(events.items()):
        await bench.clocks(int(bench.rng.integers(1, 20)))
        signal.value = during
        await bench.clocks(1)
        signal.value = after
        await bench.clocks(60)
        assert await raised_flags(registers) == [name]
        await registers.write(**{name: 1})
    assert await raised_flags(registers) == []


@cocotb.test(**TIMEOUT)
async def a_word_that_changes_on_every_clock_is_never_torn(dut):
    bench = await Bench.start(dut)

    async def change():
        for half in itertools.cycle(bench.rng.integers(1 << 16, size=101).tolist()):
            bench.core.set_error_power.value = half * 0x10001
            await bench.clocks(1)

    cocotb.start_soon(change())
    await bench.clocks(50)
    seen = np.array([await bench.registers.read("error_power") for _ in range(60)])
    assert np.array_equal(seen >> 16, seen & 0xFFFF)
    assert len(set(seen)) > 10
