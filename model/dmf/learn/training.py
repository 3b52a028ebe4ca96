"""Training a model from start to finish: blocks, then the float network, then the integer one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.dsp.blas import one_blas_thread
from dmf.golden.formats import BLOCK_SYMBOLS
from dmf.golden.network import IntegerNetwork
from dmf.learn.blocks import Blocks, band_basis
from dmf.learn.conditions import Condition, at_unit_gain, dmf_condition, paper_condition
from dmf.learn.gather import Source, simulate_blocks
from dmf.learn.layers import Fit
from dmf.learn.paper import fit_paper
from dmf.learn.predictor import fit_predictor
from dmf.learn.progress import Progress, labelled, unseen
from dmf.learn.quantise import quantise
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.optics import IDEAL, Optics
from dmf.link.pulse import matched_taps
from dmf.network.inference import INPUT_LIMIT, Network
from dmf.network.model import Model

FEWEST_BLOCKS = 50
MOST_MOMENT_BYTES = 1 << 30
_FEWEST_DEFAULT_BLOCKS = 300
_COSTLY_TAPS = 384  # a link with more gets fewer blocks by default, so that it trains in a like time


@dataclass(frozen=True)
class Recipe:
    condition: Callable[[LinkConfig, Sequence[FloatArray], np.random.Generator, Optics], Condition]
    fit: Callable[[LinkConfig, Blocks, int, Progress], Fit]
    blocks: int
    loss_symbols: int


RECIPES = {
    "paper": Recipe(paper_condition, fit_paper, 1000, BLOCK_SYMBOLS),
    "dmf": Recipe(dmf_condition, fit_predictor, 5500, BLOCK_SYMBOLS // 4),
}


@dataclass(frozen=True, eq=False)
class Trained:
    """`curves` holds each network's `Fit.curve`, under "float" and, if there is one, "integer"."""

    model: Model
    curves: dict[str, FloatArray]


def train(
    link: LinkConfig,
    kind: str = "dmf",
    seed: int = 0,
    channels: Sequence[FloatArray] = (),
    blocks: int | None = None,
    progress: Progress = unseen,
    optics: Optics = IDEAL,
) -> Trained:
    """Train in simulation. `channels` are the user's own, at the link's working rate and any gain.
    So are the `optics`, which come before each of those.

    With hardware in the loop, give `capture_blocks` a `block_source` and call `fit_model` on the result.
    """
    count = block_count(link, kind, blocks)
    simulated = simulate_blocks(block_source(link, kind, seed, channels, optics), count, progress)
    return fit_model(link, kind, simulated, seed, progress)


def block_source(
    link: LinkConfig, kind: str, seed: int, channels: Sequence[FloatArray] = (), optics: Optics = IDEAL
) -> Source:
    recipe, own = RECIPES[kind], [at_unit_gain(link, channel) for channel in channels]
    own = own or [np.ones(1)] * (optics != IDEAL)
    return Source(link, lambda rng: recipe.condition(link, own, rng, optics), seed, recipe.loss_symbols)


def block_count(link: LinkConfig, kind: str, asked: int | None = None) -> int:
    """How many blocks to train on. Refuses a link, a kind or a number that cannot be trained."""
    if kind not in RECIPES:
        raise DmfError(f"there is no {kind!r} network; the kinds are {' and '.join(RECIPES)}.")
    if link.bands:
        raise DmfError(
            f"the link lists {len(link.bands)} bands, and the blind features cannot tell one from another. "
            "m-CAP needs no model: `dmf receive --link FILE.toml` decodes each band from its preamble."
        )
    most = MOST_MOMENT_BYTES // (4 * (len(band_basis(link)) + 14) ** 2)
    if asked is None:
        affordable = RECIPES[kind].blocks * min(1, _COSTLY_TAPS / link.tap_count)
        return min(most, max(_FEWEST_DEFAULT_BLOCKS, round(affordable)))
    if not FEWEST_BLOCKS <= asked <= most:
        raise DmfError(f"{asked:,} blocks were asked for; this link takes {FEWEST_BLOCKS} to {most:,}.")
    return asked


@one_blas_thread()
def fit_model(link: LinkConfig, kind: str, blocks: Blocks, seed: int, progress: Progress = unseen) -> Trained:
    """The integer network is a second one, which learns from the features that the hardware computes."""
    fit = RECIPES[kind].fit
    exact = fit(link, blocks, seed, labelled(progress, "float network"))
    if not blocks.golden_features.size:
        return Trained(Model(kind, link, exact.network), {"float": exact.curve})
    twin = fit(
        link, replace(blocks, features=blocks.golden_features), seed, labelled(progress, "integer network")
    )
    model = Model(kind, link, exact.network, _integer(link, twin.network, blocks.golden_features))
    return Trained(model, {"float": exact.curve, "integer": twin.curve})


def _integer(link: LinkConfig, network: Network, features: FloatArray) -> IntegerNetwork:
    layers = list(zip(network.weights, network.biases, strict=True))
    offset_taps = matched_taps(link) * (network.basis is None)
    return quantise(
        layers, network.feature_mean, network.feature_gain, features, offset_taps, network.basis, INPUT_LIMIT
    )
