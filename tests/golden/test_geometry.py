import pytest

from dmf.golden.geometry import Geometry, broken_constraints, check_link
from dmf.link.config import DAQ3_RATE_HZ, LinkConfig
from dmf.link.errors import DmfError


def at(samples_per_symbol, **keys):
    return LinkConfig(symbol_rate_hz=DAQ3_RATE_HZ / samples_per_symbol, **{"carrier_hz": 70e6, **keys})


@pytest.mark.parametrize("link", [LinkConfig(), LinkConfig(qam=64), at(16), at(48), at(20, span_symbols=5)])
def test_a_served_link_fits_72_multipliers(link):
    check_link(link)
    assert Geometry(link).fir_multipliers <= 72


@pytest.mark.parametrize(
    ("link", "named"),
    [
        (at(12), "12 samples per symbol"),
        (at(22), "22 samples per symbol"),
        (at(23.5), "23.5 samples per symbol"),
        (at(52), "from 16 to 48"),
        (at(24, span_symbols=9), "would need 80 multipliers"),
        (at(24, carrier_hz=200e6), "an eighth of the sample rate"),
        (LinkConfig(sample_rate_hz=2e9, symbol_rate_hz=1e8, carrier_hz=1e8), "sample_rate_hz is 2e"),
        (LinkConfig(preamble_symbols=48), "preamble_symbols is 48"),
        (LinkConfig(qam=32), "4-, 16- and 64-QAM"),
        (LinkConfig(qam=256), "4-, 16- and 64-QAM"),
        (LinkConfig(constellation=(1, 1j, -1, -1j)), "4-, 16- and 64-QAM"),
        (LinkConfig(bands=(at(24), at(24, carrier_hz=150e6))), "2 bands"),
    ],
)
def test_a_refusal_names_the_one_broken_constraint(link, named):
    assert len(broken_constraints(link)) == 1
    with pytest.raises(DmfError, match=named):
        check_link(link)
