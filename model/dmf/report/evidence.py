"""Everything that the report shows, simulated afresh."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.files.results import Row
from dmf.learn import families
from dmf.link.channels import PAPER_CUTOFFS, band_limit
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.optical import esn0_db_at
from dmf.link.optics import SOURCES, Optics
from dmf.link.playback import Playback
from dmf.link.simulator import Simulator
from dmf.network.model import Model
from dmf.receive.reception import Reception
from dmf.receive.registry import ORACLES
from dmf.report import quoted
from dmf.sweep.convergence import learning_curves
from dmf.sweep.rows import Scorer
from dmf.sweep.runner import run_sweep
from dmf.sweep.sensitivity import sensitivity_db
from dmf.sweep.trials import Simulated, grid
from dmf.sweep.workers import in_workers

PRACTICAL = ("cmf", "paper", "dmf-blind", "dmf", "lms", "rls")
COMPARED = (*PRACTICAL, *ORACLES)
SHOWN = ("cmf", "paper", "dmf")
WITH_FIXED = ("paper", "paper-fixed", "dmf", "dmf-fixed")
USUAL_ESN0_DB = 25.0
BER_CUTOFF = 0.55
LIMIT_CUTOFF = 0.5
AT_THE_LIMIT = ("paper", "rls", "oracle-feedback", "dmf")
LIMIT_ESN0S_DB = {4: (10, 18), 16: (18, 26), 64: (25, 33)}  # the first and the last, for each order
DRIVEN = ("rls", "volterra", "dmf")
DRIVE_ESN0S_DB = {"led": 30.0, "laser": 22.0}
FRAME_SYMBOLS = 10_000


@dataclass(frozen=True)
class Plan:
    """How finely to sample each figure."""

    powers_dbm: Sequence[float] = tuple(np.arange(-25, 5.1, 2.5).tolist())
    esn0s_db: Sequence[float] = (10, 12, 14, 16, 18, 20, 22, 24)
    counts: Sequence[int] = (128, 256, 512, 1024, 2048, 4096, 8192)
    seeds: Sequence[int] = (0, 1, 2)
    limit_points: int = 9
    limit_frames: int = 5
    sensitivity_frames: int = 30
    drives: Sequence[float] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0, 1.2)


QUICK = Plan((-15, 0), (14, 20), (256, 4096), (0,), 2, 1, 2, (0.2, 0.8))


@dataclass(frozen=True)
class Case:
    name: str
    simulator: Simulator
    is_unseen: bool = False  # from a family of channels that training leaves out


@dataclass
class Evidence:
    link: LinkConfig
    models: dict[str, Model]
    model_16_qam: Model | None  # the paper's network trained on 16-QAM
    plan: Plan
    cases: list[Case]
    rows: dict[str, list[Row]] = field(default_factory=dict)  # by experiment
    learning: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # by case and receiver
    sensitivities: dict[str, float | None] = field(default_factory=dict)  # dB, for 4-QAM at LIMIT_CUTOFF
    examples: list[tuple[Case, dict[str, Reception | None]]] = field(default_factory=list)


def gather(
    models: dict[str, Model],
    model_16_qam: Model | None = None,
    plan: Plan | None = None,
    jobs: int | None = None,
    announce: Callable[[str], object] = str,
) -> Evidence:
    """Run every experiment, on the link that the models were trained for."""
    plan, link = plan or Plan(), replace(models["dmf"].link.with_qam(4), frame_symbols=FRAME_SYMBOLS)
    Scorer(SHOWN, models).check(link)
    cases = _cases(link)
    evidence = Evidence(link, models, model_16_qam, plan, cases)
    limited = partial(_band_limited, link)
    quotes = [{"cutoff": quote.cutoff, "power_dbm": quote.power_dbm} for quote in quoted.QUOTES]
    twice = [{"cutoff": q.cutoff, "times": 2, "esn0_db": quoted.TWICE_LIMITED_ESN0_DB} for q in quoted.QUOTES]
    figure_5 = grid({"qam": (16, 4), "cutoff": quoted.CUTOFFS_16_QAM, "power_dbm": plan.powers_dbm})
    by_case = [
        Simulated({"case": c.name}, replace(c.simulator, seed=seed)) for c in cases for seed in plan.seeds
    ]
    near_limit = [
        {"cutoff": LIMIT_CUTOFF, "qam": qam, "esn0_db": esn0_db}
        for qam, ends in LIMIT_ESN0S_DB.items()
        for esn0_db in np.linspace(*ends, plan.limit_points).tolist()
    ]
    has_integers = all(model.integer for model in models.values())
    experiments = {
        "figure 4": (
            limited(grid({"cutoff": PAPER_CUTOFFS, "power_dbm": plan.powers_dbm})),
            Scorer(SHOWN, models),
        ),
        "quotes": (limited(quotes), Scorer(SHOWN, models)),
        "limited twice": (limited(twice), Scorer(("cmf",))),
        "figure 5": (limited(figure_5), Scorer(("cmf", "paper"), {"paper": model_16_qam or models["paper"]})),
        "cutoffs": (limited(grid({"cutoff": PAPER_CUTOFFS})), Scorer(COMPARED, models)),
        "cases": (by_case, Scorer(COMPARED, models)),
        "bit errors": (
            limited(grid({"cutoff": [BER_CUTOFF], "esn0_db": plan.esn0s_db, "seed": plan.seeds})),
            Scorer(COMPARED, models),
        ),
        "limit": (
            [replace(trial, frames=plan.limit_frames) for trial in limited(near_limit)],
            Scorer(AT_THE_LIMIT, models),
        ),
        "drive": (
            list(map(partial(_driven, link), grid({"source": SOURCES, "drive": plan.drives}))),
            Scorer(DRIVEN, models),
        ),
        "fixed point": (limited(grid({"cutoff": PAPER_CUTOFFS})) * has_integers, Scorer(WITH_FIXED, models)),
    }
    for name, (trials, scorer) in experiments.items():
        announce(name)
        evidence.rows[name] = run_sweep(trials, scorer, jobs or -1)
    announce("sensitivity")
    tightest = Simulator(link, band_limit(link, LIMIT_CUTOFF))
    searches = [(tightest, Scorer((name,), models), plan.sensitivity_frames) for name in AT_THE_LIMIT]
    evidence.sensitivities = dict(in_workers(_sensitivity, searches, jobs))
    announce("convergence")
    evidence.learning = dict(
        in_workers(_learning, [(case, Scorer(PRACTICAL, models), plan) for case in cases], jobs)
    )
    evidence.examples = [(case, _receptions(case, Scorer(SHOWN, models))) for case in cases[:3]]
    return evidence


def _band_limited(link: LinkConfig, points: list[Row]) -> list[Simulated]:
    trials = []
    for point in points:
        channel = band_limit(link, point["cutoff"])
        channel = np.convolve(channel, channel) if point.get("times") == 2 else channel
        esn0_db = (
            esn0_db_at(point["power_dbm"]) if "power_dbm" in point else point.get("esn0_db", USUAL_ESN0_DB)
        )
        simulator = Simulator(link.with_qam(point.get("qam", 4)), channel, esn0_db, seed=point.get("seed", 0))
        trials.append(Simulated(point, simulator))
    return trials


def _driven(link: LinkConfig, point: Row) -> Simulated:
    optics = Optics(source=point["source"], drive=point["drive"])
    return Simulated(
        point, Simulator(link.with_qam(16), esn0_db=DRIVE_ESN0S_DB[point["source"]], optics=optics)
    )


def _sensitivity(simulator: Simulator, scorer: Scorer, frames: int) -> tuple[str, float | None]:
    return scorer.receivers[0], sensitivity_db(simulator, scorer, frames)


def _cases(link: LinkConfig) -> list[Case]:
    """The first three are drawn as constellations. The later channels are random draws, not chosen ones."""

    def case(label: str, channel: FloatArray, qam: int, esn0_db: float, is_unseen: bool = False) -> Case:
        name = f"{label}, {qam}-QAM, {esn0_db:g} dB"
        return Case(name, Simulator(link.with_qam(qam), channel, esn0_db), is_unseen)

    limited = [(0.5, 4, 25), (0.5, 16, 30), (0.7, 64, 32), (0.6, 4, 15)]
    drawn = {
        "Analogue low-pass": families.analogue_low_pass,
        "Echo": families.echo,
        "Elliptic filter": families.elliptic,
        "Notch": families.notch,
        "Multipath": families.multipath,
    }
    return [case(f"Cutoff {cutoff}", band_limit(link, cutoff), qam, db) for cutoff, qam, db in limited] + [
        case(label, draw(link, np.random.default_rng(seed)), 4, USUAL_ESN0_DB, draw in families.HELD_OUT)
        for seed, (label, draw) in enumerate(drawn.items())
    ]


def _learning(case: Case, scorer: Scorer, plan: Plan) -> tuple[str, dict[str, list[float]]]:
    return case.name, learning_curves(case.simulator, scorer, plan.counts)


def _receptions(case: Case, scorer: Scorer) -> dict[str, Reception | None]:
    samples, receptions = Playback(case.simulator).read(), dict.fromkeys(scorer.receivers)
    for name in receptions:
        with suppress(DmfError):
            receptions[name] = scorer.receiver(name, case.simulator.link).receive(samples)
    return receptions
