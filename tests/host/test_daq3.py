import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dmf
from dmf.link.config import QAM_ORDERS
from dmf_host import daq3


@pytest.mark.parametrize("qam", QAM_ORDERS)
def test_every_order_plays_with_headroom(qam):
    link = dmf.LinkConfig(qam=qam)
    codes = daq3.dac_codes(dmf.modulate(link, dmf.frame_symbols(link)))
    assert codes.std() == pytest.approx(32767 * 10 ** (-15 / 20), rel=0.02)
    assert np.abs(codes).max() < 0.75 * 32767


def test_the_gain_is_fixed_so_a_weaker_waveform_plays_weaker(waveform):
    assert daq3.dac_codes(waveform / 4).std() == pytest.approx(daq3.dac_codes(waveform).std() / 4, rel=1e-3)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.floats(6, 1e30), st.sampled_from([-1, 1]), st.sampled_from([np.float32, np.float64]))
def test_a_rare_peak_saturates_and_never_wraps(peak, sign, dtype):
    waveform = np.zeros(20_000, dtype)
    waveform[7] = sign * peak
    assert daq3.dac_codes(waveform)[7] == sign * 32767


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.full(64, 30_000, np.int16), "over the DAC's full scale"),
        (np.full(64, 6.0), "over the DAC's full scale"),
        (np.array([0, np.nan]), "NaN"),
        (np.ones(8, complex), "real samples"),
        (np.ones((8, 2)), "one row"),
        (np.ones(0), "one row"),
    ],
)
def test_a_waveform_that_cannot_play_is_refused(bad, message):
    with pytest.raises(dmf.DmfError, match=message):
        daq3.dac_codes(bad)
