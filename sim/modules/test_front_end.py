"""From the converter's codes to the peak, and the gain."""

import numpy as np

from dmf.golden.core import dimensions as d
from dmf.golden.core.detector import Detector, _magnitude
from dmf.golden.core.settings import Settings
from dmf.golden.core.tracker import _scale
from dmf.golden.formats import CONVERTER_PEAK, LANES, SAMPLE, convert
from dmf.link.pulse import modulate
from dmf.link.qam import random_symbols
from sim.modules.checks import assert_all_equal, assert_equal, chance, delayed, full_range, spells
from sim.modules.module import Module
from sim.modules.types import DC_BLOCK_LATENCY, PEAK_LAG, peak_layout

FLUSH_SYMBOLS = 68  # of silence, which empty the detector


def test_dc_block(link, size, rng):
    module = Module("dmf_dc_block")
    for offset in (0, SAMPLE.highest, SAMPLE.lowest):
        codes = np.where(
            chance(rng, 0.98, (9000, 1)) & (offset != 0), offset, full_range(rng, 16, (9000, LANES))
        )
        centred, _ = Detector(link, size, Settings.for_link(link).preamble).push(
            codes.ravel().astype(np.int16)
        )
        module.set(codes=0)
        module.reset()
        out = module.play(len(codes) + DC_BLOCK_LATENCY, codes=codes)
        assert_equal(out.signed("centred", LANES)[DC_BLOCK_LATENCY:].ravel(), centred)


def test_magnitude(rng):
    i, q = full_range(rng, 16, (2, 2000))
    assert_equal(Module("dmf_magnitude").play(2003, i=i, q=q)["magnitude"][3:], list(map(_magnitude, i, q)))


def test_mixer(link, size, rng):
    weights, samples = d.mixer_taps(link)[0], full_range(rng, d.CENTRED_W, 4000)
    for first, sign in ((400, 1), (800, -1)):
        samples[first:][: len(weights)] = sign * np.sign(weights) * (CONVERTER_PEAK - 1)
    out = Module("dmf_mixer").play(1002, centred=samples.reshape(-1, LANES))
    expected = np.correlate(samples, weights)[::LANES] >> size.mixer_shift
    assert_equal(out.signed("mixed")[-len(expected) :], expected)


def signs_and_input(rng, size, axes):
    """The preamble's signs as taps, and an input that ends with a match at full scale each way."""
    negative = rng.integers(2, size=(d.PREAMBLE_SYMBOLS, axes))
    taps = np.zeros((d.PREAMBLE_SYMBOLS * size.symbol_words, axes), int)
    taps[size.symbol_words - 1 :: size.symbol_words] = 1 - 2 * negative
    matches = [(sign * taps << d.MIXED_W).clip(SAMPLE.lowest, SAMPLE.highest) for sign in (1, -1)]
    return negative, taps, np.concatenate([full_range(rng, d.MIXED_W, (3 * len(taps), axes)), *matches])


def test_correlator(size, rng):
    module = Module("dmf_correlator")
    for _ in range(4):
        negative, taps, mixed = signs_and_input(rng, size, 2)
        module.set(negative=negative)
        module.play(len(taps))  # each line's counter finds its range
        out = module.play(len(mixed) + 3, i=mixed[:, 0], q=mixed[:, 1])
        expected = np.transpose([np.correlate(mixed @ [1, 1j], taps @ [1, flip]) for flip in (1j, -1j)])
        assert_equal((out.signed("match_i", 2) + 1j * out.signed("match_q", 2))[-len(expected) :], expected)


def preambles(link, rng, preamble):
    """Whole and partial preambles, at every level, in noise or silence, and with payloads or without."""
    parts = []
    for _ in range(250):
        kept = np.where(chance(rng, rng.choice([0, 0.3, 0.5]), len(preamble)), 0, preamble)
        before, after = (rng.integers(2) * random_symbols(link, rng.integers(1, 60), rng) for _ in range(2))
        wave = modulate(link, np.r_[before, kept.conj() if chance(rng, 0.5) else kept, after])
        wave = wave / wave.std() + rng.normal(0, rng.choice([0, 0.3, 3]), len(wave))
        parts.append(convert(wave * 2 ** rng.choice([rng.uniform(1.5, 4), rng.uniform(4, 16)])))
    codes = np.concatenate(parts)
    return codes[: len(codes) // LANES * LANES]


def test_detector(link, size, rng):
    module, levels = Module("dmf_detector"), Settings.for_link(link).preamble
    module.set(preamble=levels)
    codes = preambles(link, rng, levels @ [1, 1j] / 6)
    for part in np.array_split(codes.reshape(-1, LANES), 4):
        centred, found = Detector(link, size, levels).push(part.ravel())
        module.set(centred=0)
        module.reset(FLUSH_SYMBOLS * size.symbol_words + size.mixer_taps)
        out = module.play(centred=centred.reshape(-1, LANES))
        expected = np.rec.fromrecords(found, names="clock,first_sample,level,match,flipped")
        rows = expected.clock - d.DETECTOR_LATENCY + PEAK_LAG
        expected, rows = expected[rows < len(part)], rows[rows < len(part)]
        assert 0 < expected.flipped.mean() < 1
        assert_equal(out.when("peak"), rows, "the peak's clock")
        peaks = out.at(rows).fields("peak_found", peak_layout(size))
        assert_all_equal(peaks, {name: expected[name] for name in peaks})


def test_gain(size, rng):
    """A gain takes effect three clocks before its word leaves."""
    module, clocks, scale_latency = Module("dmf_gain"), size.delay_words + 3000, 3
    for _ in range(2):
        words = full_range(rng, d.CENTRED_W, (clocks, LANES))
        gains = spells(rng, full_range(rng, d.GAIN_W, 999, signed=False), clocks, 3)
        module.reset(2 + scale_latency)
        out = module.play(centred=words, gain=gains)
        expected = delayed(words, size.delay_words - DC_BLOCK_LATENCY)
        for word, gain in zip(expected[-3100:], delayed(gains, scale_latency)[-3100:], strict=True):
            _scale(word, gain)
        assert_equal(out.signed("scaled", LANES), expected)
