import numpy as np
import pytest

from dmf import LinkConfig
from dmf.learn.conditions import dmf_condition
from dmf.learn.families import HELD_OUT, TRAINED


@pytest.mark.parametrize("family", [*TRAINED, *HELD_OUT])
@pytest.mark.parametrize("link", [LinkConfig(), LinkConfig(2e9, 5e8, 3.5e8), LinkConfig(carrier_hz=2e8)])
def test_every_family_is_seeded_and_passes_part_of_any_band(family, link):
    turns = np.exp(2j * np.pi * np.linspace(*link.band_edges_hz, 16) / link.working_rate_hz)
    for seed in range(8):
        channel = family(link, np.random.default_rng(seed))
        assert np.array_equal(channel, family(link, np.random.default_rng(seed)))
        assert 0.03 < np.abs(np.polyval(channel, turns)).max() < 2.5


def test_no_held_out_family_is_trained_on():
    assert not set(HELD_OUT) & set(TRAINED)


def test_the_dmf_network_sees_every_square_order_and_the_links_own():
    rng = np.random.default_rng(0)
    assert {dmf_condition(LinkConfig(qam=32), (), rng).link.qam for _ in range(50)} == {4, 16, 32, 64}
