"""The guard and its arithmetic."""

import itertools
from collections import Counter

import numpy as np
import pytest

from dmf.golden.core import dimensions as d
from dmf.golden.core import guard
from dmf.golden.core.coarse import coarse_filter, coarse_samples, coarse_taps
from dmf.golden.formats import FEEDBACK_TAPS, TAP
from sim.modules.checks import assert_all_equal, assert_equal, chance, full_range, near, placed
from sim.modules.jobs import allowed_clocks, begin, read_taps
from sim.modules.module import Module
from sim.modules.problems import KINDS, UNIT_GAIN, problems
from sim.modules.types import SUM_W

START_SUM, ADD_PRODUCT, ADD_CROSS, ADD_FILTERED_POWER, ADD_WANTED_POWER, SCALE_TAP = range(1, 7)


@pytest.mark.parametrize(("period", "parts"), [(24, 8), (12, 4)])
def test_coarse_filter(period, parts, rng):
    module, count, wraps = Module("dmf_coarse_filter", PERIOD=period, PARTS=parts), period * parts, set()
    for _ in range(12):
        taps, samples = full_range(rng, TAP.width, (count, 2)), full_range(rng, d.SCORE_W, 3 * count)
        samples[count:][:count] = np.sign(taps[:, rng.integers(2)]) * rng.integers(-255, 256)
        module.play(3, restart=np.ones(1))
        module.play(count + 2, tap_valid=np.ones(count), tap=taps)
        module.play(2, restart=np.ones(1))
        rows = np.cumsum(1 + chance(rng, 0.1, len(samples)))
        clocks = rows[-1] + 5
        out = module.play(sample_valid=placed(1, rows, clocks), sample=placed(samples, rows, clocks))
        expected, due = coarse_filter(samples, coarse_taps(taps), period), rows[count - 1 :: period] + 3
        wrapped = (TAP.wrap(expected) != expected).any(axis=1)
        assert_equal(out.when("filtered_valid"), due)
        assert_equal(out.signed("filtered", 2)[due], TAP.wrap(expected))
        assert_equal(out["wrapped"], placed(wrapped, due + 1, clocks))
        wraps.update(wrapped)
    assert wraps == {False, True}


def test_divider(rng):
    """Each division begins while the last is still under way."""
    width, bits = 10, 7
    module = Module("dmf_divider", W=width, QUOTIENT_BITS=bits)
    for dividend, divisor in full_range(rng, width, (300, 2), signed=False).tolist():
        module.play(rng.integers(2, 12), start=np.ones(1))
        out = module.play(bits + 4, start=np.ones(1), dividend=dividend, divisor=divisor).at(slice(1, None))
        assert out["fits"][-1] == (dividend < divisor)
        assert set(out["quotient"][bits:]) == {(dividend << bits) // divisor if dividend < divisor else 0}
        assert_equal(out.when("grew"), np.arange(1, bits + 1))


def test_guard_fit(rng):
    """With real values, the golden model's fit has only the part that one of these gives."""
    module = Module("dmf_guard_fit")
    for _ in range(300):
        wanted, outputs = (
            np.outer(full_range(rng, TAP.width, 4) >> rng.integers(9), [1, 0]) for _ in range(2)
        )
        if chance(rng, 0.2):
            wanted = outputs * near(rng, [-1 << d.GUARD_GAIN_LOG, 1 << d.GUARD_GAIN_LOG], reach=1)
        sums = {"cross_sum": np.sum(wanted * outputs), "power": np.sum(outputs**2)}
        out = module.play(d.QUOTIENT_W + 4, start=[0, 1], **sums)
        explained, factor = guard._fit(wanted, outputs)
        assert (out["explained"][-1], out.signed("factor")[-1]) == (explained, factor[0])


def test_guard_sums(rng):
    a, b = full_range(rng, TAP.width, (2, 2000, 2))
    operations, clears = rng.integers(SCALE_TAP + 1, size=2000), np.arange(2000) % 40 == 0
    out = Module("dmf_guard_sums").play(2003, operation=operations, a=a, b=b, clear=np.pad(clears, (2, 0)))
    products, crosses = guard._product(a, b), guard._product(a, b * [1, -1])
    sums, expected = np.zeros(4, int), []
    for operation, clear, product, cross in zip(operations, clears, products, crosses, strict=True):
        added = {
            ADD_PRODUCT: [*product, 0, 0],
            ADD_CROSS: [*cross, 0, 0],
            START_SUM: [*product - sums[:2], 0, 0],
        }
        added |= {ADD_FILTERED_POWER: [0, 0, cross[0], 0], ADD_WANTED_POWER: [0, 0, 0, cross[0]]}
        sums = 0 * sums if clear else sums + added.get(operation, 0)
        expected.append(sums % (1 << SUM_W))
    names = ("sum_i", "sum_q", "filtered_power", "wanted_power")
    assert_all_equal(out.at(slice(3, None)), dict(zip(names, np.transpose(expected), strict=True)))
    scales, scaled = operations == SCALE_TAP, out.at(slice(2, -1))
    assert_equal(scaled["scaled_valid"], scales)
    assert_equal(scaled.signed("scaled", 2)[scales], TAP.wrap(products[scales] >> guard._GAIN_FRACTION))


def test_guard(link, size, rng):
    module, timings, allowed = Module("dmf_guard"), Counter(), allowed_clocks(size, size.job_blocks)
    module.reset()
    usual = (problem for problem in problems(link, 1) if problem.kind == "usual")
    for problem in [*itertools.islice(problems(link), 3 * len(KINDS)), *itertools.islice(usual, 12)]:
        feedback = full_range(rng, TAP.width, (FEEDBACK_TAPS, 2)) >> rng.choice([0, 6, 8])
        candidate = np.concatenate([problem.start, feedback])
        stored = np.roll(problem.stored, rng.integers(-12, 12))
        if chance(rng, 0.5):
            module.play(int(allowed ** rng.uniform(0.3, 1)), start=np.ones(1))
        begin(module, problem.preamble, coarse_samples(stored, UNIT_GAIN), candidate)
        out = module.play(allowed).at(slice(-1, None))
        verdict = guard.score(stored, UNIT_GAIN, problem.preamble, candidate, link.samples_per_symbol)
        assert (out["error"][0], out.signed("timing")[0]) == verdict[:2], problem.kind
        assert_equal(read_taps(module, link), verdict.taps, f"the taps for {problem.kind}")
        timings[verdict.timing if verdict.error < d.PLAUSIBLE_ERROR else None] += 1
    assert timings[None]
    assert len(timings) > 5
