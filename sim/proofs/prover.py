"""Model checking with Yosys and its ABC: can a property of a harness ever fail?"""

import json
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from firmware.netlist import reading, run_yosys

TIMEOUT_S = 300  # for one search: many times what the slowest takes on a busy machine
# Random runs of 4,000 steps. They quickly find what lies behind a long count, where the provers are slow.
_SIMULATION = "sim3 -F 4000 -R 1 -W 4"
# PDR looks for an inductive invariant. It suits handshakes and data.
INDUCTION = f"dc2; pdr -t -T {TIMEOUT_S}"
# The same, after merging the registers that are always equal. That is slow with a whole register block.
MERGED_INDUCTION = f"scorr; {INDUCTION}"
# BDDs list every reachable state. They suit a few counters that run in step, which PDR learns value by value.
# `tempor` first checks the steps of a reset, and leaves them out. `reach` needs one flip-flop at least.
REACHABILITY = f"tempor -F 15; scorr; dc2; addflop; reach -B 10000000 -F 100000 -T {TIMEOUT_S}"

# Only passes that keep an unknown value free are used. `clk` ticks in every step.
_TRANSLATION = """
{forget_initial_values}
cutpoint -blackbox
chformal -lower
select -assert-none t:$assume
select -write covers.txt t:$cover
delete -input {top}/clk
cd {top}; connect -set clk 1'1; cd
splitcells
opt_clean
memory_collect
memory_map
techmap -map steps.v
techmap
opt_clean
setundef -undriven -anyseq
{zero_registers}
aigmap
write_aiger -zinit -ywmap names.json model.aig
"""


class UndecidedError(Exception):
    """ABC found neither a proof nor a counterexample."""


@dataclass(frozen=True)
class Proof:
    """The harness `top` has labelled assertions and covers. It has no assumption, since one can hide runs.

    The outputs of each module in `free_modules` may take any value in any step. The design's registers start
    with any value, or with `zero_power_up` as an FPGA's do: with their initial values, or else with zero.
    """

    top: str
    parameters: Mapping[str, int] = field(default_factory=dict)
    free_modules: Sequence[str] = ()
    zero_power_up: bool = False
    engine: str = INDUCTION


class Model:
    """A proof's harness and its design, both among `sources`, translated for ABC in `folder`."""

    def __init__(self, proof: Proof, sources: Sequence[Path], folder: Path) -> None:
        self._engine, self._folder = proof.engine, folder
        script = reading(sources, proof.top, folder, proof.free_modules).replace(" --ignore-assertions", "")
        script += "".join(f" -G {name}={value}" for name, value in proof.parameters.items())
        script += _TRANSLATION.format(
            top=proof.top,
            forget_initial_values="" if proof.zero_power_up else "setattr -unset init w:*.*",
            zero_registers="setundef -init -zero" if proof.zero_power_up else "",
        )
        shutil.copy(Path(__file__).with_name("steps.v"), folder)
        run_yosys(proof.top, folder, script)
        outputs = json.loads((folder / "names.json").read_text())["asserts"]
        self._labels = [path[-1].lstrip("\\") for path in outputs]
        self.covers = [line.partition("/")[2] for line in (folder / "covers.txt").read_text().split()]
        self.assertions = [label for label in self._labels if label not in self.covers]

    def search(self, labels: Collection[str]) -> str | None:
        """One of `labels` that some run reaches: a cover, or an assertion that fails.

        None means that it is proved that no run of any length reaches one.
        """
        if unknown := set(labels) - set(self._labels):
            raise ValueError(f"the harness has no property {', '.join(sorted(unknown))}")
        others = "".join(f"zeropo -N {n}; " for n, label in enumerate(self._labels) if label not in labels)
        chosen = f"read model.aig; {others}strash; scleanup; &get; &trim -o; &put"
        for engine in (_SIMULATION, self._engine):
            command = ["yosys-abc", "-q", f"{chosen}; {engine}"]
            said = subprocess.run(command, cwd=self._folder, capture_output=True, text=True).stdout
            if found := re.search(r"Output +(\d+) .*was asserted in frame", said):
                return self._labels[int(found[1])]
        if re.search(r"Property proved|miter is proved unreachable", said):
            return None
        raise UndecidedError(f"ABC gave no verdict on {', '.join(labels)}:\n{said}")
