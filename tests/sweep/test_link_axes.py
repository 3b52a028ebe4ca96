import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dmf
from dmf.sweep.link_axes import held_band_limit, varied_link

START = dmf.LinkConfig()
BANDS = dmf.LinkConfig.from_dict(
    {"symbol_rate_hz": 20e6, "bands": [{"carrier_hz": hz} for hz in (80e6, 15e6, 45e6)]}
)
quick = settings(max_examples=15, derandomize=True, deadline=None)


def gains(taps, link, frequencies_hz):
    return np.exp(-2j * np.pi * np.outer(frequencies_hz / link.working_rate_hz, np.arange(len(taps)))) @ taps


def gaps_hz(link):
    return np.diff(np.sort([0, *(edge for band in link.split() for edge in band.band_edges_hz)]))[::2]


@quick
@given(st.floats(10e6, 300e6), st.floats(0.3, 2))
def test_the_band_limit_stays_where_it_is_in_hertz(rate_hz, cutoff):
    link = varied_link(START, {"symbol_rate_hz": rate_hz})
    band_hz = np.linspace(*link.band_edges_hz)
    held = gains(held_band_limit(START, link, cutoff), link, band_hz)
    np.testing.assert_allclose(
        abs(held), abs(gains(dmf.band_limit(START, cutoff), START, band_hz)), atol=2e-3
    )


@quick
@given(st.floats(5e6, 80e6), st.floats(0, 1), st.sampled_from(["", "band2.", "band3."]))
def test_each_band_keeps_the_gap_below_it(rate_hz, roll_off, band):
    link = varied_link(BANDS, {f"{band}symbol_rate_hz": rate_hz, "roll_off": roll_off})
    assert gaps_hz(link) == pytest.approx(gaps_hz(BANDS), abs=1)


def test_a_carrier_that_is_set_stays():
    assert varied_link(START, {"symbol_rate_hz": 70e6, "carrier_hz": 50e6}).carrier_hz == 50e6
    assert varied_link(START, {"span_symbols": 12}) == dmf.LinkConfig(span_symbols=12)
