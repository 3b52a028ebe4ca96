"""From trained models to Vitis projects, their C simulations and, where Vitis is installed, IP."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from dmf.files.atomic import write_text
from dmf.files.models import KINDS, model_for, model_path, packaged_model, read_model
from dmf.golden.geometry import check_link
from dmf.golden.network import IntegerNetwork, required
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.network.model import Model
from dmf_hls import constants, csim, vitis
from dmf_hls.catalogue import CORE_KERNELS, FEATURES, KERNELS, PAPER_NETWORK, PREDICTOR, Kernel
from dmf_hls.counts import Counts, count, read_counts, write_counts
from dmf_hls.project import write_project
from dmf_hls.review import late_prediction, review

PACKAGE = "dmf_formats_pkg.sv"
_RAM_PORTS = 2
_COMPILERS = 2  # at once


@dataclass(frozen=True)
class Design:
    """A link that the hardware serves, and its two models by kind."""

    link: LinkConfig
    models: dict[str, Model]

    def network(self, kernel: Kernel) -> IntegerNetwork | None:
        model = self.models.get(kernel.model_kind or "")
        return required(model.integer, model.link) if model else None


def load_design(folder: Path | None = None, link: LinkConfig | None = None) -> Design:
    """The models in `folder`, or the packaged ones. Without `link`, the one that they were trained for."""
    link = link or (read_model(model_path(folder, "dmf")) if folder else packaged_model("dmf")).link
    check_link(link)
    return Design(link, {kind: model_for(link, kind, folder and model_path(folder, kind)) for kind in KINDS})


def build(design: Design, out: Path, say: Callable[[str], None], flags: Sequence[str] = ("-O1",)) -> None:
    """Write and check each kernel's project under `out`. `say` prints a line, and `flags` go to g++."""
    for name, kernel in KERNELS.items():
        write_project(out / name, kernel, design.link, design.network(kernel))
    write_text(out / PACKAGE, constants.systemverilog(design.link))
    with ThreadPoolExecutor(_COMPILERS) as pool:
        results = pool.map(
            lambda kernel: _simulate(design, kernel, out / kernel.name, flags), KERNELS.values()
        )
        counts = dict(zip(KERNELS, results, strict=True))
    say(f"Wrote {len(KERNELS)} Vitis projects to {out}. Each one's C simulation equals the golden model.")
    say(_row("Counts, not synthesis", "multipliers", "block RAMs", "clock, MHz", "latency, clocks"))
    for name, found in counts.items():
        say(
            _row(
                name,
                found.multipliers,
                f"{found.block_rams:g}",
                f"{found.clock_hz / 1e6:.1f}",
                found.latency_clocks,
            )
        )
    latency_us = sum(counts[kernel.name].latency_us for kernel in CORE_KERNELS)
    say(f"At the designed intervals, the core's kernels add {latency_us:.1f} microseconds after a block.")
    latencies = (counts[kernel.name].latency_clocks for kernel in (FEATURES, PREDICTOR))
    if late := late_prediction(design.link, *latencies):
        raise DmfError(late)
    if vitis.is_installed():
        synthesise(design.link, out, say)
    else:
        say(f"Vitis is not installed (no {vitis.PROGRAM} on PATH): nothing was synthesised or exported.")


def _simulate(design: Design, kernel: Kernel, folder: Path, flags: Sequence[str]) -> Counts:
    counts = count(kernel, design.link, design.network(kernel), csim.simulate(folder, kernel, flags))
    if counts.ram_accesses > _RAM_PORTS:
        raise DmfError(
            f"{kernel.name} would miss its interval: one of its RAMs sees {counts.ram_accesses} accesses "
            f"in a clock, and has {_RAM_PORTS} ports."
        )
    write_counts(folder, counts)
    return counts


def synthesise(link: LinkConfig, out: Path, say: Callable[[str], None]) -> None:
    """Each of the core's kernels has its turn even if another fails, so one long run gives every figure.

    The paper's network is in no bitstream. It waits until the others pass, and its failure is a warning.
    """
    faults = [fault for kernel in CORE_KERNELS for fault in _synthesise_one(kernel, link, out, say)]
    if faults:
        raise DmfError("\n".join(faults))
    for fault in _synthesise_one(PAPER_NETWORK, link, out, say):
        say(f"  Warning: {fault} No bitstream needs this kernel.")


def _synthesise_one(kernel: Kernel, link: LinkConfig, out: Path, say: Callable[[str], None]) -> list[str]:
    """Its faults. Vitis runs only if the project has changed, since it would give the same figures again."""
    folder = out / kernel.name
    (folder / vitis.ACCEPTED).unlink(missing_ok=True)
    try:
        if vitis.is_current(folder):
            say(f"{kernel.name} has not changed since Vitis synthesised it.")
        else:
            say(f"Synthesising {kernel.name}; the log is {folder / vitis.LOG}.")
            vitis.synthesise(folder, kernel)
        result = vitis.results(folder, kernel)
    except DmfError as error:
        return [str(error)]
    say(f"  Vitis estimates: {result.summary()}.")
    found = review(kernel, result, link, read_counts(out / FEATURES.name).latency_clocks)
    for doubt in found.doubts:
        say(f"  Warning: {doubt}")
    if not found.faults:
        write_text(folder / vitis.ACCEPTED, result.summary() + "\n")
        say(f"  IP: {folder / vitis.IP}")
    return [f"{fault} See {folder / vitis.LOG}." for fault in found.faults]


def _row(name: str, *cells: object) -> str:
    return f"{name:22}" + "".join(f"{cell:>17}" for cell in cells)
