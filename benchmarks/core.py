"""The integer models against float and the feedback oracle. Each preamble is random, and comes only once."""

from collections.abc import Iterator

import numpy as np
from scipy import signal

import dmf
from benchmarks.tables import Row
from benchmarks.trials import make_trial
from dmf.dsp.arrays import FloatArray
from dmf.link.channels import PAPER_CUTOFFS
from dmf.link.qam import random_symbols
from dmf.measure.quality import evm_percent
from dmf.sweep.oracles import oracles

LINK = dmf.LinkConfig()
_RUNS = 5
_LEAD, _SETTLING, _SCORED = 300, 200_000, 10_000


def paper_fixed(rng: np.random.Generator) -> Iterator[Row]:
    """By how much the paper's receiver changes its EVM in integers, on ten frames at each cutoff."""
    receivers = [dmf.Receiver(LINK, "paper", fixed=fixed) for fixed in (True, False)]

    def change(cutoff: float, esn0_db: float) -> float:
        trial = make_trial(LINK, dmf.band_limit(LINK, cutoff), esn0_db, rng)
        fixed, exact = (receiver.receive(trial.capture, trial.sent).evm_percent for receiver in receivers)
        return fixed / exact - 1

    for esn0_db in (15, 20, 25, 30):
        changes = np.array([[change(cutoff, esn0_db) for _ in range(10)] for cutoff in PAPER_CUTOFFS])
        yield {
            "Es/N0, dB": esn0_db,
            "Its EVM against float's, worst cutoff's mean": f"{max(changes.mean(axis=1), key=abs):+.1%}",
            "Worst single frame": f"{max(changes.flat, key=abs):+.1%}",
        }


def two_passes(rng: np.random.Generator) -> Iterator[Row]:
    """One frame of 4-QAM at 25 dB, as `dmf receive --fixed` takes a short file."""
    for cutoff in PAPER_CUTOFFS:
        trials = [make_trial(LINK, dmf.band_limit(LINK, cutoff), 25, rng) for _ in range(_RUNS)]
        ratios = [
            trial.received_evm_percent(dmf.Receiver(LINK, fixed=True))
            / oracles(LINK, trial.capture, trial.sent).evm_percent("feedback")
            for trial in trials
        ]
        yield {"Cutoff": str(cutoff), "Worst EVM / oracle": max(ratios)}


def one_pass(rng: np.random.Generator) -> Iterator[Row]:
    """The 10,000 symbols that follow the first 200,000."""
    impulse, rate_hz = signal.unit_impulse(400), LINK.sample_rate_hz
    pole = signal.lfilter(*signal.butter(1, 25e6, fs=rate_hz), impulse)
    chebyshev = signal.sosfilt(signal.cheby1(5, 1, 55e6, fs=rate_hz, output="sos"), impulse)
    echo = np.convolve(dmf.band_limit(LINK, 0.7), np.r_[1, np.zeros(30), 0.4])
    cases = [
        ("Cutoff 0.5", dmf.band_limit(LINK, 0.5), 16, 30, 0),
        *(("Cutoff 0.7", dmf.band_limit(LINK, 0.7), 64, 32, ppm) for ppm in (0, 100, -100)),
        ("One pole at 25 MHz", pole, 4, 25, 0),
        ("Chebyshev, order 5, 55 MHz", chebyshev, 4, 25, 0),
        ("Cutoff 0.7 with an echo", echo, 4, 25, 0),
    ]
    for name, channel, qam, esn0_db, ppm in cases:
        ratios, waits = zip(
            *(_long_run(LINK.with_qam(qam), channel, esn0_db, ppm, rng) for _ in range(_RUNS)), strict=True
        )
        row: Row = {"Channel": name, "QAM": qam, "Es/N0, dB": esn0_db, "Clock, ppm": ppm}
        yield {**row, "Most symbols before lock": max(waits), "Worst EVM / oracle": max(ratios)}


def _long_run(
    link: dmf.LinkConfig, channel: FloatArray, esn0_db: float, ppm: float, rng: np.random.Generator
) -> tuple[float, int]:
    symbols = random_symbols(link, _LEAD + _SETTLING + _SCORED + 100, rng)
    waveform, sent = dmf.modulate(link, symbols), symbols[_LEAD:]
    capture = dmf.Simulator(link, channel, esn0_db, ppm, seed=rng).send(
        waveform, len(waveform), rng.uniform()
    )
    received = dmf.Receiver(link, fixed=True).receive(capture, sent[: link.preamble_symbols]).symbols
    scored, steady = slice(_SETTLING, _SETTLING + _SCORED), make_trial(link, channel, esn0_db, rng)
    best = oracles(link, steady.capture, steady.sent).evm_percent("feedback")
    return evm_percent(received[scored], sent[scored]) / best, int(np.flatnonzero(received)[0])
