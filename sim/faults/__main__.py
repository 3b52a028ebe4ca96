"""Draws faults at random over the RTL and the kernels, and fails unless the benches catch enough of them."""

import argparse
import random
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from dmf.link.errors import DmfError
from dmf_hls.catalogue import KERNELS, SOURCES
from firmware import command
from firmware.hierarchy import rtl_files
from sim.cache import ROOT
from sim.faults.mutations import Fault, faults_in
from sim.faults.trial import Outcome, Tree

LEAST_PERCENT = 95
_SHARED_HEADERS = ("arithmetic.h",)


def all_faults() -> list[Fault]:
    names = {*_SHARED_HEADERS, *(name for kernel in KERNELS.values() for name in kernel.sources)}
    files = [*rtl_files().values(), *(SOURCES.resolve() / name for name in sorted(names))]
    return [fault for path in files for fault in faults_in(path.relative_to(ROOT), path.read_text())]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m sim.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200, help="of faults that build")
    parser.add_argument("--file", default="", help="draw only from files with this in their path")
    parser.add_argument("--only", type=int, nargs="+", help="of those that are drawn, the numbers to plant")
    parser.add_argument(
        "--quick", action="store_true", help="count a fault as missed once it passes the quick benches"
    )
    options = parser.parse_args()
    faults = [fault for fault in all_faults() if options.file in str(fault.file)]
    if not faults or options.count < 1:
        raise DmfError(
            f"there is nothing to plant: --count is {options.count}, and --file matches {len(faults)} faults."
        )
    random.Random(options.seed).shuffle(faults)
    print(f"Drawing from {len(faults):,} faults with seed {options.seed}.", flush=True)

    outcomes = Counter[Outcome]()
    with TemporaryDirectory() as scratch:
        tree = Tree(Path(scratch))
        for number, fault in enumerate(faults, 1):
            if outcomes.total() == options.count:
                break
            if options.only and number not in options.only:
                continue
            began, described = time.monotonic(), fault.described((ROOT / fault.file).read_text())
            outcome, test = tree.judge(fault, options.quick)
            if outcome != Outcome.UNBUILT:
                outcomes[outcome] += 1
                by = f" by {test.partition('::')[2] or test}" if test else ""
                print(
                    f"{number:4} {time.monotonic() - began:4.0f} s  {outcome.value}{by}: {described}",
                    flush=True,
                )
    counted = (Outcome.CAUGHT, Outcome.EQUIVALENT, Outcome.MISSED)
    print(
        f"Of {outcomes.total()} faults:",
        ", ".join(f"{outcomes[each]} {each.value.lower()}" for each in counted),
    )
    if not outcomes or 100 * outcomes[Outcome.MISSED] > (100 - LEAST_PERCENT) * outcomes.total():
        raise DmfError(f"{LEAST_PERCENT}% must be caught or proved to change nothing.")


if __name__ == "__main__":
    command.run(main)
