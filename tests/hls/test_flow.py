import shutil
import subprocess

import pytest

from dmf.files.models import PACKAGED
from dmf.link.errors import DmfError
from dmf_hls import csim, flow, vitis
from dmf_hls.catalogue import CORE_KERNELS, FEATURES, FIR, KERNELS, PAPER_NETWORK, PREDICTOR
from dmf_hls.convert import layer_multipliers, reuse_factors
from dmf_hls.counts import read_counts
from dmf_hls.review import late_prediction

STRICT = ("-O1", "-Werror", "-fsanitize=undefined")
# AMD's ap_int extends signs by shifting into the sign bit. Nothing else is let off, there or in our code.
SUPPRESSED = "shift-base:*/ap_types/*\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The whole flow with no Vitis, and with any warning or undefined behaviour as an error."""
    out, lines = tmp_path_factory.mktemp('odd "name" é'), []
    suppressions = tmp_path_factory.mktemp("ubsan") / "suppressions"
    suppressions.write_text(SUPPRESSED)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UBSAN_OPTIONS", f"halt_on_error=1:suppressions={suppressions}")
        patch.setattr(vitis, "PROGRAM", "absent-vitis-run")
        flow.build(flow.load_design(), out, lines.append, STRICT)
    return out, lines


def test_without_vitis_the_flow_says_so_in_one_line(built):
    out, lines = built
    assert [line for line in lines if "not installed" in line] == lines[-1:]
    assert all((out / name / vitis.SCRIPT).exists() for name in KERNELS)
    assert not list(out.rglob("ap_int.h")), "Vitis must use its own"


def test_the_counts_are_within_the_budget(built):
    counts = {kernel: read_counts(built[0] / kernel.name) for kernel in CORE_KERNELS}
    assert counts[FIR].multipliers == 72
    assert counts[FIR].block_rams == 0
    assert 15 < counts[FEATURES].multipliers <= 22
    assert 16 < counts[PREDICTOR].multipliers <= 44
    assert 5 < sum(count.block_rams for count in counts.values()) <= 30
    assert 10 < sum(count.latency_us for count in counts.values()) <= 20
    assert all(count.ram_accesses <= 2 for count in counts.values())


def test_the_c_simulation_fails_on_one_wrong_output(built, tmp_path):
    folder = shutil.copytree(built[0] / FIR.name, tmp_path / FIR.name)
    words = (folder / "expected.txt").read_text().split()
    words[77] = f"{int(words[77], 16) ^ 1:016x}"
    (folder / "expected.txt").write_text("\n".join(words))
    with pytest.raises(DmfError, match="dmf_fir failed its C simulation: output 77 "):
        csim.simulate(folder, FIR, ["-O0"])


def test_a_network_too_slow_for_the_core_is_refused():
    link = flow.load_design().link
    assert late_prediction(link, 1200, 1550) is None
    assert "would give its taps 20.9 microseconds after" in late_prediction(link, 1200, 1600)


def test_the_papers_network_keeps_its_size_and_shares_36_multipliers():
    network = flow.load_design().network(PAPER_NETWORK)
    assert [layer.weights.shape for layer in network.layers] == [(256, 16), (384, 256)]
    assert reuse_factors(network, layer_multipliers(network, 36)) == [1024, 3072]


@pytest.mark.parametrize(
    ("link", "models", "message"),
    [
        ("span_symbols = 10", None, "would need 88 multipliers"),
        ("roll_off = 0.3", PACKAGED, "made for another link: roll_off"),
        ("", "nowhere", "does not exist"),
    ],
)
def test_the_command_refuses_in_one_line_and_writes_nothing(link, models, message, tmp_path):
    (tmp_path / "link.toml").write_text(f"qam = 4\n{link}")
    command = ["dmf", "hls", "--link", "link.toml", "--out", "out", *(["--models", models] if models else [])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()
