"""Delays, memories and queues."""

import numpy as np
import pytest

from dmf.golden.core import dimensions as d
from dmf.golden.core.coarse import coarse_samples
from dmf.golden.core.controller import matched_codes, oriented
from dmf.golden.core.settings import Source
from dmf.golden.formats import FEATURE_COUNT, LANES, TAP, tap_rows
from sim.modules.checks import assert_equal, chance, delayed, full_range, placed
from sim.modules.module import Module
from sim.modules.types import CANDIDATE_LATENCY, PEAK_LAG, STORE_LATENCY

HOST_LATENCY = 4


def check_delay(module, clocks, rng):
    for _ in range(3):
        values = rng.integers(1, 1 << 9, 3 * clocks)
        module.reset(2)
        assert_equal(module.play(**{"in": values})["out"], delayed(values, clocks))


@pytest.mark.parametrize("clocks", [5, 13])
def test_delay(clocks, rng):
    check_delay(Module("dmf_delay", DATA_W=9, CLOCKS=clocks), clocks, rng)


def test_long_delay(rng):
    check_delay(Module("dmf_long_delay", DATA_W=9, CLOCKS=4099), 4099, rng)


def read_back(writes, addresses, values, reads):
    """What a memory that begins at zero gives a clock later. A read misses the write of its own clock."""
    memory, found = np.zeros((max(addresses) + 1, *values.shape[1:]), int), []
    for write, address, value, read in zip(writes, addresses, values, reads, strict=True):
        found.append(memory[read].copy())
        memory[address] = np.where(write, value, memory[address])
    return found


def test_tap_ram(rng):
    module = Module("dmf_tap_ram", ADDRESS_W=3)
    module.play(write_lanes=15, write_address=np.arange(8))
    lanes, rows = chance(rng, 0.5, (300, LANES, 1)), full_range(rng, TAP.width, (300, LANES, 2))
    writes, reads = rng.integers(8, size=(2, 300))
    out = module.play(301, write_lanes=lanes, write_address=writes, write_row=rows, read_address=reads)
    assert_equal(out.signed("read_row", LANES, 2)[1:], read_back(lanes, writes, rows, reads))


def test_dual_clock_ram(rng):
    module = Module("dmf_dual_clock_ram", ADDRESS_W=3)
    module.play(write=1, write_address=np.arange(8))
    enables, ticks, values = *chance(rng, 0.7, (2, 300)), full_range(rng, 18, 300)
    writes, reads = rng.integers(8, size=(2, 300))
    out = module.play(
        301, write_clk=ticks, write=enables, write_address=writes, write_data=values, read_address=reads
    )
    assert_equal(out.signed("read_data")[1:], read_back(enables & ticks, writes, values, reads))


def test_feature_queue(rng):
    module = Module("dmf_feature_queue")
    for readiness in (0, 0.2, 1) * 4:
        module.play(3, s_axis_tvalid=1, m_axis_tready=0)
        module.reset()
        valid = np.tile(np.arange(200) < FEATURE_COUNT, 3)
        words, ready = full_range(rng, 32, 600), chance(rng, readiness, 600) | (np.arange(600) % 200 > 150)
        out = module.play(s_axis_tvalid=valid, s_axis_tdata=words, m_axis_tready=ready)
        assert_equal(out.signed("m_axis_tdata")[ready & (out["m_axis_tvalid"] == 1)], words[valid])


def test_preamble_store(size, rng):
    """A second peak comes on the plan's own clock, which is too late to be kept."""
    module, count = Module("dmf_preamble_store"), size.stored_samples
    for wait in (2, 3, 77, (d.UPDATE_SYMBOLS + 1) * size.symbol_words) * 2:
        peak = size.preamble_reach // LANES + PEAK_LAG + rng.integers(1, 99)
        begin = peak + wait + 3
        clocks, gain = begin + 2 * count + STORE_LATENCY, (1 << d.GAIN_W) - 1 >> rng.integers(9)
        words, indices = full_range(rng, d.CENTRED_W, (clocks, LANES)), np.r_[:count, rng.permutation(count)]
        out = module.play(
            centred=words,
            peak=placed(1, [peak, peak + wait - 1], clocks),
            keep=placed(1, peak + wait, clocks),
            gain=gain,
            sample_index=np.pad(indices, (begin, 0)),
        )
        stored = words.ravel()[LANES * (peak - PEAK_LAG) - size.preamble_reach :]
        assert_equal(out.signed("sample")[begin + STORE_LATENCY :], coarse_samples(stored, gain)[indices])


def test_candidates(link, rng):
    module, matched = Module("dmf_candidates"), matched_codes(link)
    count = len(matched)
    current, held, override, *predicted = full_range(rng, TAP.width, (5, count, 2))
    rows = np.arange(len(tap_rows(matched.T)))
    for taps, hold in ((current, 0), (held, 1)):
        module.play(
            len(rows) + 1, row_valid=rows >= 0, row_index=rows, row=tap_rows(taps.T), hold_current=hold
        )
    module.set(hold_current=0)
    for half, taps in enumerate(predicted):
        values = {"predicted_valid": rows >= 0, "predicted_index": rows, "predicted_row": tap_rows(taps.T)}
        module.play(len(rows) + 1, filling_half=half, **values)
    module.play(count + 1, host_write=np.ones(count), host_index=np.arange(count), host_pair=override)

    for flipped, half, source in np.ndindex(2, 2, len(Source)):
        order = rng.permutation(count)
        settings = {"flipped": flipped, "source_half": half, "source": source}
        out = module.play(
            count + CANDIDATE_LATENCY, candidate_index=order, host_index=order[::-1], **settings
        )
        taps = [current, oriented(predicted[half], flipped), oriented(matched, flipped), override][source]
        assert_equal(out.signed("candidate", 2)[CANDIDATE_LATENCY:], taps[order])
        assert_equal(out.signed("host_read_pair", 2)[HOST_LATENCY:], held[order[::-1]])


def test_candidates_show_the_host_one_whole_set_whenever_it_begins_to_read(link):
    """The taps are rewritten more often than they can be read out. Each value is the number of its set."""
    module, count = Module("dmf_candidates"), len(matched_codes(link))
    rows = -(-count // LANES)
    period = rows + 4
    for begin in range(period, 2 * period):
        sets, index = np.divmod(np.arange(begin + count + 1 + HOST_LATENCY), period)
        out = module.play(
            row_valid=index < rows,
            row_index=index,
            row=np.repeat(sets[:, None], 2 * LANES, axis=1),
            host_hold=np.arange(len(sets)) >= begin,
            host_index=np.pad(np.arange(count), (begin + 1, 0)),
        )
        assert_equal(out.signed("host_read_pair", 2)[-count:], np.ones((count, 2)))
