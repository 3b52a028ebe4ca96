"""From trained models to Vitis projects, their C simulations and, where Vitis is installed, IP."""

import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from dmf.files.atomic import write_text
from dmf.files.models import KINDS, model_for, model_path, packaged_model, read_model
from dmf.golden.core.dimensions import PREDICTION_DEADLINE
from dmf.golden.geometry import Geometry, check_link
from dmf.golden.network import IntegerNetwork, required
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.network.model import Model
from dmf_hls import constants, csim, vitis
from dmf_hls.catalogue import CORE_KERNELS, KERNELS, PREDICTOR, Kernel
from dmf_hls.counts import Counts, count, write_counts
from dmf_hls.project import write_project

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
    check_deadline(latency_us, design.link)
    if vitis.is_installed():
        synthesise(design.link, out, say)
    else:
        say(f"Vitis is not installed (no {vitis.PROGRAM} on PATH): nothing was synthesised or exported.")


def check_deadline(latency_us: float, link: LinkConfig) -> None:
    """The core takes a prediction at a fixed clock after its block, and flags one that is late."""
    deadline_us = 1e6 * PREDICTION_DEADLINE / Geometry(link).clock_hz
    if latency_us > deadline_us:
        raise DmfError(
            f"{PREDICTOR.name} would give its taps {latency_us:.1f} microseconds after a block, and the core "
            f"waits {deadline_us:.1f}. Train a network with fewer weights or basis vectors."
        )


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
    """A kernel that fails does not stop the others, so that one long run gives every figure.

    It leaves no IP, so that no bitstream is built from it, but its reports stay.
    """
    failures = []
    for name, kernel in KERNELS.items():
        say(f"Synthesising {name}; the log is {out / name / vitis.LOG}.")
        try:
            result = vitis.synthesise(out / name, kernel)
            say(f"  Vitis estimates: {result.summary()}.")
            vitis.check(result, kernel, link)
            say(f"  IP: {out / name / vitis.IP}")
        except DmfError as error:
            failures.append(str(error))
            shutil.rmtree(out / name / vitis.IP, ignore_errors=True)
    if failures:
        raise DmfError("\n".join(failures))


def _row(name: str, *cells: object) -> str:
    return f"{name:22}" + "".join(f"{cell:>17}" for cell in cells)
