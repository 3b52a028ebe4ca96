"""Problems for the solver, from the usual to the absurd."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dmf.golden.core import dimensions as d
from dmf.golden.core.controller import matched_codes, oriented
from dmf.golden.core.settings import QAM_ORDERS, preamble_levels
from dmf.golden.core.solver import solve
from dmf.golden.formats import CONVERTER_PEAK, CONVERTER_RMS, FEEDBACK_TAPS, TAP, convert
from dmf.learn.families import held_out_channel
from dmf.link.channels import band_limit
from dmf.link.config import LinkConfig
from dmf.link.pulse import modulate
from dmf.link.qam import random_symbols

UNIT_GAIN = 1 << d.GAIN_FRACTION
KINDS = (
    *("usual", "narrow", "faint", "clipped", "cut short", "repeating"),
    *("silent", "tone", "constant", "full scale", "noise"),
)


@dataclass(frozen=True)
class Problem:
    kind: str
    link: LinkConfig
    sent: np.ndarray
    stored: np.ndarray
    preamble: np.ndarray
    start: np.ndarray
    flipped: bool

    @property
    def qam_code(self):
        return QAM_ORDERS.index(self.link.qam)

    def solution(self):
        band = oriented(d.band_taps(self.link), self.flipped)
        return solve(self.stored, UNIT_GAIN, self.preamble, self.qam_code, self.start, band)


def problems(link, seed=0) -> Iterator[Problem]:
    """Each kind in turn, for ever."""
    rng = np.random.default_rng(seed)
    return (problem(link, kind, rng) for kind in itertools.cycle(KINDS))


def problem(link, kind, rng):
    link, flipped = link.with_qam(int(rng.choice(QAM_ORDERS))), bool(rng.integers(2))
    sent = random_symbols(link, d.SOLVED_SYMBOLS + 40, rng)
    if kind == "repeating":  # the feedback alone can predict it
        sent = np.resize(sent[: rng.integers(1, 8)], len(sent))
    stored = _samples(link, kind, sent.conj() if flipped else sent, rng)
    preamble, start = preamble_levels(sent, link.qam), oriented(matched_codes(link), flipped)[:-FEEDBACK_TAPS]
    if kind == "full scale":
        preamble = rng.choice([-8, 7], preamble.shape)
    if kind != "usual":
        extremes = rng.choice([TAP.lowest, TAP.highest], start.shape)
        start = (start, start, 3 * start, 0 * start, extremes)[rng.integers(5)]
    return Problem(kind, link, sent, stored, preamble, start, flipped)


def _samples(link, kind, sent, rng):
    count = d.dimensions(link).stored_samples
    channel = band_limit(link, rng.uniform(0.25, 0.55)) if kind == "narrow" else held_out_channel(link, rng)
    clean = modulate(link, sent)
    heard = np.convolve(clean, channel)
    delay = np.abs(np.correlate(heard[: count + len(channel)], clean[:count])).argmax()
    wave = heard[delay:][:count] * CONVERTER_RMS / heard.std()
    tone = np.sin(rng.uniform(0.1, 0.4) * np.arange(count))
    return convert(
        {
            "usual": wave + rng.normal(0, 30, count),
            "faint": wave * 2 ** rng.uniform(-6, -1),
            "clipped": wave * 2 ** rng.uniform(1, 4),
            "cut short": wave * (np.arange(count) < count * rng.uniform(0.2, 0.6)),
            "silent": 0 * wave,
            "tone": tone * CONVERTER_PEAK * rng.random(),
            "constant": np.full(count, rng.choice([-1.0, 1.0]) * CONVERTER_PEAK),
            "full scale": np.sign(rng.choice([wave, tone])) * CONVERTER_PEAK,
            "noise": rng.normal(0, CONVERTER_RMS, count),
        }.get(kind, wave)
    )
