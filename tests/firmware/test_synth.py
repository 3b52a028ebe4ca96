from collections import Counter

import pytest

from dmf_hls.counts import Counts
from firmware.netlist import Netlist
from firmware.paths import LogicPath
from firmware.synth import breaches, report


def design(depth=6, fir=72, multipliers=188, half_rams=20, strays=(), loads=768, bare=()):
    """At every limit, unless told otherwise."""
    path = LogicPath("here", "there", ("LUT6",) * depth)
    cells = Counter(DSP48E2=multipliers, RAMB18E2=half_rams, RAMB36E2=50)
    netlist = Netlist(cells, [path], list(strays), [(loads, "enable")], list(bare))
    return netlist, {"dmf_fir": Counts(fir, 0, 2, 16, 3e8), "dmf_features": Counts(60, 20, 2, 16, 3e8)}


def test_a_design_at_every_limit_passes_and_its_counts_are_marked():
    assert breaches(*design()) == []
    assert "dmf_fir, counted" in report(*design())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"depth": 7}, "here -> there"),
        ({"fir": 73, "multipliers": 187}, "FIR's multipliers: 73"),
        ({"multipliers": 189}, "multipliers: 321"),
        ({"half_rams": 21}, "block RAMs: 80.5"),
        ({"loads": 769}, "enable drives 769 loads"),
        ({"bare": ["factor"]}, "factor needs a register"),
        ({"strays": ["flag"]}, "flag takes a signal from another clock"),
    ],
)
def test_one_more_of_anything_fails(change, message):
    (found,) = breaches(*design(**change))
    assert message in found
