"""The solver's arithmetic, at values that no preamble is likely to give it."""

import numpy as np
import pytest

from dmf.golden.core import dimensions as d
from dmf.golden.core import solver
from dmf.golden.core.coarse import coarse_taps
from dmf.golden.core.controller import oriented
from dmf.golden.core.slicer import across, decide, error_of
from dmf.golden.formats import FEEDBACK, FEEDBACK_TAPS, TAP, Format
from sim.modules.checks import assert_all_equal, assert_equal, chance, full_range, near, placed
from sim.modules.jobs import read_taps
from sim.modules.module import Module
from sim.modules.types import (
    CANDIDATE_LATENCY,
    DECIDE,
    EXPAND,
    FACTOR,
    FEED_BACK,
    LOAD,
    REST,
    RESULT,
    STEP,
    SUBSTITUTE,
    TERM_W,
    unknowns,
)

ENTRY, WEIGHT = Format(d.ENTRY_W, 0), Format(d.WEIGHT_W, d.WEIGHT_FRACTION)
ONE = 1 << d.WEIGHT_FRACTION
WHOLE_W = d.WEIGHT_W - 1 - d.WEIGHT_FRACTION
QUOTIENT_LATENCY, SUM_LATENCY, GRAM_LATENCY, FACTORS_LATENCY = d.WEIGHT_W - 1, 6, 4, 3
WEIGHT_ROW = (1 << TERM_W) - 1


def quotients(values, pivot):
    """As the golden model has them: whether each fits, and the nearest odd code."""
    whole = values >> WHOLE_W
    return (-pivot <= whole) & (whole < pivot), 2 * ((values << d.WEIGHT_FRACTION - 1) // max(pivot, 1)) + 1


def test_wide_multiplier(rng):
    a, b = full_range(rng, d.ENTRY_W, 2000), full_range(rng, d.WEIGHT_W, 2000)
    out = Module("dmf_wide_multiplier", A_W=d.ENTRY_W, B_W=d.WEIGHT_W).play(2003, a=a, b=b)
    assert_equal(out.signed("product")[3:], a * b)


def test_pivot_divider(rng):
    module = Module("dmf_pivot_divider")
    for pivot in full_range(rng, d.ENTRY_W, 100).tolist():
        edges = [sign * pivot << WHOLE_W for sign in (1, -1)]
        values = ENTRY.saturate(np.r_[0, full_range(rng, d.ENTRY_W, 40), near(rng, edges, 20)])
        out = module.play(len(values) + QUOTIENT_LATENCY, pivot=pivot, dividend=values)
        fits, expected = quotients(values, pivot)
        assert_equal(out["fits"][1:][: len(values)], fits)
        assert_equal(out.signed("quotient")[QUOTIENT_LATENCY:] * fits, expected * fits)


def test_dot_product(size, rng):
    """Half of the sums are of one product, which lands at the edge of a format."""
    lengths = np.where(chance(rng, 0.5, 1000), 1, rng.integers(1, unknowns(size) + 2, 1000))
    ends = np.cumsum(lengths)
    a = full_range(rng, d.ENTRY_W, (ends[-1], 2)) >> np.repeat(rng.integers(25, size=1000), lengths)[:, None]
    b, single = full_range(rng, d.WEIGHT_W, (ends[-1], 2)), ends[lengths == 1] - 1
    edges = [0, *(sign * form.lowest // 2 for form in (ENTRY, WEIGHT, TAP) for sign in (1, -1))]
    a[single], b[single] = near(rng, edges, (len(single), 2), 1), [2 * ONE, 0]
    tags = {"action": rng.integers(1, 7, ends[-1])} | dict(
        zip(("row", "column"), rng.integers(32, size=(2, ends[-1])), strict=True)
    )
    step = STEP.pack(**tags, first=placed(1, ends - lengths, ends[-1]), last=placed(1, ends - 1, ends[-1]))
    out = (
        Module("dmf_dot_product")
        .play(ends[-1] + SUM_LATENCY, step=step, a=a, b=b)
        .at(slice(SUM_LATENCY, None))
    )

    sums = np.array(list(map(solver._negated_sum, np.split(a, ends[:-1]), np.split(b, ends[:-1]))))
    expected = {name: values[ends - 1] for name, values in tags.items()}
    expected |= {"value": ENTRY.wrap(sums), "saturated": TAP.saturate(sums)}
    expected |= {
        f"fits_{name}": list(map(form.holds, sums))
        for name, form in {"entry": ENTRY, "weight": WEIGHT, "tap": TAP}.items()
    }
    assert_equal(np.flatnonzero(out.fields("result", RESULT)["action"]), ends - 1)
    assert_all_equal(out.at(ends - 1).fields("result", RESULT), expected)


@pytest.mark.parametrize("is_full_scale", [False, True])
def test_gram(is_full_scale, size, rng):
    module, count = Module("dmf_gram"), unknowns(size) + 1
    terms = full_range(rng, d.REGRESSOR_W, (d.SOLVED_SYMBOLS - FEEDBACK_TAPS, count, 2))
    if is_full_scale:
        terms[:] = rng.choice([-1 << d.REGRESSOR_W - 1, (1 << d.REGRESSOR_W - 1) - 1], (count, 2))
    gram, (rows, columns) = np.zeros((count, count, 2), int), np.tril_indices(count)
    gram[range(count - 1), range(count - 1), 0] = d.RIDGE
    module.play(9)
    for number, equations in enumerate(np.array_split(terms, 2)):
        at = np.cumsum(1 + chance(rng, 0.1, len(equations) * count))
        clocks = at[-1] + 9
        module.play(
            adds=placed(1, at, clocks),
            begins=(np.arange(clocks) <= at[count - 1]) & (number == 0),
            term=placed(np.arange(len(at)) % count, at, rng.integers(count, size=clocks)),
            value=placed(equations.reshape(-1, 2), at, full_range(rng, d.REGRESSOR_W, (clocks, 2))),
        )
        for equation in equations:
            solver._add_equation(gram, equation)
        out = module.play(len(rows) + GRAM_LATENCY, place=np.transpose([columns, rows]))
        assert_equal(out.signed("entry", 2)[GRAM_LATENCY:], gram[rows, columns] >> d.GRAM_SHIFT)


def test_drift(size, rng):
    module, count = Module("dmf_drift"), d.SOLVED_SYMBOLS // 2
    for flipped in rng.integers(2, size=60):
        symbols, valid = full_range(rng, TAP.width, (count, 2)), chance(rng, 0.9, count)
        if chance(rng, 0.3):
            symbols[:] = symbols[0]
        levels = full_range(rng, 4, (count, 2))
        module.play(2, clear=np.ones(1))
        out = module.play(count + 6, flipped=flipped, valid=np.r_[valid, 0], symbol=symbols, decision=levels)
        turns = [
            across(*map(error_of, symbol, level), *symbol)
            for symbol, level in zip(symbols, levels, strict=True)
        ]
        assert out.signed("rate")[-1] == solver.Solution(0, symbols, int(valid @ turns)).rate(size, flipped)


def test_solution(link, size, rng):
    """Each solve has a first pivot near the limit, any last one, and at most one value that does not fit."""
    module, corner, verdicts = Module("dmf_solution"), unknowns(size), set()
    actions = np.r_[
        FACTOR, FACTOR, FACTOR, SUBSTITUTE, DECIDE, FACTOR, [EXPAND] * link.tap_count, [FEED_BACK] * 6
    ]
    flags = {"fits_entry": [FACTOR], "fits_weight": [SUBSTITUTE], "fits_tap": [EXPAND, FEED_BACK]}
    for _ in range(150):
        values, taps = (
            full_range(rng, d.ENTRY_W, (len(actions), 2)),
            full_range(rng, TAP.width, (len(actions), 2)),
        )
        values[1, 0] = near(rng, [d.FITTED_ERROR >> d.GRAM_SHIFT, 0])
        flag, row = rng.choice([*flags, "overflowed"]), rng.choice([0, 3, 4, 9, len(actions) - 1])
        fitting = {name: placed(name != flag, row, np.ones_like(actions)) for name in flags}
        results = RESULT.pack(
            action=actions,
            row=corner,
            column=placed(0, [0, 2], corner + 0 * actions),
            value=values,
            saturated=taps,
            **fitting,
        )
        module.play(2, clear=np.ones(1), busy=1)
        assert not module.play(
            len(actions) + 1,
            result=results,
            overflowed=placed(flag == "overflowed", row, 300)[: len(actions)],
        )["solved"].any()
        out = module.play(2, busy=0)
        errors = values[[1, 5], 0].clip(0, (1 << d.POWER_W - d.GRAM_SHIFT) - 1) << d.GRAM_SHIFT
        solved = errors[0] < d.FITTED_ERROR and flag != "overflowed" and actions[row] not in flags[flag]
        assert (out["solved"][-1], out["error"][-1]) == (solved, errors[1])
        assert_equal(read_taps(module, link), taps[6:])
        verdicts.add(solved)
    assert verdicts == {False, True}


def test_factors(size, rng):
    """Columns go in, with one entry in the last that is too large for its pivot. Every kind of step reads."""
    module, count = Module("dmf_factors"), unknowns(size) + 1
    reduced, lower = np.zeros((2, WEIGHT_ROW + 1, WEIGHT_ROW + 1, 2), int)
    module.play(QUOTIENT_LATENCY + 1)
    for column in range(count):
        rows, pivot = (
            np.arange(column, count),
            rng.integers(ENTRY.highest >> WHOLE_W + 1, ENTRY.highest >> WHOLE_W),
        )
        values = full_range(rng, d.ENTRY_W - 1, (len(rows), 2))
        values[0, 0] = pivot
        out = module.play(
            len(rows) + QUOTIENT_LATENCY,
            result=RESULT.pack(action=FACTOR, row=rows, column=column, value=values),
        )
        assert not out["overflowed"].any()
        reduced[rows, column], lower[rows, column] = values, quotients(values, pivot)[1]
    reduced[WEIGHT_ROW, :count] = weights = full_range(rng, d.WEIGHT_W, (count, 2))
    module.play(count + 1, result=RESULT.pack(action=SUBSTITUTE, column=np.arange(count), value=weights))

    term, column, row = np.sort(rng.random((300, count)).argsort()[:, :3]).T
    first, weight = chance(rng, 0.3, 300), reduced[WEIGHT_ROW]
    reads = {
        FACTOR: (term, reduced[row, term], lower[column, term]),
        SUBSTITUTE: (row, weight[row], lower[row, column]),
        DECIDE: (term, weight[term], None),
        EXPAND: (term + 2, weight[np.where(first, term + 2, row - term)], None),
        FEED_BACK: (term, weight[column], None),
    }
    for action, (terms, entries, factors) in reads.items():
        step = STEP.pack(action=action, row=row, column=column, term=terms, first=first)
        out = module.play(300 + FACTORS_LATENCY, step=step).at(slice(FACTORS_LATENCY, None))
        assert_equal(out.signed("reduced", 2), entries)
        if factors is not None:
            assert_equal(out.signed("lower", 2), factors)
    too_large = RESULT.pack(
        action=FACTOR, row=np.arange(4), value=np.array([[1, 999], [999, 0], [9, 9], [0, 999]])
    )
    assert_equal(module.play(8, result=too_large).when("overflowed"), [3, 5])


def test_solver_operands(rng):
    actions, last = (
        rng.choice([DECIDE, FACTOR, SUBSTITUTE, EXPAND, FEED_BACK], (500, 1)),
        chance(rng, 0.5, (500, 1)),
    )
    gram_entry, reduced = full_range(rng, d.ENTRY_W, (2, 500, 2))
    lower, basis = full_range(rng, d.WEIGHT_W, (2, 500, 2)) | [[[1]], [[0]]]
    regressor = full_range(rng, d.REGRESSOR_W, (500, 2))
    sources = {
        "gram_entry": gram_entry,
        "reduced": reduced,
        "lower": lower,
        "regressor": regressor,
        "basis": basis,
    }
    out = Module("dmf_solver_operands").play(
        501, step=STEP.pack(action=actions[:, 0], last=last[:, 0]), **sources
    )
    factors, substitutes = actions == FACTOR, actions == SUBSTITUTE
    a = np.select([factors & last, substitutes & last], [gram_entry, [ONE, 0]], reduced)
    cases = [actions == DECIDE, factors & last, factors, substitutes, actions == EXPAND]
    b = np.select(cases, [regressor, [-ONE, 0], lower * [1, -1], lower, basis], [-1 << FEEDBACK.fraction, 0])
    assert_equal(out.signed("a", 2)[1:], a)
    assert_equal(out.signed("b", 2)[1:], b)


@pytest.mark.parametrize("qam_code", range(3))
def test_equations(qam_code, size, rng):
    """Each symbol's terms take a clock each, and its sum comes back some clocks after the last."""
    count, period = unknowns(size), size.equation_clocks
    symbols, terms = np.divmod(np.arange(d.SOLVED_SYMBOLS * period), period)
    preamble, sums = full_range(rng, 4, (d.PREAMBLE_SYMBOLS, 2)), full_range(rng, TAP.width, (len(terms), 2))
    started, banded = full_range(rng, d.REGRESSOR_W, (2, len(terms), 2))
    summed, module = terms == period - 3, Module("dmf_equations")
    module.set(qam=qam_code, preamble=preamble)
    module.play(3)
    out = module.play(
        step=STEP.pack(action=DECIDE * (terms < count), first=terms == 0, term=terms, count=symbols),
        result=RESULT.pack(action=DECIDE * summed, saturated=sums),
        started=started,
        banded=banded,
    )
    levels = np.array([[decide(value, qam_code)[0] for value in pair] for pair in sums[summed]])
    levels[: len(preamble)] = preamble
    kept = np.arange(FEEDBACK_TAPS, d.SOLVED_SYMBOLS)
    filtered = np.where((terms == 0)[:, None], started, banded).reshape(-1, period, 2)[
        kept, : count - FEEDBACK_TAPS
    ]
    equations = np.hstack([filtered, levels[kept[:, None] + np.arange(-FEEDBACK_TAPS, 1)] << d.LEVEL_SHIFT])
    added, drifted = out.at(out.when("adds")), out.at(out.when("drifts"))
    assert_equal(added.signed("regressor", 2), equations.reshape(-1, 2))
    place = np.arange(len(kept) * (count + 1))
    assert_all_equal(added, {"added_term": place % (count + 1), "begins": place <= count})
    assert_equal(drifted.signed("symbol", 2), sums[summed][d.SOLVED_SYMBOLS // 2 :])
    assert_equal(drifted.signed("decision", 2), levels[d.SOLVED_SYMBOLS // 2 :])


@pytest.mark.parametrize("flipped", [0, 1])
def test_solver_basis(flipped, link, size, rng):
    module, band, half = (
        Module("dmf_solver_basis"),
        oriented(d.band_taps(link), flipped),
        link.samples_per_symbol // 2,
    )
    start, latency = full_range(rng, TAP.width, (link.tap_count, 2)), 1 + CANDIDATE_LATENCY
    module.attach("candidate_index", "candidate", start, CANDIDATE_LATENCY)
    out = module.play(
        len(band) + latency, flipped=flipped, step=STEP.pack(action=LOAD, count=np.arange(len(band)))
    )
    assert_equal(out.signed("band_tap", 2)[latency:], band)

    tap, term = np.divmod(np.arange(link.tap_count * (d.BAND_PARTS + 1)), d.BAND_PARTS + 1)
    step = STEP.pack(action=EXPAND, row=tap // half, column=tap % half, first=term == 0, term=term, count=tap)
    out = module.play(len(tap) + latency + 1, step=step, tap_step=np.pad(step, ((latency, 0), (0, 0))))
    place = tap // half + 1 - term
    exists = (place >= 0) & (place < unknowns(size) - 1 - FEEDBACK_TAPS)
    taps = np.where((term == 0)[:, None], start[tap], band[(term - 1) * half + tap % half] * exists[:, None])
    assert_equal(
        out.signed("basis", 2)[latency + 1 :], coarse_taps(taps) << d.COARSE_SHIFT - d.REGRESSOR_SHIFT
    )


def programme(link, size):
    """The golden model's loops as sums: action, row, column, count, terms, and the rest that follows.

    A value that the action does not use is -1.
    """
    last, half, round_end = unknowns(size), link.samples_per_symbol // 2, d.PREAMBLE_SYMBOLS
    for tap in range(link.tap_count):
        yield LOAD, -1, -1, tap, [0], (link.tap_count + d.FACTOR_PAUSE) * (tap == link.tap_count - 1)
    for symbol in range(d.SOLVED_SYMBOLS):
        ends_round = symbol + 1 == round_end
        yield (
            DECIDE,
            -1,
            -1,
            symbol,
            range(last),
            d.FACTOR_PAUSE if ends_round else size.equation_clocks - last,
        )
        if ends_round:
            for column, row in zip(*np.triu_indices(last + 1), strict=True):
                yield FACTOR, row, column, -1, range(column + 1), d.FACTOR_PAUSE * (column < row == last)
            for column in reversed(range(last)):
                yield SUBSTITUTE, -1, column, -1, range(column + 1, last + 1), d.WEIGHT_PAUSE
            round_end *= 2
    for tap in range(link.tap_count):
        yield EXPAND, *divmod(tap, half), tap, range(d.BAND_PARTS + 1), 0
    for lag in range(FEEDBACK_TAPS):
        yield FEED_BACK, -1, last - 1 - lag, -1, [0], d.WEIGHT_PAUSE * (lag == FEEDBACK_TAPS - 1)


def test_solver_sequencer(link, size, rng):
    resting = (REST, *[-1] * 6)
    steps = [resting] * d.FACTOR_PAUSE
    for action, row, column, count, terms, rest in programme(link, size):
        ends = [(-1 if action == LOAD else term == terms[0], term == terms[-1]) for term in terms]
        steps += [(action, row, column, count, term, *end) for term, end in zip(terms, ends, strict=True)]
        steps += [resting] * rest
    expected = dict(
        zip(("action", "row", "column", "count", "term", "first", "last"), np.transpose(steps), strict=True)
    )
    module = Module("dmf_solver_sequencer")
    for cut in rng.integers(2, len(steps), 6):
        module.reset()
        assert not module.play(99)["busy"][1:].any()
        module.play(cut, start=np.ones(1))
        out = module.play(len(steps) + 9, start=np.ones(1))
        assert_equal(out.when("busy"), np.arange(len(steps) + 2))
        found = out.at(slice(2, 2 + len(steps))).fields("step", STEP)
        assert_all_equal({name: np.where(expected[name] < 0, -1, found[name]) for name in found}, expected)
        module.play(cut, start=np.ones(1))
