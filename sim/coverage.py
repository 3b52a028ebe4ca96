"""`make coverage`: Verilator's line and branch coverage of the written RTL, over the benches."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import uuid
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from firmware.hierarchy import rtl_files
from sim.cache import ROOT

LEAST_PERCENT = 98
FOLDER_VARIABLE = "DMF_COVERAGE"  # while it is set, the benches count what they reach, into that folder
BENCHES = ("sim/modules", "sim/fabric", "sim/core/test_core.py::test_each_mode_equals_the_golden_model")
_KINDS = ("line", "branch")
_RECORD = re.compile(r"^C '(.*)' (\d+)$", re.MULTILINE)


class Point(NamedTuple):
    module: str
    line: int
    column: int
    kind: str
    what: str


def verilator_options() -> list[str]:
    return ["--coverage-line"] if os.environ.get(FOLDER_VARIABLE) else []


def new_file() -> Path:
    """Where one simulation is to leave its counts, if it keeps any."""
    return Path(os.environ.get(FOLDER_VARIABLE, ""), f"{uuid.uuid4().hex}.dat")


def counts(texts: Iterable[str]) -> Counter[Point]:
    """Each point of the written RTL, summed over its instances and over the simulations."""
    written, total = rtl_files(), Counter[Point]()
    for text in texts:
        for record, count in _RECORD.findall(text):
            key = dict(item.split("\x02") for item in record.split("\x01")[1:])
            if (module := Path(key["f"]).stem) in written and key["t"] in _KINDS:
                total[Point(module, int(key["l"]), int(key["n"]), key["t"], key["o"])] += int(count)
    return total


def report(total: Counter[Point]) -> tuple[str, bool]:
    """The figures with all that was missed, and whether they are enough."""
    lines = [f"{at.module}.sv:{at.line}: never reached: {at.what}" for at in sorted(total) if not total[at]]
    seen = {point.module for point in total}
    clocked = [name for name, path in rtl_files().items() if "always" in path.read_text()]
    absent = [f"{name}.sv: no bench holds it" for name in clocked if name not in seen]
    is_enough = not absent
    for kind in _KINDS:
        reached = [bool(count) for point, count in total.items() if point.kind == kind]
        percent = 100 * sum(reached) / max(len(reached), 1)
        lines.append(f"{kind} coverage: {sum(reached)} of {len(reached)}, {percent:.1f}%")
        is_enough &= percent >= LEAST_PERCENT
    return "\n".join([*absent, *lines]), is_enough


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benches", nargs="*", default=BENCHES, help="pytest's ids")
    folder = ROOT / "build" / "coverage"
    benches = parser.parse_args().benches
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    pytest = [sys.executable, "-m", "pytest", "-q", *benches]
    if subprocess.run(pytest, cwd=ROOT, env=os.environ | {FOLDER_VARIABLE: str(folder)}).returncode:
        sys.exit("error: the benches did not pass, so their coverage would mean nothing.")
    text, is_enough = report(counts(path.read_text() for path in folder.iterdir()))
    print(text)
    if not is_enough:
        sys.exit(f"error: every module must be run, and both figures must be {LEAST_PERCENT}% or more.")


if __name__ == "__main__":
    main()
