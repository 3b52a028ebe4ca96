import re
import subprocess
from dataclasses import replace

import pytest

from dmf.files.models import packaged_model
from dmf.link.config import LinkConfig
from dmf_hls.catalogue import CORE_KERNELS
from firmware import sources
from firmware.hierarchy import rtl_files
from firmware.netlist import synthesise
from firmware.synth import breaches

OTHER_LINK = LinkConfig(symbol_rate_hz=3.7e9 / 48, carrier_hz=60e6, qam=64, frame_symbols=4096)
HABITS = {  # each with an example. Vivado refuses the first, and may build the second from flip-flops.
    "$countones": (r"\$countones", "n <= $countones(word);"),
    "a memory of structs": (
        r"\n +\w+_t [^;=]*\b(memory|ring|queue|line|words)\[[^;=]*;",
        "\n  pair_t memory[8];",
    ),
    "a wildcard connection": (r"\.\*", "dmf_gain gain (.*);"),
    "a parameter by position": (r"dmf_\w+ #\(\s*+(?!\.|parameter)", "dmf_delay #(9, 4) line ();"),
    "several targets in one assignment": (r"\} +<?= ", "{a, b} <= '0;"),
}


@pytest.mark.parametrize("link", [LinkConfig(), OTHER_LINK], ids=["24 samples per symbol", "16"])
def test_verilator_has_no_warning(link, tmp_path):
    files = sources.write_with_kernel_ports(replace(packaged_model("dmf"), link=link), tmp_path)
    lint = ["verilator", "--lint-only", "-Wall", "--top-module", "dmf_cell", *files, sources.CELL]
    run = subprocess.run(lint, capture_output=True, text=True)
    assert (run.stderr, run.returncode) == ("", 0)


@pytest.mark.parametrize("habit", HABITS)
def test_the_rtl_has_none_of_these_habits(habit):
    pattern, example = HABITS[habit]
    assert re.search(pattern, example)
    assert [name for name, path in rtl_files().items() if re.search(pattern, path.read_text())] == []


def test_the_logic_around_the_datapath_is_shallow_and_crosses_clocks_safely(tmp_path):
    """The datapath has one clock, and takes Yosys too long for here: `make synth` holds it."""
    black_boxes = ["dmf_core", *(kernel.name for kernel in CORE_KERNELS)]
    files = sources.write_with_kernel_ports(packaged_model("dmf"), tmp_path)
    netlist = synthesise(files, sources.TOP, tmp_path, black_boxes)
    assert netlist.flip_flops > 2000
    assert breaches(netlist, {}) == []
