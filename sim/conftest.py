import pytest

from dmf.link.errors import DmfError
from dmf_hls.catalogue import CORE_KERNELS
from sim.design import design
from sim.runner import BINDING_NAMES, chosen_rtl


def pytest_configure():
    """One clear error, and not one from each bench, when the chosen kernels are not there."""
    try:
        if chosen_rtl() == "vitis":
            for kernel in CORE_KERNELS:
                design().vitis_verilog(kernel.name)
    except DmfError as error:
        raise pytest.UsageError(str(error)) from None


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"The cocotb benches use {BINDING_NAMES[chosen_rtl()]}.")
