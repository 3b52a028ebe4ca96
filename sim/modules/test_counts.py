"""What the fabric counts, and its queue of symbols."""

from collections import deque

import numpy as np
import pytest

from dmf.golden.core.settings import QAM_ORDERS
from dmf.golden.period_counter import PeriodCounter
from dmf.golden.prbs_checker import PrbsChecker
from dmf.link.config import LinkConfig
from dmf.link.frame import frame_labels
from sim.modules.checks import assert_all_equal, assert_equal, chance, delayed, full_range, spells
from sim.modules.module import Module

SHORT_FRAMES = LinkConfig(frame_symbols=201)
CHECKER_LATENCY, COUNTER_LATENCY = 4, 2


def troubled_frames(link, rng, count):
    """Symbols with wrong bits, idle clocks, spells without lock, and jumps to and within a payload."""
    valid = chance(rng, 0.8, count)
    steps = np.where(chance(rng, 0.004, count), rng.integers(link.frame_symbols, size=count), 1)
    positions = np.where(valid, np.cumsum(steps * valid) % link.frame_symbols, link.preamble_symbols)
    labels = frame_labels(link)[positions] ^ rng.integers(link.qam, size=count) * chance(rng, 0.2, count)
    return labels, positions, np.repeat(chance(rng, 0.9, count // 20), 20), valid


def since_clear(totals, clears):
    """What a count shows, from the running totals. A clear takes away what was shown on its clock."""
    last = np.maximum.accumulate(delayed(clears * np.arange(len(clears)), 1))
    return totals - totals[last]


@pytest.mark.parametrize("qam", QAM_ORDERS)
def test_prbs_checker(qam, rng):
    """Each run but the first begins with a reset in a payload, which then goes on and must not count."""
    module, link = Module("dmf_prbs_checker", SHORT_FRAMES), SHORT_FRAMES.with_qam(qam)
    module.set(qam=QAM_ORDERS.index(qam))
    for labels, positions, locked, valid in zip(
        *(np.split(each, 6) for each in troubled_frames(link, rng, 3000)), strict=True
    ):
        golden, totals, clears = PrbsChecker(link), [], chance(rng, 0.01, 500)
        for row in range(1, 500):
            taken = [row] if valid[row] else []
            golden.check(labels[taken], positions[taken], locked[taken])
            totals.append((golden.bits, golden.errors))
        out = module.play(
            reset=np.ones(1), valid=valid, label=labels, position=positions, locked=locked, clear=clears
        )
        bits, errors = since_clear(delayed(np.array(totals), CHECKER_LATENCY), clears[1:]).T
        assert errors.any()
        assert_all_equal(out.at(slice(1, None)), {"bits": bits, "errors": errors})


def test_period_counter(rng):
    module = Module("dmf_period_counter")
    for _ in range(12):
        valid, locked, framed = chance(rng, 0.6, (3, 200))
        symbols = np.rec.fromarrays(
            [rng.integers(3, size=200), locked, framed], names="position,locked,framed"
        )
        golden, totals, clears, begin = PeriodCounter(), [], chance(rng, 0.05, 200), rng.integers(1, 150)
        for row in range(200):
            golden.count(symbols[row : row + valid[row]])
            totals.append((golden.lost, golden.frame_period))
        module.play(2, valid=1, framed=1, locked=0, position=0)
        module.reset()
        out = module.play(
            valid=valid,
            clear=clears,
            capturing=np.arange(200) >= begin,
            **{name: symbols[name] for name in symbols.dtype.names},
        )
        lost, frame_periods = delayed(np.array(totals), COUNTER_LATENCY).T
        assert_all_equal(out, {"lost": since_clear(lost, clears), "frame_period": frame_periods})
        assert (out["capture_period"][0], out["capture_period"][-1]) == (0, valid[:begin].sum())


def test_symbol_output(rng):
    """The queue and its output register, a clock at a time. The counts lag their symbols by two."""
    clocks, depth, module = 6000, 4, Module("dmf_symbol_output", DEPTH=4)
    resets, rearms = chance(rng, 0.01, (2, clocks))
    valid, active, symbols = chance(rng, 0.6, clocks), chance(rng, 0.2, clocks), full_range(rng, 32, clocks)
    ready = chance(rng, spells(rng, [0, 0.5, 1], clocks, 20), clocks)
    module.reset()
    out = module.play(
        reset=resets, rearm=rearms, symbol=symbols, symbol_valid=valid, dma_active=active, m_axis_tready=ready
    )
    expected = []
    for rows in np.split(np.arange(clocks), np.flatnonzero(resets | rearms) + 1):
        queue, offered, capturing, fates = (
            deque(),
            None,
            False,
            [None, None],
        )  # True for a symbol that is dropped
        for row in rows:
            counted = [fate for fate in fates[:-1] if fate is not None]
            unbroken = [*counted, True].index(True)
            expected.append(
                (capturing, offered is not None, offered or 0, bool(fates[-1]), sum(counted), unbroken)
            )
            fates.append(len(queue) == depth if valid[row] and capturing else None)
            if ready[row] or offered is None:
                offered = queue.popleft() if queue else None
            if fates[-1] is False:
                queue.append(symbols[row])
            capturing |= active[row]
    names = ("capturing", "m_axis_tvalid", "data", "overflow", "dropped", "unbroken")
    expected = dict(zip(names, np.transpose(expected), strict=True))
    assert_equal(out.signed("m_axis_tdata") * out["m_axis_tvalid"], expected.pop("data"))
    assert_all_equal(out, expected)
    assert expected["dropped"].any()
