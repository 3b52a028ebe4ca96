from pathlib import Path

import pytest

from firmware.hierarchy import rtl_files, subtree
from sim.cache import ROOT
from sim.faults import benches
from sim.faults.__main__ import all_faults
from sim.faults.equivalence import is_equivalent
from sim.faults.mutations import Fault, faults_in
from sim.faults.trial import Outcome, first_failure

COUNTER = """
module counter (
    input  logic       clk,  // counts to 5 + 1
    output logic [2:0] count
);
  logic [1:0] spare;
  always_ff @(posedge clk) count <= count >= 5 ? '0 : count + 1'b1;
endmodule
"""
# Only the slow benches hold these. Each has a kernel or the register block in it or at its ports.
WITHOUT_A_QUICK_BENCH = {"dmf_top", "dmf_core", "dmf_host_port", "dmf_prediction_path"}


def changes(name, text):
    return {(text[fault.start : fault.end], fault.replacement) for fault in faults_in(Path(name), text)}


def test_faults_go_into_logic_and_not_into_comments_or_declarations():
    statement = "count <= count >= 5 ? '0 : count + 1'b1"
    assert changes("counter.sv", COUNTER) == {
        (">=", ">"),
        ("+", "-"),
        ("5", "6"),
        ("0", "1"),
        ("1", "0"),
        (statement, ""),
    }
    assert changes("a.sv", "  x <= (y <= z);\n") == {("<=", "<"), ("x <= (y <= z)", "")}
    assert changes("a.cpp", "#pragma HLS II=1\nreturn ap_int<W + 1>(a) <= LIMIT;\n") == {
        ("<=", "<"),
        ("LIMIT", "(LIMIT + 1)"),
    }


def test_every_file_of_the_rtl_and_of_the_kernels_gets_faults():
    kernels = {path.name for path in (ROOT / "hls" / "dmf_hls" / "kernels").iterdir()} - {
        "tally.h",
        "testbench.cpp",
    }
    assert {fault.file.name for fault in all_faults()} == kernels | {
        path.name for path in rtl_files().values()
    }


def test_every_module_is_in_a_quick_bench():
    held = set().union(*map(subtree, benches.own_benches()))
    assert {name for name in rtl_files() if not name.endswith("_pkg")} - held == WITHOUT_A_QUICK_BENCH


def test_a_fault_in_a_package_leads_to_the_modules_that_use_it_through_other_functions():
    path = rtl_files()["dmf_core_types_pkg"]
    place = path.read_text().index("logic [2:0] pair")
    modules = benches.modules_with(Fault(path.relative_to(ROOT), place, place, ""))
    assert {"dmf_equations", "dmf_slicer"} <= set(modules)
    assert "dmf_detector" not in modules


@pytest.mark.parametrize(("comparison", "is_same"), [("== 5", True), ("> 5", False)])
def test_equivalence_is_proved_over_the_states_that_can_be_reached(comparison, is_same, tmp_path):
    sound, changed = tmp_path / "sound.sv", tmp_path / "changed.sv"
    sound.write_text(COUNTER)
    changed.write_text(COUNTER.replace(">= 5", comparison))
    assert is_equivalent("counter", [sound], [changed]) == is_same


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("assert True", None),
        ("assert False", (Outcome.CAUGHT, "test_bench.py::test_it")),
        ("raise RuntimeError('g++ cannot build')", (Outcome.UNBUILT, "test_bench.py::test_it")),
    ],
)
def test_a_fault_that_does_not_build_is_not_a_catch(body, found, tmp_path):
    (tmp_path / "test_bench.py").write_text(f"def test_it():\n    {body}\n")
    assert first_failure(tmp_path, ["test_bench.py"], 60) == found
