import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from dmf.golden.core import dimensions as d
from dmf.golden.core.coarse import coarse_samples
from dmf.golden.core.settings import symbol_scale
from dmf.golden.formats import FEEDBACK, FEEDBACK_TAPS, TAP
from dmf.link.config import LinkConfig
from sim.modules.problems import KINDS, UNIT_GAIN, problem, problems

LINK = LinkConfig()
seeds = st.integers(0, 2**32 - 1)


def errors(posed, solution, levels):
    """At the slicer, in floating point, with these levels fed back and expected."""
    samples = coarse_samples(posed.stored, UNIT_GAIN) << d.CENTRED_W - d.SCORE_W
    taps, feedback = np.split(solution.taps @ [1, 1j], [-FEEDBACK_TAPS])
    windows = sliding_window_view(samples, LINK.tap_count)[:: LINK.samples_per_symbol][: len(levels)]
    fed = np.convolve(levels * 2**d.LEVEL_SHIFT, np.r_[1, feedback / 2**FEEDBACK.fraction])
    return (windows @ taps / 2**TAP.fraction - fed[: len(levels)])[FEEDBACK_TAPS:]


def true_error(posed):
    levels = posed.sent[: d.SOLVED_SYMBOLS] * symbol_scale(posed.link.qam) / 2**d.LEVEL_SHIFT
    return np.sum(np.abs(errors(posed, posed.solution(), levels)) ** 2)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(seeds)
def test_the_error_that_it_gives_is_that_of_its_taps(seed):
    posed = problem(LINK.with_qam(4), "usual", np.random.default_rng(seed))
    solution, true = posed.solution(), true_error(posed)
    # The ridge's own share is in the error. The factors' rounding is worth about one ridge.
    assert true - 2 * d.RIDGE < solution.error < 1.02 * true + 100 * d.RIDGE


def test_no_solution_hides_an_overflow():
    """Taps that had wrapped would miss the preamble, on which their error was measured."""
    solved = 0
    for posed in itertools.islice(problems(LINK, 3), 60 * len(KINDS)):
        if solution := posed.solution():
            solved += 1
            true = np.sum(np.abs(errors(posed, solution, posed.preamble @ [1, 1j])) ** 2)
            assert true < 1.02 * solution.error + d.SOLVED_POWER / 10, posed.kind
    assert solved > 200


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seeds, st.sampled_from(["silent", "noise", "constant"]))
def test_samples_with_no_preamble_have_no_solution(seed, kind):
    assert problem(LINK, kind, np.random.default_rng(seed)).solution() is None


@pytest.mark.parametrize("seed", range(5))
def test_either_polarity_gives_taps_as_good(seed):
    posed = problem(LINK, "usual", np.random.default_rng(seed))
    inverted = replace(posed, stored=-posed.stored)
    assert true_error(inverted) == pytest.approx(true_error(posed), rel=0.1, abs=d.RIDGE)


def test_a_start_so_large_that_its_filter_wraps_gives_no_solution():
    posed = problem(LINK, "usual", np.random.default_rng(0))
    loud = replace(posed, stored=2 * posed.stored)
    assert loud.solution()
    assert replace(loud, start=np.sign(posed.start) * TAP.highest).solution() is None
