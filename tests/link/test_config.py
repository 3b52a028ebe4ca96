import json

import pytest

from dmf import DmfError, LinkConfig


def test_the_default_is_the_papers():
    link = LinkConfig()
    assert (link.samples_per_symbol, link.tap_count, link.has_whole_ratio) == (24, 192, True)
    assert link.bandwidth_hz == pytest.approx(100e6)


def test_a_ratio_that_is_not_whole_is_rounded_up():
    link = LinkConfig(2.5e9, 370e6, 260e6)
    assert (link.samples_per_symbol, link.working_rate_hz, link.has_whole_ratio) == (7, 2.59e9, False)


def test_bands_inherit_and_survive_a_round_trip():
    table = {
        "symbol_rate_hz": 1e7,
        "constellation": [[1, 0], [-1, 0]],
        "bands": [{"carrier_hz": 1e7}, {"qam": 16}],
    }
    link = LinkConfig.from_dict(table)
    assert [(band.carrier_hz, band.qam) for band in link.split()] == [(1e7, 2), (50e6, 16)]
    assert LinkConfig.from_dict(json.loads(json.dumps(link.to_dict()))) == link


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"rolloff": 0.1}, "Did you mean roll_off"),
        ({"roll_off": 25}, "roll_off is 25"),
        ({"roll_off": True}, "roll_off is True"),
        ({"carrier_hz": "50 MHz"}, "must be a number"),
        ({"carrier_hz": float("nan")}, "must be a number"),
        ({"span_symbols": 8.5}, "whole number"),
        ({"qam": 12}, "one of 4, 8"),
        ({"carrier_hz": 10e6}, "below 0 Hz"),
        ({"sample_rate_hz": 100e6}, "band reaches"),
        ({"sample_rate_hz": 1e11}, "limit is 8,192"),
        ({"constellation": [[1, 1]] * 4}, "repeated"),
        ({"constellation": [[0, 1], [1, 0], [1, 1]]}, "power of two"),
        ({"constellation": [1, -1]}, "pairs"),
        ({"bands": 3}, "list of tables"),
        ({"bands": [{}, {"carrier_hz": 60e6}]}, "overlap"),
    ],
)
def test_a_bad_link_names_its_fault(table, cause):
    with pytest.raises(DmfError, match=cause):
        LinkConfig.from_dict(table)
