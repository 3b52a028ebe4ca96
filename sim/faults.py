"""`make faults`: plants one fault at a time in a copy of the tree, and fails unless a check catches each.

The faults are listed in the files named faults.toml under sim/.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from sim.cache import ROOT

FEWEST_FAULTS = 20
CAUGHT = "caught"
_PACKAGE_ROOTS = ("model", "hls", "host")
_TIMEOUT_S = 1800


@dataclass(frozen=True)
class Fault:
    """`find` occurs once in `file` and gives way to `replace`. The pytest id `test` must then fail."""

    name: str
    file: str
    find: str
    replace: str
    test: str

    def planted_in(self, text: str) -> str:
        if (count := text.count(self.find)) != 1:
            raise ValueError(f"{self.name}: {self.file} holds {self.find!r} {count} times; it must be once")
        return text.replace(self.find, self.replace)


def listed_faults() -> list[Fault]:
    lists = sorted((ROOT / "sim").rglob("faults.toml"))
    return [Fault(**entry) for path in lists for entry in tomllib.loads(path.read_text())["fault"]]


def run_tests(tree: Path, tests: Sequence[str]) -> str:
    """Gives "passed", `CAUGHT` for a failed check, or else what went wrong.

    A fault that stops a compiler or crashes a simulator says nothing of the checks, so it is not caught.
    """
    report = tree / "report.xml"
    report.unlink(missing_ok=True)
    environment = {name: value for name, value in os.environ.items() if name not in ("DMF_BUILD", "RTL")} | {
        "PYTHONPATH": os.pathsep.join(str(tree / folder) for folder in (".", *_PACKAGE_ROOTS)),
        "COCOTB_MAX_FAILURES": "1",
        "DMF_SIM_CACHE": str(Path(os.environ.get("DMF_SIM_CACHE") or ROOT / "build" / "sim").resolve()),
    }
    pytest = [sys.executable, "-m", "pytest", "-x", f"--junitxml={report}", *tests]
    run = subprocess.run(
        pytest, cwd=tree, env=environment, capture_output=True, text=True, timeout=_TIMEOUT_S
    )
    if not run.returncode:
        return "passed"
    failure = ElementTree.parse(report).find(".//failure") if report.exists() else None
    if failure is not None and failure.get("message", "").startswith(("AssertionError", "assert ")):
        return CAUGHT
    return "did not reach a check:\n" + "\n".join((run.stdout + run.stderr).splitlines()[-15:])


def trial(tree: Path, fault: Fault) -> str:
    path = tree / fault.file
    sound = path.read_text()
    path.write_text(fault.planted_in(sound))
    try:
        return run_tests(tree, [fault.test])
    finally:
        path.write_text(sound)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="?", default="", help="plant only faults with this in their name or file"
    )
    words = parser.parse_args().words
    faults = [fault for fault in listed_faults() if words in fault.name or words in fault.file]
    if len(faults) < (1 if words else FEWEST_FAULTS):
        sys.exit(f"error: only {len(faults)} faults are listed{f' with {words!r}' if words else ''}.")

    with TemporaryDirectory() as scratch:
        tree = Path(scratch)
        for folder in (*_PACKAGE_ROOTS, "firmware", "sim", "tests"):
            shutil.copytree(ROOT / folder, tree / folder)
        shutil.copy(ROOT / "pyproject.toml", tree)
        tests = sorted({fault.test for fault in faults})
        print(f"Running the {len(tests)} tests that cover {len(faults)} faults, first with none.", flush=True)
        if (outcome := run_tests(tree, tests)) != "passed":
            detail = "`make sim` shows where." if outcome == CAUGHT else f"One {outcome}"
            sys.exit(f"error: they fail with no fault planted. {detail}")
        caught = 0
        for fault in faults:
            began = time.monotonic()
            outcome = trial(tree, fault)
            caught += outcome == CAUGHT
            verdict = "MISSED" if outcome == "passed" else outcome
            print(
                f"{time.monotonic() - began:4.0f} s  {Path(fault.file).name}: {fault.name}: {verdict}",
                flush=True,
            )
    print(f"{caught} of {len(faults)} faults were caught by a failed check.")
    sys.exit(caught < len(faults))


if __name__ == "__main__":
    main()
