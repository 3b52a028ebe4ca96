"""`make results`: the slow evidence, as one Markdown file for each table."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import core, design, detection, evidence
from benchmarks.ablations import ablations
from benchmarks.canceller import canceller
from benchmarks.tables import markdown_lines
from benchmarks.upsets import upset_mixes
from dmf.files.atomic import write_text

TABLES = {
    "band-limits": evidence.band_limits,
    "unseen-channels": evidence.unseen_channels,
    "long-runs": evidence.long_runs,
    "sensitivity": detection.sensitivity,
    "gmi": detection.gmi,
    "distortion": detection.distortion,
    "linear-links": detection.linear_links,
    "upsets": upset_mixes,
    "refusals": evidence.refusals,
    "paper-fixed": core.paper_fixed,
    "core-accuracy": core.accuracy,
    "core-lock": core.unseen_lock,
    "core-upsets": lambda rng: upset_mixes(rng, fixed=True),
    "core-network": core.network_and_solver,
    "core-canceller": canceller,
    "design-linear": design.linear,
    "design-distorting": design.distorting,
    "network-ablations": lambda _: ablations(),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/results"))
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    options = parser.parse_args()
    for name in options.only:
        table = "\n".join(markdown_lines(TABLES[name](np.random.default_rng(0))))
        print(f"\n{name}\n\n{table}", flush=True)
        write_text(options.out / f"{name}.md", table + "\n")
