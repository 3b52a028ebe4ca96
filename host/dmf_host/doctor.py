"""Checks of the host's tools and of a board, each with its remedy."""

import os
import shutil
from collections.abc import Iterator
from importlib import metadata

from dmf.link.errors import DmfError, extra_advice
from dmf.network.model import Model
from dmf_host import daq3
from dmf_host.board import Board
from dmf_host.core import BUILD, CoreClient
from dmf_host.errors import BoardError
from dmf_host.findings import Finding
from dmf_host.integrity import clipped_share
from dmf_host.libiio import CHECKOUT_TOOLS, load_iio
from dmf_host.rates import loop_samples, plays_directly

_SETUP = "In a checkout of dmf, run `make setup`."
_AMD = "Install AMD's 2023.2 tools, and source their settings64.sh."
_PACKAGES = {  # what needs it, and the extra that brings it
    "torch": ("dmf train", "train"),
    "hls4ml": ("dmf hls", "hls"),
}
_PROGRAMS = {  # what needs it, and how to get it
    "g++": ("C simulation", "Install it with the system's package manager."),
    "verilator": ("make sim", _SETUP),
    "yosys": ("make synth", _SETUP),
    "dtc": ("make sdcard", _SETUP),
    "vitis-run": ("the synthesis in make hls", _AMD),
    "vivado": ("make bitstream", _AMD),
}
_LISTEN_SAMPLES = 2**16


def check_tools() -> Iterator[Finding]:
    """A tool that only some jobs need is no failure."""
    for name, (job, extra) in _PACKAGES.items():
        try:
            yield Finding("pass", name, metadata.version(name))
        except metadata.PackageNotFoundError:
            yield Finding("skip", name, f"absent; only {job} needs it. {extra_advice(extra)}")
    folders = os.pathsep.join([str(CHECKOUT_TOOLS / "bin"), *os.get_exec_path()])
    for name, (job, remedy) in _PROGRAMS.items():
        found = shutil.which(name, path=folders)
        yield (
            Finding("pass", name, found)
            if found
            else Finding("skip", name, f"absent; only {job} needs it. {remedy}")
        )


def check_libiio() -> Finding:
    try:
        bindings, drivers = metadata.version("pylibiio"), metadata.version("pyadi-iio")
        if bindings != "0.25":
            return Finding("FAIL", "libiio", f"pylibiio is {bindings}, not 0.25. {extra_advice('board')}")
        major, minor, _ = load_iio().version
    except metadata.PackageNotFoundError as error:
        return Finding("FAIL", "libiio", f"{error.name} is not installed. {extra_advice('board')}")
    except DmfError as error:
        return Finding("FAIL", "libiio", str(error))
    return Finding("pass", "libiio", f"{major}.{minor}, with pylibiio {bindings} and pyadi-iio {drivers}")


def check_board(board: Board, model: Model) -> Iterator[Finding]:
    """Transmits nothing. Opening the board has already silenced its DAC."""
    kind = "a virtual board" if board.is_virtual else "a DAQ3"
    yield Finding("pass", "board", f"{kind} at {board.uri}; its transmitter is silent now")
    yield _check_rate(board)
    yield _check_adc(board)
    try:
        core = CoreClient.find(board)
    except BoardError as error:
        yield Finding("FAIL", "core", str(error))
        return
    if core:
        yield from _check_core(core, model)
    else:
        yield Finding(
            "skip", "core", f"this bitstream has none, and the host needs none. To add it: {BUILD}."
        )


def _check_rate(board: Board) -> Finding:
    link, rate = board.link, f"{board.rate_hz / 1e6:.6g} MS/s"
    try:
        loop_samples(link.preamble_symbols * link.samples_per_symbol, link, board.rate_hz)
    except DmfError as error:
        return Finding("FAIL", "sample rate", str(error))
    if plays_directly(link, board.rate_hz):
        return Finding("pass", "sample rate", f"{rate}, as the link has it")
    return Finding(
        "pass", "sample rate", f"{rate}; the host resamples the link's {link.working_rate_hz / 1e6:.6g} MS/s"
    )


def _check_adc(board: Board) -> Finding:
    codes, subject = board.listen(_LISTEN_SAMPLES), f"ADC {board.adc_channel}"
    if share := clipped_share(codes):
        return Finding(
            "FAIL", subject, f"clips on {share:.2%} of its samples with nothing sent. Attenuate its input."
        )
    if not codes.std():
        return Finding(
            "FAIL",
            subject,
            f"gives a constant {codes[0]}, with no noise. Set its test_mode to off. {daq3.JESD_ADVICE}",
        )
    return Finding(
        "pass", subject, f"{codes.std():.1f} codes RMS of {daq3.ADC_FULL_SCALE:,} with nothing sent"
    )


def _check_core(core: CoreClient, model: Model) -> Iterator[Finding]:
    if core.read("clock_running"):
        yield Finding("pass", "core", "it answers, and has the ADC's clock")
    else:
        yield Finding("FAIL", "core", f"it has no clock. {daq3.JESD_ADVICE}")
    idle = "it has had no preamble to solve on since its restart. `dmf loopback` sends one."
    summary = core.solver_summary()
    yield Finding("pass", "core solver", summary) if summary else Finding("skip", "core solver", idle)
    if differences := core.link_differences():
        remedy = f"Give its link file with --link, or rebuild it: {BUILD} with LINK=FILE.toml."
        yield Finding("FAIL", "core link", f"it is not for this link: {'; '.join(differences)}. {remedy}")
    else:
        yield Finding("pass", "core link", "the same as the host's")
    if core.model_among([model]):
        yield Finding("pass", "core model", f"{model.digest[:8]}, the same as the host's")
    else:
        yield Finding("FAIL", "core model", core.model_advice(model))
