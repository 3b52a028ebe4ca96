"""One kernel's Vitis project: its sources, generated headers, test vectors and Tcl."""

import shutil
from pathlib import Path

import numpy as np

from dmf.files.atomic import write_text
from dmf.golden.geometry import check_link
from dmf.golden.network import IntegerNetwork
from dmf.link.config import LinkConfig
from dmf_hls import constants, vectors, vitis
from dmf_hls.catalogue import SOURCES, Kernel
from dmf_hls.convert import convert
from dmf_hls.stamps import holds

_SHARED_SOURCES = ("arithmetic.h", "tally.h", "testbench.cpp")


def write_project(folder: Path, kernel: Kernel, link: LinkConfig, network: IntegerNetwork | None) -> None:
    write_files(folder, project_files(kernel, link, network))


def project_files(kernel: Kernel, link: LinkConfig, network: IntegerNetwork | None) -> dict[str, str]:
    """The text of each file, by its path in the project. `network` is for the kernels that hold one."""
    check_link(link)
    files = {name: (SOURCES / name).read_text("utf-8") for name in (*kernel.sources, *_SHARED_SOURCES)}
    files["kernel.h"] = constants.kernel_header(kernel, link)
    files[vitis.SCRIPT] = vitis.script(kernel, link)
    if network:
        files["model.h"] = constants.model_header(network)
        files |= {
            f"network/{name}": text for name, text in convert(network, kernel.network_multipliers).items()
        }
    played = vectors.vectors_for(kernel, link, network, np.random.default_rng(0))
    files["stimulus.txt"] = vectors.hex_lines(played.stimulus)
    files["expected.txt"] = vectors.hex_lines(played.expected)
    return files


def write_files(folder: Path, files: dict[str, str]) -> None:
    """If any file changes, what Vitis made from the old ones is removed."""
    changed = {name: text for name, text in files.items() if not holds(folder / name, text)}
    if changed and (folder / vitis.WORKSPACE).exists():
        shutil.rmtree(folder / vitis.WORKSPACE)
    for name, text in changed.items():
        write_text(folder / name, text)
