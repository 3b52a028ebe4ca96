"""Simulated frames of random symbols, which the benchmarks share."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import dmf
from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.learn.families import HELD_OUT, Family
from dmf.link.known import Known
from dmf.link.optics import IDEAL, Optics
from dmf.link.qam import random_symbols
from dmf.link.slicer import nearest_labels
from dmf.measure.quality import evm_percent
from dmf.receive.engine import Engine
from dmf.receive.stream import Stream
from dmf.sweep.oracles import Oracles, oracles

LEAD_SYMBOLS = 100
_ESN0_RANGES_DB = {4: (10, 30), 16: (18, 35), 64: (24, 40)}
_MOST_WRONG = 1e-3  # of the oracle's decisions, for a channel to count as usable
# The optics, the band limit after them, the QAM order and Es/N0.
DISTORTED = {
    "LED, drive 0.5": (Optics(source="led", drive=0.5), None, 64, 38),
    "LED, drive 0.8": (Optics(source="led", drive=0.8), None, 16, 28),
    "Saturating LED, drive 0.5": (Optics(source="led", drive=0.5, saturation=1), None, 64, 38),
    "Laser, drive 0.3": (Optics(source="laser"), None, 64, 34),
    "Laser, drive 0.45, cutoff 0.6": (Optics(source="laser", drive=0.45), 0.6, 16, 28),
    "DAC clipped at 1.9, cutoff 0.7": (Optics(clip=1.9), 0.7, 64, 33),
}


@dataclass(frozen=True)
class Trial:
    link: dmf.LinkConfig
    capture: FloatArray
    sent: ComplexArray

    def evm_percent(self, symbols: ComplexArray) -> float:
        """Over the whole payload, where a symbol that is lost or missing counts as zero."""
        train = self.link.preamble_symbols
        symbols = np.pad(symbols, (0, max(0, len(self.sent) - len(symbols))))
        return evm_percent(symbols[train : len(self.sent)], self.sent[train:])

    def oracle_evm_percent(self) -> float:
        return oracles(self.link, self.capture, self.sent).evm_percent("feedback")

    def received_evm_percent(self, receiver: dmf.Receiver) -> float:
        return self._streamed_evm_percent(receiver.stream(self.sent[: self.link.preamble_symbols]))

    def engine_evm_percent(self, engine: Engine) -> float:
        """For a receiver with settings that `dmf.Receiver` does not offer."""
        known = Known(self.sent[: self.link.preamble_symbols], self.link.preamble_symbols)
        return self._streamed_evm_percent(Stream(self.link, "", engine, known, self.link.sample_rate_hz, ""))

    def _streamed_evm_percent(self, stream: Stream) -> float:
        """From the preamble alone. A refusal counts as 100%."""
        try:
            return self.evm_percent(np.concatenate([stream.push(self.capture), stream.finish()]))
        except dmf.NoFrameError:
            return 100.0


def make_trial(
    link: dmf.LinkConfig,
    channel: FloatArray,
    esn0_db: float,
    rng: np.random.Generator,
    optics: Optics = IDEAL,
    lead: int = LEAD_SYMBOLS,
) -> Trial:
    """`lead` symbols come before the frame."""
    symbols = random_symbols(link, lead + link.frame_symbols + 140, rng)
    waveform, step = dmf.modulate(link, symbols), link.samples_per_symbol
    capture = dmf.Simulator(link, channel, esn0_db, seed=rng, optics=optics).send(
        waveform, len(waveform), rng.uniform(0, step)
    )
    return Trial(link, capture, symbols[lead:][: link.frame_symbols])


def usable_trials(
    rng: np.random.Generator, families: Sequence[Family] = HELD_OUT, lead: int = LEAD_SYMBOLS
) -> Iterator[tuple[Trial, Oracles]]:
    """For ever: a random order, channel and Es/N0, at which the feedback oracle decides 99.9% rightly."""
    for family in itertools.cycle(families):
        link = dmf.LinkConfig(qam=int(rng.choice(list(_ESN0_RANGES_DB))))
        trial = make_trial(link, family(link, rng), rng.uniform(*_ESN0_RANGES_DB[link.qam]), rng, lead=lead)
        best = oracles(link, trial.capture, trial.sent)
        if np.mean(nearest_labels(link, best.feedback) != nearest_labels(link, best.sent)) <= _MOST_WRONG:
            yield trial, best


def distorted_trials(rng: np.random.Generator) -> dict[str, Trial]:
    trials = {}
    for name, (optics, cutoff, qam, esn0_db) in DISTORTED.items():
        link = dmf.LinkConfig(qam=qam)
        channel = dmf.band_limit(link, cutoff) if cutoff else np.ones(1)
        trials[f"{name}, {qam}-QAM, {esn0_db} dB"] = make_trial(link, channel, esn0_db, rng, optics)
    return trials
