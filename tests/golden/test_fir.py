import numpy as np

from dmf.golden.fir import filter_symbols
from dmf.golden.formats import FIR_OUTPUT, SAMPLE, TAP


def test_the_output_is_the_nearest_code_to_the_exact_sum():
    rng = np.random.default_rng(0)
    samples = rng.integers(SAMPLE.lowest, SAMPLE.highest, 3000, np.int16)
    taps = rng.integers(TAP.lowest, TAP.highest, (2, 192), np.int32)
    starts = rng.integers(len(samples) - 192, size=200)
    exact = samples[starts[:, None] + np.arange(192)] @ TAP.to_float(taps).T
    assert np.array_equal(filter_symbols(samples, starts, taps), np.floor(exact + 0.5))


def test_full_scale_saturates_and_never_wraps():
    samples = np.full(192, SAMPLE.lowest, np.int16)
    taps = np.repeat(np.int32([[TAP.lowest], [TAP.highest]]), 192, axis=1)
    assert filter_symbols(samples, np.array([0]), taps).tolist() == [[FIR_OUTPUT.highest, FIR_OUTPUT.lowest]]
