"""The solver against its golden model, for over a million clocks of good, bad and absurd preambles."""

import itertools
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, Timer, with_timeout

from dmf.golden.core import dimensions as d
from dmf.golden.core.coarse import coarse_samples
from dmf.golden.core.settings import Settings
from dmf.golden.formats import FEEDBACK_TAPS, LANES, TAP, Field, Layout
from dmf.link.config import LinkConfig
from sim.core.problems import KINDS, UNIT_GAIN, problems
from sim.design import design

LINKS = {  # and how many solves each gets
    "built": (lambda: design().link, 6 * len(KINDS)),
    "longest": (lambda: LinkConfig(symbol_rate_hz=3.7e9 / 144, carrier_hz=40e6, span_symbols=6), len(KINDS)),
}


@pytest.mark.parametrize("link", LINKS)
def test_solver(link, tmp_path):
    from firmware import sources
    from sim.runner import simulate

    model = replace(design().model("dmf"), link=LINKS[link][0]())
    files = [sources.write_formats(model, tmp_path), *sources.write_datapath_sources(model, tmp_path)]
    simulate(
        "solver_bench",
        "sim.core.test_solver",
        [*files, "sim/core/solver_bench.sv"],
        env={"SOLVER_LINK": link},
        build_args=["--no-public-flat-rw"],
    )


def pairs(word, count):
    return np.reshape(Layout(Field("taps", TAP.width, 2 * count, True)).unpack(int(word))["taps"], (-1, 2))


async def begin(dut, problem):
    samples = coarse_samples(problem.stored, UNIT_GAIN) % (1 << d.SCORE_W)
    taps = problem.start % (1 << TAP.width) @ [1, 1 << TAP.width]
    for name, codes in (("samples", samples), ("taps", taps)):
        Path(f"{name}.hex").write_text("".join(f"{code:x}\n" for code in codes))
    await FallingEdge(dut.clk)
    dut.preamble.value = Settings(problem.link.qam, problem.preamble).preamble_word
    dut.qam.value, dut.flipped.value, dut.start.value = problem.qam_code, problem.flipped, 1
    await FallingEdge(dut.clk)
    dut.start.value = 0


async def read_taps(dut, link):
    rows = []
    for index in range(link.tap_count // LANES):
        dut.offered_index.value = index
        await ClockCycles(dut.clk, 2, FallingEdge)
        rows.append(pairs(dut.offered_row.value, LANES))
    return np.concatenate([*rows, pairs(dut.feedback.value, FEEDBACK_TAPS)])


@cocotb.test()
async def each_solve_ends_in_time_with_the_golden_models_verdict_and_taps(dut):
    make_link, count = LINKS[os.environ["SOLVER_LINK"]]
    link, rng, verdicts = make_link(), np.random.default_rng(0), Counter()
    size = d.dimensions(link)
    allowed = size.solve_blocks * (d.UPDATE_SYMBOLS * size.symbol_words - 1) - 10  # less the controller's
    Clock(dut.clk, 1, "ns", impl="gpi").start()
    dut.reset.value, dut.start.value = 1, 0
    await ClockCycles(dut.clk, 50)
    dut.reset.value = 0

    for problem, abandoned in zip(itertools.islice(problems(link), count), problems(link, 1), strict=False):
        if rng.random() < 0.5:
            await begin(dut, abandoned)
            await Timer(int(allowed ** rng.uniform(0.3, 1)), "ns")
        await begin(dut, problem)
        await with_timeout(FallingEdge(dut.busy), allowed, "ns")
        await ClockCycles(dut.clk, 2, FallingEdge)
        solution = problem.solution()
        assert bool(dut.solved.value) == (solution is not None), problem.kind
        verdicts[problem.kind, solution is not None] += 1
        if solution:
            assert dut.error.value == solution.error, problem.kind
            assert dut.rate.value.to_signed() == solution.rate(size, problem.flipped), problem.kind
            assert np.array_equal(await read_taps(dut, link), solution.taps), problem.kind
    assert verdicts["usual", True]
    assert not verdicts["usual", False] + verdicts["silent", True] + verdicts["noise", True]
    dut._log.info("%s", sorted(verdicts.items()))
