import subprocess

import pytest

from dmf_hls.catalogue import KERNELS
from sim.design import BINDINGS, design


@pytest.mark.parametrize("name", KERNELS)
def test_each_binding_is_clean_under_every_lint_warning(name):
    files = [design().package, BINDINGS / "dmf_kernel_binding.sv", BINDINGS / f"{name}.sv"]
    command = ["verilator", "--lint-only", "-Wall", "--top-module", name, *files]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
