"""What each feature group, the segments, the depth and our changes to the recipe are worth.

Every variant of a network learns from the same blocks, and all are judged on the same fresh ones, by the
network's taps alone.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks.tables import Row
from dmf.dsp.arrays import FloatArray
from dmf.dsp.blas import one_blas_thread
from dmf.golden.formats import BLOCK_SYMBOLS, SEGMENTS
from dmf.learn.blocks import Blocks, band_basis, least_squared_evm, measure_block
from dmf.learn.conditions import Condition
from dmf.learn.families import TRAINED, held_out_channel, paper_band_limit
from dmf.learn.gather import simulate_blocks
from dmf.learn.layers import Fit, as_tensor, branches
from dmf.learn.losses import squared_evm
from dmf.learn.paper import Departures, fit_paper
from dmf.learn.predictor import fit_predictor
from dmf.learn.training import block_source
from dmf.link.channels import PAPER_CUTOFFS, band_limit
from dmf.link.config import LinkConfig
from dmf.link.filters import clean
from dmf.link.pulse import modulate
from dmf.link.qam import random_symbols
from dmf.network.features import FEATURE_GROUPS, FEATURE_NAMES, extract_features
from dmf.network.inference import predict
from dmf.network.model import Model

LINK = LinkConfig()
SEGMENT_COUNTS = (2, SEGMENTS, 8)
ESN0S_DB = (15, 20, 25, 30)


@dataclass(frozen=True)
class Variant:
    name: str
    fit: Callable[[LinkConfig, Blocks, int], Fit]
    segments: int = SEGMENTS
    removed: tuple[str, ...] = ()


@one_blas_thread()
def ablations(seed: int = 0, scale: float = 1.0) -> list[Row]:
    """One row for each variant. Its figures are EVM over the oracle's: linear for paper, feedback for dmf.

    `scale` multiplies every count of blocks. At 1 this takes about five minutes of one core.
    """
    rng = np.random.default_rng([seed, 1 << 31])
    paper_source = block_source(LINK, "paper", seed)
    paper_training = _measured((paper_source.draw(rng) for _ in range(round(1000 * scale))), rng)
    dmf_training = simulate_blocks(block_source(LINK, "dmf", seed), round(4000 * scale))

    points = list(itertools.product(PAPER_CUTOFFS, ESN0S_DB)) * max(1, round(5 * scale))
    limits = _measured((Condition(LINK, band_limit(LINK, cutoff), db) for cutoff, db in points), rng)
    families = itertools.cycle(family for family in TRAINED if family is not paper_band_limit)
    others = {
        name: _measured((Condition(LINK, draw(), 25) for _ in range(round(200 * scale))), rng)[SEGMENTS]
        for name, draw in {
            "trained_families_median": lambda: next(families)(LINK, rng),
            "held_out_families_median": lambda: held_out_channel(LINK, rng),
        }.items()
    }

    rows: list[Row] = []
    for kind, variants in (("paper", _paper_variants()), ("dmf", _dmf_variants())):
        for variant in variants:
            blocks = paper_training[variant.segments] if kind == "paper" else dmf_training
            kept = ~np.isin(FEATURE_NAMES, variant.removed)
            network = variant.fit(LINK, replace(blocks, features=blocks.features * kept), seed).network
            model = Model(kind, LINK, network)
            ratios = evm_over_oracle(model, limits[variant.segments])
            row: dict[str, str | int | float | None] = {
                "network": kind,
                "variant": variant.name,
                "parameters": sum(array.size for array in (*network.weights, *network.biases)),
                "band_limits_mean": float(ratios.mean()),
                "band_limits_worst": float(ratios.max()),
            }
            for name, tried in others.items():
                row[name] = float(np.median(evm_over_oracle(model, tried))) if kind == "dmf" else None
            rows.append(row)
    return rows


def evm_over_oracle(model: Model, blocks: Blocks) -> FloatArray:
    taps, feedback = predict(model, blocks.features)
    has_feedback = bool(feedback.size)
    coefficients = branches(taps @ band_basis(model.link).T)
    errors = squared_evm(
        as_tensor(blocks.moments), coefficients, branches(feedback) if has_feedback else None
    )
    return np.sqrt(errors.numpy() / least_squared_evm(blocks.moments, has_feedback))


def _paper_variants() -> Iterator[Variant]:
    yield Variant("as trained", fit_paper)
    yield from _without_groups(fit_paper)
    yield from (
        Variant(f"{count} segments", fit_paper, count) for count in SEGMENT_COUNTS if count != SEGMENTS
    )
    for hidden in ((256, 256), (256, 256, 256), (1024, 1024)):
        yield Variant(f"hidden layers {'-'.join(map(str, hidden))}", partial(fit_paper, hidden=hidden))
    for name, departures in {
        "the recipe as printed": Departures(0, 0, False),
        "with a falling rate": Departures(replayed=0, logarithm=False),
        "with a falling rate and replay": Departures(logarithm=False),
    }.items():
        yield Variant(name, partial(fit_paper, departures=departures))


def _dmf_variants() -> Iterator[Variant]:
    yield Variant("as trained", fit_predictor)
    yield from _without_groups(fit_predictor)
    for hidden in ((64,), (64, 64, 64)):
        yield Variant(f"hidden layers {'-'.join(map(str, hidden))}", partial(fit_predictor, hidden=hidden))


def _without_groups(fit: Callable[[LinkConfig, Blocks, int], Fit]) -> Iterator[Variant]:
    return (Variant(f"no {group} features", fit, removed=names) for group, names in FEATURE_GROUPS.items())


def _measured(conditions: Iterable[Condition], rng: np.random.Generator) -> dict[int, Blocks]:
    """The same captures with their features taken over each number of segments."""
    found: dict[int, list[Blocks]] = {count: [] for count in SEGMENT_COUNTS}
    for condition in conditions:
        sent = random_symbols(condition.link, BLOCK_SYMBOLS, rng)
        capture = condition.capture(modulate(LINK, sent), None, rng)
        block = measure_block(LINK, capture, sent, BLOCK_SYMBOLS, len(condition.channel))
        cleaned = clean(LINK, capture)
        for count, blocks in found.items():
            blocks.append(replace(block, features=extract_features(LINK, cleaned, count)[None]))
    return {count: Blocks.joined(blocks) for count, blocks in found.items()}
