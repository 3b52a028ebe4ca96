"""The whole solver, for over a million clocks of good, bad and absurd preambles."""

import itertools
from collections import Counter

from dmf.golden.core import dimensions as d
from dmf.golden.core.coarse import coarse_samples
from dmf.link.config import LinkConfig
from sim.modules.checks import assert_equal, chance
from sim.modules.jobs import allowed_clocks, begin, read_taps
from sim.modules.module import Module
from sim.modules.problems import KINDS, UNIT_GAIN, problems

LONGEST_SYMBOLS = LinkConfig(symbol_rate_hz=3.7e9 / 144, carrier_hz=40e6, span_symbols=6)


def check_solves(link, count, rng):
    """Each must end in time, with the golden model's verdict and taps. Half follow one that was cut short."""
    module, size, verdicts = Module("dmf_solver", link), d.dimensions(link), Counter()
    allowed = allowed_clocks(size, size.solve_blocks)

    def start(problem):
        module.set(qam=problem.qam_code, flipped=problem.flipped)
        begin(module, problem.preamble, coarse_samples(problem.stored, UNIT_GAIN), problem.start)

    module.reset(d.FACTOR_PAUSE)
    assert not module.play(100)["solved"].any()
    for problem, abandoned in zip(itertools.islice(problems(link), count), problems(link, 1), strict=False):
        if chance(rng, 0.5):
            start(abandoned)
            module.play(int(allowed ** rng.uniform(0.3, 1)))
        start(problem)
        out, solution = module.play(allowed), problem.solution()
        assert not out["solved"][1 : allowed * 9 // 10].any()
        assert out["solved"][-1] == (solution is not None), problem.kind
        verdicts[problem.kind, solution is not None] += 1
        if solution:
            end = out.at(out.when("solved")[out.when("solved") > 0][:1])
            assert end["error"][0] == solution.error, problem.kind
            assert end.signed("rate")[0] == solution.rate(size, problem.flipped), problem.kind
            assert_equal(read_taps(module, link), solution.taps, f"the taps for {problem.kind}")
    assert verdicts["usual", True]
    assert not verdicts["usual", False] + verdicts["silent", True] + verdicts["noise", True]


def test_solver(link, rng):
    check_solves(link, 6 * len(KINDS), rng)


def test_solver_on_long_symbols(rng):
    check_solves(LONGEST_SYMBOLS, len(KINDS), rng)
