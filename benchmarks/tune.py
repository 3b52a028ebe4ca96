"""Search the baselines' settings in turn for the least mean EVM over the oracle's in a first frame."""

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import dmf
from benchmarks.trials import Trial, distorted_trials, make_trial
from dmf.engines import classical
from dmf.learn.families import trained_channel
from dmf.receive.engine import Options

RULES = {"rls": classical.run_rls, "lms": classical.run_lms, "volterra": classical.run_volterra}
CHOICES: dict[str, dict[str, tuple[Any, ...]]] = {
    "rls": {
        "directions": (1.5, 1.75, 2, 2.25),
        "stiffness": (0.01, 0.03, 0.1, 0.3),
        "memory_symbols": (2000, 8000, 32000),
    },
    "lms": {
        "passes": (1, 20, 100, 400),
        "first_step": (0.15, 0.3, 0.5, 0.8),
        "settle_symbols": (150, 300, 600, 1500),
        "last_step": (0.01, 0.02, 0.05),
    },
    "volterra": {
        "product_stiffness": (0.1, 1, 10),
        "products": (2, 4, 5, 7),
        "product_lags": (0, 4, 7),
        "low_pass": (1.0, 1.2, 1.6, 2.0),
        "product_directions": (0.75, 1.25, 1.75),
        "rehearsals": (0, 1, 2, 4),
    },
}


def mean_ratio(rule: str, tuning: classical.Tuning, trials: list[tuple[Trial, float]]) -> float:
    ratios = []
    for trial, oracle in trials:
        evm = trial.engine_evm_percent(partial(RULES[rule], Options(), tuning=tuning))
        ratios.append(min(evm / oracle, 3))
    return float(np.exp(np.mean(np.log(ratios))))


def main() -> None:
    rng, trials = np.random.default_rng(0), []
    for qam, esn0_db in [(4, 15), (4, 25), (16, 30), (64, 35)] * 6:
        link = dmf.LinkConfig(qam=qam)
        trial = make_trial(link, trained_channel(link, rng), esn0_db, rng)
        trials.append((trial, trial.oracle_evm_percent()))
    distorted = [(trial, trial.oracle_evm_percent()) for trial in distorted_trials(rng).values()]
    tuning = classical.TUNED
    for rule in sys.argv[1:] or CHOICES:
        for name, values in CHOICES[rule].items():
            own = distorted if rule == "volterra" else trials
            ratios = {value: mean_ratio(rule, replace(tuning, **{name: value}), own) for value in values}
            print(rule, name, *(f"{value}: {ratio:.3f}" for value, ratio in ratios.items()), sep="  ")
            tuning = replace(tuning, **{name: min(ratios, key=ratios.__getitem__)})
    print(tuning)


if __name__ == "__main__":
    main()
