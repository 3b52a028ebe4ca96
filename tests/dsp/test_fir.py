import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import dmf
from dmf.dsp.fir import filter_pair
from dmf.link.filters import PHASES, clean, tap_bank, taps_at
from tests.bench import DAQ3_HZ


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 700), st.integers(1, 200), st.integers(1, 30))
def test_the_pair_is_a_dot_product_for_every_window(length, tap_count, stride):
    rng = np.random.default_rng(length)
    samples, taps = rng.normal(size=length), rng.normal(size=2 * tap_count).view(complex)
    expected = [samples[at : at + tap_count] @ taps for at in range(0, length - tap_count + 1, stride)]
    np.testing.assert_allclose(filter_pair(samples, taps, stride), expected, atol=1e-4)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(101, 3000))
def test_cleaning_is_the_papers_low_pass(length):
    codes = np.random.default_rng(length).integers(-8192, 8192, length).astype(np.int16)
    expected = np.convolve(codes - codes.mean(), signal.firwin(101, 120e6, fs=DAQ3_HZ), "same")
    np.testing.assert_allclose(clean(dmf.LinkConfig(), codes), expected, atol=0.01)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, PHASES - 1), st.sampled_from([dmf.LinkConfig(), dmf.LinkConfig(2e9, 5e8, 3.5e8)]))
def test_each_row_of_a_bank_is_the_taps_at_that_fraction(row, link):
    taps = np.random.default_rng(row).normal(size=2 * link.tap_count).view(complex)
    (bank, lead), (moved, start) = tap_bank(link, taps), taps_at(link, taps, row / PHASES)
    assert lead == -start
    np.testing.assert_allclose(
        [1, 1j] @ bank[row * (len(bank) - 1) // PHASES], np.pad(moved, (0, -len(moved) % 8)), atol=1e-5
    )
