"""The PRBS checker, the count of periods, the symbols for the DMA, and the predictor's two streams."""

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge

from dmf.golden.formats import FEATURE, TAP_ROW, tap_rows
from dmf.golden.period_counter import PeriodCounter
from dmf.golden.prbs_checker import PrbsChecker
from dmf.link.frame import frame_labels
from sim.fabric.bench import BUS_PERIODS_PS, PREDICTOR_CLOCKS, TIMEOUT, Bench, model, run

QUEUE = 513  # with its output register


@pytest.mark.parametrize("bus_clock", BUS_PERIODS_PS)
def test_streams(bus_clock):
    run("sim.fabric.test_streams", bus_clock)


async def latched(bench, *names, clear=False):
    await bench.registers.command("latch", *["clear"] * clear)
    return [await bench.registers.read(name) for name in names]


def troubled_frames(link, rng, count):
    """Symbols with wrong bits, idle clocks, spells without lock, and jumps to and within a payload."""
    valid = rng.random(count) < 0.8
    steps = np.where(rng.random(count) < 0.004, rng.integers(link.frame_symbols, size=count), 1)
    positions = np.where(valid, np.cumsum(steps * valid) % link.frame_symbols, link.preamble_symbols)
    labels = frame_labels(link)[positions] ^ rng.integers(link.qam, size=count) * (rng.random(count) < 0.2)
    return labels, positions, np.repeat(rng.random(count // 20) < 0.9, 20), valid


@cocotb.test(**TIMEOUT)
async def the_checker_equals_its_model_and_clearing_loses_nothing(dut):
    bench = await Bench.start(dut)
    for code, qam in enumerate((4, 16, 64)):
        link = model().link.with_qam(qam)
        await bench.registers.write(qam=code)
        await bench.registers.settle()
        labels, positions, locked, valid = troubled_frames(link, bench.rng, 2000)
        golden = PrbsChecker(link)
        golden.check(labels[valid], positions[valid], locked[valid])
        assert 0 < golden.errors < golden.bits / 4

        giving = cocotb.start_soon(bench.give_symbols(2000, 0, labels, positions, locked, valid))
        parts = []
        while not giving.done():
            parts.append(await latched(bench, "bits", "bit_errors", clear=True))
        parts.append(await latched(bench, "bits", "bit_errors"))
        assert len(parts) > 3
        assert np.sum(parts, axis=0).tolist() == [golden.bits, golden.errors]
        await bench.give_symbols(2000 // 4, 0, labels[:500], positions[:500], 1, valid[:500])


@cocotb.test(**TIMEOUT)
async def latched_counts_are_of_one_instant_and_carry_past_32_bits(dut):
    bench = await Bench.start(dut)
    link = model().link
    start = (1 << 32) - 400
    dut.prbs_checker.bits.value = dut.prbs_checker.errors.value = start
    positions = np.arange(2000) % link.frame_symbols
    all_wrong = frame_labels(link)[positions] ^ (link.qam - 1)
    giving = cocotb.start_soon(bench.give_symbols(len(positions), 0, all_wrong, positions))
    seen = []
    while not giving.done():
        seen.append(await latched(bench, "bits", "bit_errors"))
        assert seen[-1] == [await bench.registers.read("bits")] * 2
    assert seen == sorted(seen)
    payload_bits = link.bits_per_symbol * np.sum(positions >= link.preamble_symbols)
    assert await latched(bench, "bits") == [start + payload_bits]


@cocotb.test(**TIMEOUT)
async def the_count_of_periods_equals_its_model_and_clearing_loses_nothing(dut):
    bench = await Bench.start(dut)
    _, positions, locked, valid = troubled_frames(model().link, bench.rng, 2000)
    framed, golden = np.arange(2000) >= 300, PeriodCounter()
    golden.count(np.rec.fromarrays([positions, locked, framed], names="position,locked,framed")[valid])
    assert golden.lost
    assert golden.frame_period

    giving = cocotb.start_soon(bench.give_symbols(2000, 0, 0, positions, locked, valid, framed))
    parts = []
    while not giving.done():
        parts += await latched(bench, "lost_symbols", clear=True)
    lost, frame_period = await latched(bench, "lost_symbols", "frame_period")
    assert (sum(parts) + lost, frame_period) == (golden.lost, golden.frame_period)


@cocotb.test(**TIMEOUT)
@cocotb.parametrize(spacing=[1, 2, 3])
async def a_capture_knows_the_period_of_its_first_symbol(dut, spacing):
    bench = await Bench.start(dut)
    await bench.registers.write(channel_enable=1)
    await bench.registers.settle()
    clocks, taken = np.arange(300), []
    giving = cocotb.start_soon(bench.give_symbols(300, clocks // spacing, valid=clocks % spacing == 0))
    await bench.clocks(100)
    dut.dma_active.value = 1
    await giving
    await take_symbols(dut, taken, np.zeros(0, bool))
    assert await latched(bench, "capture_period") == taken[:1] != [0]


async def take_symbols(dut, taken, readiness):
    """Be the DMA, ready on the clocks that `readiness` says and always after them."""
    waiting = None
    for ready in [*readiness.tolist(), *[True] * (QUEUE + 10)]:
        await FallingEdge(dut.adc_clk)
        dut.m_axis_tready.value = ready
        offered = int(dut.m_axis_tdata.value) if dut.m_axis_tvalid.value else None
        assert waiting in (None, offered), "a symbol changed before it was taken"
        waiting = None if ready else offered
        if ready and offered is not None:
            taken.append(offered)
    await FallingEdge(dut.adc_clk)
    dut.m_axis_tready.value = 0


@cocotb.test(**TIMEOUT)
async def a_stall_drops_whole_symbols_and_counts_each(dut):
    bench = await Bench.start(dut)
    registers, count = bench.registers, 3000
    values = bench.rng.permutation(np.arange(1, count + 1) * 1_431_655)
    for chances, drops in [([0.9, 0, 0.3, 1, 0, 0.5], True), ([1, 0.5, 0.7, 1, 0.9, 1], False)]:
        await bench.give_symbols(QUEUE + 20, 7)  # fills the queue if an earlier capture has ended
        await registers.write(channel_enable=1)
        await registers.write(overflow=1)
        await registers.settle()
        await bench.give_symbols(QUEUE + 20, 9)  # before the DMA starts
        dut.dma_active.value = 1
        await bench.clocks(1)
        dut.dma_active.value = 0

        taken, readiness = [], bench.rng.random(count) < np.repeat(chances, count // len(chances))
        taking = cocotb.start_soon(take_symbols(dut, taken, readiness))
        await bench.give_symbols(count, values)
        await taking

        places = {value: place for place, value in enumerate(values.tolist())}
        order = np.array([places.get(value, -1) for value in taken])
        assert order[0] == 0
        assert np.all(np.diff(order) > 0)
        assert (len(taken) < count) == drops
        expected = [count - len(taken), np.sum(order == np.arange(len(order))), drops]
        assert await latched(bench, "dropped_symbols", "unbroken_symbols", "overflow") == expected


def give_features(bench):
    """Returns them, with the golden model's taps as rows for the core and as values for the host."""
    network = model().integer
    features = FEATURE.saturate(network.feature_means + bench.rng.integers(-300, 300, 16)).astype(np.int64)
    features[2] = -abs(features[2]) - 1
    bench.core.features.value = int.from_bytes(features.astype("<i4").tobytes(), "little")
    bench.core.features_left.value = len(features)
    taps, feedback = network.predict(features)
    rows = [TAP_ROW.pack(taps=row) for part in (taps, feedback) for row in tap_rows(part)]
    return features.tolist(), rows, network.candidate(features).ravel().tolist()


async def prediction_time(dut):
    await ClockCycles(dut.s_axi_aclk, PREDICTOR_CLOCKS + 800)


@cocotb.test(**TIMEOUT)
async def a_latch_shows_one_whole_prediction_with_its_features(dut):
    bench = await Bench.start(dut)
    registers, core = bench.registers, bench.core
    give_features(bench)
    await prediction_time(dut)
    await bench.clocks(1)
    core.rows_given.value = 0
    features, rows, values = give_features(bench)
    await RisingEdge(core.s_axis_taps_tvalid)
    assert await latched(bench, "predictions") == [2]
    assert await latched(bench, "predictions") == [2]
    await bench.clocks(20)
    assert [int(core.rows[index].value) for index in range(core.rows_given.value)] == rows

    give_features(bench)
    await prediction_time(dut)
    assert await registers.read_array("features", 16) == features
    assert await registers.read_array("prediction", len(values)) == values


@cocotb.test(**TIMEOUT)
@cocotb.parametrize(reset=["restart", "adc_resetn", "s_axi_aresetn"], during=["features", "rows"])
async def nothing_from_before_a_reset_reaches_the_core_after_it(dut, reset, during):
    bench = await Bench.start(dut)
    await bench.clocks(1)
    give_features(bench)
    await (RisingEdge(bench.core.s_axis_taps_tvalid) if during == "rows" else bench.clocks(10))
    if reset == "restart":
        await bench.registers.write(restart=1)
    else:
        clock = dut.adc_clk if reset == "adc_resetn" else dut.s_axi_aclk
        for level in (0, 1):
            await FallingEdge(clock)
            getattr(dut, reset).value = level
        await bench.clocks(50)
    await bench.registers.settle()
    await bench.clocks(1)

    features, rows, _ = give_features(bench)
    await prediction_time(dut)
    assert [int(bench.core.rows[index].value) for index in range(bench.core.rows_given.value)] == rows
    assert await latched(bench, "predictions", "features") == [1, features[0]]
