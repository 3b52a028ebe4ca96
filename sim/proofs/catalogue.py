"""Each proof by its name, and the bugs that it must catch."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from dmf.golden.geometry import WRITE_GUARD_WORDS
from dmf_host.register_map import FIELDS
from sim.proofs.prover import MERGED_INDUCTION, REACHABILITY, Proof

FOLDER = Path(__file__).parent
# All of the core but the scheduler, tap engine and interpolator, which time the words to the FIR.
_AROUND_THE_TAP_PATH = (
    *("dmf_detector", "dmf_gain", "dmf_fir", "dmf_features", "dmf_slicer", "dmf_meter", "dmf_squelch"),
    *("dmf_planner", "dmf_controller", "dmf_preamble_store", "dmf_guard", "dmf_solver", "dmf_candidates"),
    "dmf_canceller",
)

PROOFS = {
    "crossing": Proof("crossing_proof", zero_power_up=True),
    "crossing_from_any_state": Proof("crossing_proof", {"EMPTIED_FIRST": 1}),
    "dual_clock_ram": Proof("dual_clock_ram_proof"),
    "commands": Proof(
        "commands_proof",
        {"COMMAND_ADDRESS": FIELDS["latch"].address},
        free_modules=("dmf_core", "dmf_prediction_path"),
        zero_power_up=True,
        engine=MERGED_INDUCTION,
    ),
    "axi_lite": Proof(
        "axi_lite_proof",
        {
            "WATCHED_ADDRESS": FIELDS["preamble"].addresses(5)[0],
            "CONSTANT_ADDRESS": FIELDS["identity"].address,
            "CONSTANT": FIELDS["identity"].reset,
        },
        free_modules=("dmf_core", "dmf_prediction_path", "dmf_crossing", "dmf_dual_clock_ram"),
    ),
    "symbol_queue": Proof("symbol_queue_proof", engine=MERGED_INDUCTION),
    "tap_banks": Proof(
        "tap_banks_proof",
        {"WRITE_GUARD_WORDS": WRITE_GUARD_WORDS},
        free_modules=_AROUND_THE_TAP_PATH,
        engine=REACHABILITY,
    ),
}


@dataclass(frozen=True)
class Bug:
    """One entry of bugs.toml."""

    name: str
    file: str
    find: str
    replace: str
    breaks: str

    def apply(self, source: str) -> str:
        before, *after = source.split(self.find)
        if len(after) != 1:
            raise ValueError(
                f"cannot plant the bug {self.name!r}: {self.file} has {self.find!r} in {len(after)} places, "
                "and must have it in one. Make its entry in sim/proofs/bugs.toml fit the present RTL."
            )
        return before + self.replace + after[0]


def planted_bugs() -> dict[str, list[Bug]]:
    """By the name of their proof."""
    listed = tomllib.loads((FOLDER / "bugs.toml").read_text())
    return {proof: [Bug(**bug) for bug in bugs] for proof, bugs in listed.items()}
