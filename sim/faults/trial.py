"""Plants one fault at a time in a copy of the tree, and tries the cheapest checks first."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from xml.etree import ElementTree

from dmf.link.errors import DmfError
from dmf_hls.catalogue import KERNELS
from firmware import sources
from firmware.hierarchy import parents, rtl_files, subtree
from sim.cache import ROOT, store
from sim.design import design
from sim.faults import benches
from sim.faults.equivalence import is_equivalent
from sim.faults.mutations import Fault
from sim.modules.build import LEVEL_VARIABLE, files_of

_PACKAGE_ROOTS = ("model", "hls", "host")
_QUICK_SECONDS, _SLOW_SECONDS = 300, 1800
_BUILD_FAILURES = ("cannot compile", "cannot build")


class Outcome(Enum):
    CAUGHT = "caught"
    EQUIVALENT = "proved to change nothing"
    MISSED = "MISSED"
    UNBUILT = "does not build"  # which says nothing of the benches, so it is not counted


class Tree:
    """A copy of all that the benches read."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._sound = folder, set[str]()  # the slower tests that have passed with no fault
        for name in (*_PACKAGE_ROOTS, "firmware", "sim", "tests"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "pyproject.toml", folder)
        self._all_rtl = sources.write_with_kernel_ports(design().model("dmf"), folder / "generated")
        if failure := first_failure(folder, [benches.QUICK], _SLOW_SECONDS, level=1):
            raise DmfError(f"{failure[1]} fails with no fault planted.")

    def judge(self, fault: Fault, is_quick: bool) -> tuple[Outcome, str]:
        """With the test that caught it, if one did.

        With `is_quick`, only a module that has no quick bench meets the slow ones.
        """
        with self._planted(fault):
            outcome, test = (
                self._judge_rtl(fault, is_quick)
                if fault.file.suffix == ".sv"
                else self._judge_kernel(fault, is_quick)
            )
        if outcome == Outcome.CAUGHT and test not in self._sound and not test.startswith(benches.QUICK):
            if self._first_failure([test], _SLOW_SECONDS):
                raise DmfError(f"{test} fails with no fault planted.")
            self._sound.add(test)
        return outcome, test

    def _judge_rtl(self, fault: Fault, is_quick: bool) -> tuple[Outcome, str]:
        modules, own = benches.modules_with(fault), benches.own_benches()
        around = benches.enclosing(modules)
        first = next(filter(own.get, modules), None)
        if first and not self._builds(first, files_of(first, design().link)):
            return Outcome.UNBUILT, ""
        if found := self._first_failure([test for name in modules for test in own.get(name, [])]):
            return found
        if not self._builds(sources.TOP, self._all_rtl):
            return Outcome.UNBUILT, ""
        if modules and all(map(self._is_unchanged, modules)):
            return Outcome.EQUIVALENT, ""
        has_bench = any(map(own.get, [*modules, *around]))
        return (
            self._first_failure([test for name in around for test in own.get(name, [])])
            or self._first_failure(
                [] if is_quick and has_bench else benches.whole_benches(modules), _SLOW_SECONDS
            )
            or (Outcome.MISSED, "")
        )

    def _judge_kernel(self, fault: Fault, is_quick: bool) -> tuple[Outcome, str]:
        if found := self._first_failure(benches.kernel_benches(fault.file)):
            return found
        if all(self._compiles_the_same(kernel.name) for kernel in benches.kernels_with(fault.file)):
            return Outcome.EQUIVALENT, ""
        return self._first_failure([] if is_quick else [benches.KERNEL_COUNTS]) or (Outcome.MISSED, "")

    def _compiles_the_same(self, kernel: str) -> bool:
        ask = [sys.executable, "-c", f"from sim.design import design; print(design().library({kernel!r}))"]
        library = subprocess.check_output(ask, cwd=self._folder, env=_environment(self._folder), text=True)
        return Path(library.strip()).read_bytes() == design().library(kernel).read_bytes()

    def _builds(self, top: str, files: Sequence[Path]) -> bool:
        lint = ["verilator", "--lint-only", "--top-module", top, *self._copies(files)]
        return not subprocess.run(lint, capture_output=True).returncode

    def _is_unchanged(self, module: str) -> bool:
        """A module with parameters is proved inside each that sets them."""
        if "parameter " in rtl_files()[module].read_text():
            return all(map(self._is_unchanged, parents(module)))
        kernels = sorted(subtree(module) & KERNELS.keys())
        return is_equivalent(module, self._all_rtl, self._copies(self._all_rtl), kernels)

    def _copies(self, files: Sequence[Path]) -> list[Path]:
        return [
            self._folder / path.relative_to(ROOT) if path in rtl_files().values() else path for path in files
        ]

    @contextmanager
    def _planted(self, fault: Fault) -> Iterator[None]:
        path = self._folder / fault.file
        sound = path.read_text()
        path.write_text(fault.planted_in(sound))
        try:
            yield
        finally:
            path.write_text(sound)

    def _first_failure(
        self, tests: Sequence[str], seconds: int = _QUICK_SECONDS
    ) -> tuple[Outcome, str] | None:
        return first_failure(self._folder, tests, seconds) if tests else None


def _environment(tree: Path, level: int = 0) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in ("DMF_BUILD", "RTL")} | {
        "PYTHONPATH": os.pathsep.join(str(tree / folder) for folder in (".", *_PACKAGE_ROOTS)),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "COCOTB_MAX_FAILURES": "1",
        LEVEL_VARIABLE: str(level),
        "DMF_SIM_CACHE": str(store()),
    }


def first_failure(
    tree: Path, tests: Sequence[str], seconds: float, level: int = 0
) -> tuple[Outcome, str] | None:
    """A test that fails, crashes or hangs has caught the fault, unless a compiler refused it."""
    report = tree / "report.xml"
    report.unlink(missing_ok=True)
    environment = _environment(tree, level)
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "-x",
        "--tb=line",
        f"--junitxml={report}",
        "-o",
        "junit_family=legacy",
        *tests,
    ]
    with subprocess.Popen(
        pytest,
        cwd=tree,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as run:
        try:
            if not run.wait(seconds):
                return None
        except subprocess.TimeoutExpired:
            return Outcome.CAUGHT, tests[0]
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        for failure in (*case.iter("failure"), *case.iter("error")):
            is_unbuilt = any(words in failure.get("message", "") for words in _BUILD_FAILURES)
            return (
                Outcome.UNBUILT if is_unbuilt else Outcome.CAUGHT,
                f"{case.get('file')}::{case.get('name')}",
            )
    return Outcome.CAUGHT, tests[0]
