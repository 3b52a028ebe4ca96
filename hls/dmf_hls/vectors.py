"""Stimulus for each kernel, with the golden model's answer. C simulation and the cocotb benches share it."""

from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.features import block_features
from dmf.golden.fir import filter_symbols
from dmf.golden.formats import (
    BLOCK_SYMBOLS,
    FEATURE,
    FEATURE_COUNT,
    FIR_IN,
    FIR_OUT,
    LANES,
    SAMPLE,
    SAMPLE_WORD,
    TAP,
    TAP_ROW,
    VALUE_WORD,
    digitise,
    tap_rows,
)
from dmf.golden.geometry import HEAD_WORDS, WRITE_GUARD_WORDS, Geometry
from dmf.golden.network import IntegerNetwork
from dmf.link.channels import band_limit
from dmf.link.config import LinkConfig
from dmf.link.pulse import modulate
from dmf.link.qam import random_symbols
from dmf.link.simulator import Simulator
from dmf_hls.catalogue import FIR, Kernel


@dataclass(frozen=True)
class Vectors:
    """Stream words as `Layout.pack_words` gives them."""

    stimulus: IntArray
    expected: IntArray


def hex_lines(words: IntArray) -> str:
    return words.tobytes().hex("\n", words.shape[1]) + "\n"


def vectors_for(
    kernel: Kernel, link: LinkConfig, network: IntegerNetwork | None, rng: np.random.Generator
) -> Vectors:
    """A short run of whichever kind the kernel takes."""
    if network:
        return network_vectors(network, 10, rng)
    return fir_vectors(link, 1000, rng) if kernel is FIR else feature_vectors(link, 2, rng)


def fir_vectors(link: LinkConfig, symbols: int, rng: np.random.Generator) -> Vectors:
    """At least `symbols` outputs, in runs that each take the other bank, rewritten as early as is allowed.

    The runs mix early, late and jittered starts, pauses, and samples and taps up to full scale.
    """
    rows, per_symbol = Geometry(link).rows, link.samples_per_symbol
    run = (2 * rows + 2 * WRITE_GUARD_WORDS) * LANES // (per_symbol - 1) + 2
    runs = -(-symbols // run)
    slips = np.clip(rng.integers(-1, 2, (runs, run)) + 2 * rng.integers(-1, 2, (runs, 1)), -1, 1)
    pauses = (rng.random((runs, run)) < 0.005) * rng.integers(2 * link.tap_count, size=(runs, run))
    lead = (2 * rows + 2 * WRITE_GUARD_WORDS) * LANES
    starts = lead + np.cumsum(per_symbol + slips + pauses).reshape(runs, run)
    count = starts[-1, -1] // LANES + rows + 1

    samples = _in_bursts(SAMPLE.width, (-(-count // rows), link.tap_count), rng).ravel()[: count * LANES]
    taps = _in_bursts(TAP.width, (2 * runs, link.tap_count), rng).reshape(runs, 2, -1)
    outputs = np.concatenate([filter_symbols(samples, starts[n], taps[n]) for n in range(runs)])

    # Fields that a word does not use hold noise, which the kernel must ignore.
    noise = {
        name: field for name, field in FIR_IN.fields.items() if name not in ("samples", "start", "write")
    }
    fields = {
        name: rng.integers(1 << f.width, size=(count, f.count), dtype=np.int32) for name, f in noise.items()
    }
    fields |= {name: np.zeros((count, 1), np.int32) for name in ("start", "write")}
    banks = np.arange(runs)[:, None] % 2
    for name, values in {"start": np.array(1), "lane": starts % LANES, "bank": banks}.items():
        fields[name][starts // LANES, 0] = values
    last_uses = np.concatenate([[-rows - WRITE_GUARD_WORDS, -WRITE_GUARD_WORDS], starts[:, -1] // LANES])
    writes = last_uses[:runs, None] + rows + WRITE_GUARD_WORDS + rng.permutation(rows)
    for name, values in {"write": np.array(1), "write_bank": banks, "row": np.arange(rows)}.items():
        fields[name][writes, 0] = values
    fields["taps"][writes] = [tap_rows(bank) for bank in taps]
    return Vectors(
        FIR_IN.pack_words(samples=samples.reshape(-1, LANES), **fields),
        FIR_OUT.pack_words(i=outputs[:, 0], q=outputs[:, 1], tag=fields["tag"][starts.ravel() // LANES]),
    )


def feature_vectors(link: LinkConfig, blocks: int, rng: np.random.Generator) -> Vectors:
    """Every other block is a capture at some level and DC offset. The rest strain the number formats."""
    size = Geometry(link).block_words * LANES
    time = np.arange(size)
    is_head = time < HEAD_WORDS * LANES
    extremes = [
        lambda: np.where(is_head, rng.integers(-3, 4, size), SAMPLE.highest * np.sign(np.sin(time / 9))),
        lambda: rng.integers(SAMPLE.lowest, SAMPLE.highest + 1, size),
        lambda: np.full(size, SAMPLE.lowest),
        lambda: SAMPLE.highest * np.cos(time * rng.uniform(0.01, 0.7)),
        lambda: np.where(is_head, SAMPLE.highest, SAMPLE.lowest),
        lambda: np.where(rng.random(size) < 1e-4, SAMPLE.highest, 0),
        lambda: np.where(time // 500 % 2, SAMPLE.highest, SAMPLE.lowest),
        lambda: rng.integers(-1, 2, size),
        lambda: np.where(is_head, 1e4, 30) * rng.normal(size=size),
        lambda: np.where(is_head, 0, SAMPLE.highest * rng.choice([-1, 1], size)),
    ]
    samples = [
        SAMPLE.saturate(extremes[n // 2 % len(extremes)]() if n % 2 else _capture(link, size, rng))
        for n in range(blocks)
    ]
    return Vectors(
        SAMPLE_WORD.pack_words(samples=np.reshape(samples, (-1, LANES))),
        VALUE_WORD.pack_words(value=np.concatenate([block_features(link, block) for block in samples])),
    )


def network_vectors(network: IntegerNetwork, count: int, rng: np.random.Generator) -> Vectors:
    """Features from near the training set's mean out to their format's limits."""
    spread = network.feature_limits * np.resize([0.05, 0.2, 0.5, 2.0, 1e7], (count, 1))
    features = FEATURE.saturate(network.feature_means + spread * rng.normal(size=(count, FEATURE_COUNT)))
    stimulus = VALUE_WORD.pack_words(value=features.ravel())
    if network.basis is None:
        return Vectors(stimulus, VALUE_WORD.pack_words(value=network.outputs(features).ravel()))
    rows = [tap_rows(taps) for vector in features for taps in network.predict(vector)]
    return Vectors(stimulus, TAP_ROW.pack_words(taps=np.concatenate(rows)))


def _in_bursts(width: int, shape: tuple[int, int], rng: np.random.Generator) -> IntArray:
    """Each row is small, spans the whole signed range, or sticks at one end of it."""
    limit = 1 << width - 1
    values = rng.integers(-limit, limit, shape, dtype=np.int32)
    kinds = rng.integers(6, size=(shape[0], 1))
    return np.select([kinds == 0, kinds == 1, kinds == 2], [-limit, limit - 1, values >> 4], values)


def _capture(link: LinkConfig, size: int, rng: np.random.Generator) -> IntArray:
    medium = Simulator(link, band_limit(link, rng.uniform(0.5, 0.9)), rng.uniform(10, 35), seed=rng)
    codes = digitise(medium.send(modulate(link, random_symbols(link, BLOCK_SYMBOLS, rng)), size))
    return np.rint(codes * 2 ** rng.uniform(-5, 3) + rng.uniform(-2000, 2000)).astype(np.int32)
