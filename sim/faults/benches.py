"""Which modules or kernels a fault is in, and which benches can see it."""

import re
from pathlib import Path

from dmf_hls.catalogue import FEATURES, FIR, KERNELS, PAPER_NETWORK, PREDICTOR, Kernel
from firmware.hierarchy import rtl_files, subtree
from sim.cache import ROOT
from sim.faults.mutations import Fault

_NETWORKS = "sim/kernels/test_networks.py::test_200_vectors_then_gaps_back_pressure_and_a_reset"
_KERNEL_BENCHES = {
    FIR: "sim/kernels/test_fir.py",
    FEATURES: "sim/kernels/test_features.py",
    **{kernel: f"{_NETWORKS}[{kernel.name}]" for kernel in (PREDICTOR, PAPER_NETWORK)},
}
QUICK = "sim/modules"
KERNEL_COUNTS = "tests/hls/test_flow.py"
_DECLARATION = re.compile(
    r"^  (?:localparam|typedef|function)\b.*?(?=^  (?:localparam|typedef|function)\b|\Z)", re.M | re.S
)
_DECLARED = re.compile(r"function .*?(\w+)\(|localparam .*?(\w+) =|typedef.*(\b\w+);", re.S)


def own_benches() -> dict[str, list[str]]:
    """The pytest ids in sim/modules for each module. Those of dmf_name are test_name and test_name_*."""
    benches: dict[str, list[str]] = {}
    modules = sorted(rtl_files(), key=len, reverse=True)
    for path in sorted((ROOT / QUICK).glob("test_*.py")):
        for name in re.findall(r"^def test_(\w+)", path.read_text(), re.MULTILINE):
            module = next(module for module in modules if f"dmf_{name}_".startswith(f"{module}_"))
            benches.setdefault(module, []).append(f"{path.relative_to(ROOT)}::test_{name}")
    return benches


def modules_with(fault: Fault) -> list[str]:
    """The fault's own module. For one in a package, each that uses what it changes, the smallest first."""
    if not fault.file.stem.endswith("_pkg"):
        return [fault.file.stem]
    texts = {name: path.read_text() for name, path in rtl_files().items()}
    changed, users = set(), {}
    for package in filter(lambda name: name.endswith("_pkg"), texts):
        for declaration in _DECLARATION.finditer(texts[package]):
            name = next(filter(None, _DECLARED.search(declaration[0]).groups()))
            users[name] = set(re.findall(r"\w+", declaration[0]))
            if package == fault.file.stem and declaration.start() <= fault.start < declaration.end():
                changed.add(name)
    while more := {name for name, words in users.items() if words & changed} - changed:
        changed |= more
    modules = [
        name
        for name, text in texts.items()
        if not name.endswith("_pkg") and changed & set(re.findall(r"\w+", text))
    ]
    return sorted(modules, key=lambda name: len(subtree(name)))


def enclosing(modules: list[str]) -> list[str]:
    """The other modules that hold any of these, the smallest first."""
    found = [name for name in rtl_files() if name not in modules and subtree(name) & set(modules)]
    return sorted(found, key=lambda name: len(subtree(name)))


def whole_benches(modules: list[str]) -> list[str]:
    """The slow ones, of the whole receiver."""
    in_fabric = any(rtl_files()[name].parent.name == "fabric" for name in modules)
    return [*["sim/fabric"] * in_fabric, "sim/core/test_core.py", "sim/core/test_cancelling.py"]


def kernels_with(file: Path) -> list[Kernel]:
    """A header that no kernel lists is in them all."""
    return [kernel for kernel in KERNELS.values() if file.name in kernel.sources] or list(KERNELS.values())


def kernel_benches(file: Path) -> list[str]:
    return [_KERNEL_BENCHES[kernel] for kernel in kernels_with(file)]
