"""`make synth`: the size and logic depth of the core, held to its budget."""

import argparse
import sys
from pathlib import Path

from firmware.netlist import synthesise

MAX_DEPTH = 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--top", required=True)
    parser.add_argument("--black-box", action="append", default=[])
    options = parser.parse_args()
    netlist = synthesise(
        options.sources, options.top, options.build / "synth" / options.top, options.black_box
    )
    print(
        netlist.luts,
        "LUTs,",
        netlist.flip_flops,
        "FFs,",
        netlist.multipliers,
        "DSPs,",
        netlist.block_rams,
        "BRAMs",
    )
    print(*netlist.paths[:15], sep="\n")
    sys.exit(netlist.depth > MAX_DEPTH)


if __name__ == "__main__":
    main()
