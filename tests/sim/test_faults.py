import re

import pytest

from sim.cache import ROOT
from sim.faults import CAUGHT, FEWEST_FAULTS, Fault, listed_faults, trial

BENCH = """
from pathlib import Path

def test_design():
    assert int(Path("design.txt").read_text().split()[0]) == 1
"""


def test_every_listed_fault_can_be_planted_and_names_a_test():
    faults = listed_faults()
    assert len({fault.name for fault in faults}) == len(faults) >= FEWEST_FAULTS
    for fault in faults:
        sound = (ROOT / fault.file).read_text()
        assert fault.planted_in(sound) != sound
        file, function, *_ = re.split(r"::|\[", fault.test)
        assert f"def {function}(" in (ROOT / file).read_text()


@pytest.mark.parametrize(
    ("find", "replace", "outcome"),
    [("1", "2", CAUGHT), ("remark", "other", "passed"), ("1", "nonsense", "did not reach a check")],
)
def test_only_a_failed_check_counts_as_a_catch(find, replace, outcome, tmp_path):
    (tmp_path / "test_bench.py").write_text(BENCH)
    (tmp_path / "design.txt").write_text("1 remark")
    assert trial(tmp_path, Fault("one", "design.txt", find, replace, "test_bench.py")).startswith(outcome)
    assert (tmp_path / "design.txt").read_text() == "1 remark"
