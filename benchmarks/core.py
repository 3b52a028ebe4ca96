"""The integer models against float and the feedback oracle. Each preamble is random, and comes only once."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import signal

import dmf
from benchmarks.tables import Row
from benchmarks.trials import LEAD_SYMBOLS, Trial, make_trial, usable_trials
from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.files.models import packaged_model
from dmf.golden.core.dimensions import dimensions
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import Mode, Settings, preamble_levels, symbol_values
from dmf.golden.formats import LANES, digitise
from dmf.learn.families import HELD_OUT, paper_band_limit
from dmf.link.channels import PAPER_CUTOFFS
from dmf.link.qam import random_symbols
from dmf.measure.quality import evm_percent
from dmf.sweep.oracles import oracles

LINK = dmf.LinkConfig()
_RUNS = 5
_LEAD, _SETTLING, _SCORED = 300, 200_000, 10_000
_NEAR = 1.1  # times the oracle's EVM
_LOCK_SECONDS = 100e-6
_PREDICTED_LEAD = 12_000  # symbols before a preamble, in which the network makes its first prediction
_LOCKING_SYMBOLS = 1000  # within which a core must lock, and which are left out of its EVM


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


def unseen_lock(rng: np.random.Generator, count: int = 500) -> Iterator[Row]:
    """On the channels of `unseen-channels`. The time runs from the preamble's start at the converter."""
    latency = dimensions(LINK).latency_words * LANES / LINK.sample_rate_hz
    tallies: dict[int, Counter[str]] = defaultdict(Counter)
    for trial, best in itertools.islice(usable_trials(rng), count):
        symbols, half = _played(trial, trial.capture, Mode.ADAPTIVE), len(trial.sent) // 2
        locked_from = np.flatnonzero(symbols == 0).max(initial=-1) + 1
        in_time = latency + locked_from / LINK.symbol_rate_hz < _LOCK_SECONDS
        is_near = evm_percent(symbols[half:], trial.sent[half:]) <= _NEAR * best.evm_percent("feedback")
        checks = {
            "Channels": True,
            "No symbol lost": not locked_from,
            "In lock for good within 100 µs": in_time,
            "And ends within 1.10": in_time and is_near,
        }
        tallies[trial.link.qam].update({name: int(passed) for name, passed in checks.items()})
    for qam in sorted(tallies):
        yield {"QAM": str(qam), **tallies[qam]}
    yield {"QAM": "All", **sum(tallies.values(), Counter())}


def network_and_solver(rng: np.random.Generator, count: int = 200) -> Iterator[Row]:
    """The solver is alone where the capture starts so late that there is no prediction yet."""
    late = (_PREDICTED_LEAD - LEAD_SYMBOLS) * LINK.samples_per_symbol
    forms = {
        "Neither (CMF mode)": (Mode.MATCHED, 0),
        "The network alone (blind mode)": (Mode.BLIND, 0),
        "The solver alone": (Mode.ADAPTIVE, late),
        "Both": (Mode.ADAPTIVE, 0),
    }
    for channels, families in {"The paper's band limits": [paper_band_limit], "Unseen": HELD_OUT}.items():
        runs = defaultdict(list)
        for trial, best in itertools.islice(usable_trials(rng, families, _PREDICTED_LEAD), count):
            for name, (mode, start) in forms.items():
                symbols = _played(trial, trial.capture[start:], mode)
                late_evm = evm_percent(symbols[_LOCKING_SYMBOLS:], trial.sent[_LOCKING_SYMBOLS:])
                if symbols[_LOCKING_SYMBOLS:].all():
                    runs[name].append([np.sum(symbols == 0), late_evm / best.evm_percent("feedback")])
        for name in forms:
            waits, ratios = np.transpose(runs[name])
            yield {
                "Channels": channels,
                "Taps from": name,
                "Lock": len(waits),
                "Median wait, symbols": int(np.median(waits)),
                "Median EVM / oracle": float(np.median(ratios)),
                "Within 1.10": int(np.sum(ratios <= _NEAR)),
            }


def _played(trial: Trial, capture: FloatArray, mode: Mode) -> ComplexArray:
    """The golden core's symbols for the trial's frame, with zeros where it has none."""
    link, count = trial.link, len(trial.sent)
    core = Core(link, packaged_model("dmf"), Settings(link.qam, preamble_levels(trial.sent, link.qam), mode))
    symbols = core.push(np.pad(digitise(capture), (0, LANES * core.size.latency_words)))
    return np.pad(symbol_values(symbols[symbols["framed"]], link.qam), (0, count))[:count]


def accuracy(rng: np.random.Generator) -> Iterator[Row]:
    """The first frame, and the 10,000 symbols that follow the first 200,000."""
    impulse, rate_hz = signal.unit_impulse(400), LINK.sample_rate_hz
    pole = signal.lfilter(*signal.butter(1, 25e6, fs=rate_hz), impulse)
    chebyshev = signal.sosfilt(signal.cheby1(5, 1, 55e6, fs=rate_hz, output="sos"), impulse)
    echo = np.convolve(dmf.band_limit(LINK, 0.7), np.r_[1, np.zeros(30), 0.4])
    cases = [
        *((f"Cutoff {cutoff}", dmf.band_limit(LINK, cutoff), 4, 25, 0) for cutoff in (0.5, 0.7, 0.9)),
        ("Cutoff 0.5", dmf.band_limit(LINK, 0.5), 16, 30, 0),
        *(("Cutoff 0.7", dmf.band_limit(LINK, 0.7), 64, 32, ppm) for ppm in (0, 100, -100)),
        ("One pole at 25 MHz", pole, 4, 25, 0),
        ("Chebyshev, order 5, 55 MHz", chebyshev, 4, 25, 0),
        ("Cutoff 0.7 with an echo", echo, 4, 25, 0),
    ]
    for name, channel, qam, esn0_db, ppm in cases:
        runs = [_long_run(LINK.with_qam(qam), channel, esn0_db, ppm, rng) for _ in range(_RUNS)]
        lost, first, settled = map(max, zip(*runs, strict=True))
        row: Row = {"Channel": name, "QAM": qam, "Es/N0, dB": esn0_db, "Clock, ppm": ppm}
        yield {**row, "Symbols lost": lost, "First frame": first, "Settled": settled}


def _long_run(
    link: dmf.LinkConfig, channel: FloatArray, esn0_db: float, ppm: float, rng: np.random.Generator
) -> tuple[int, float, float]:
    symbols = random_symbols(link, _LEAD + _SETTLING + _SCORED + 100, rng)
    waveform, sent = dmf.modulate(link, symbols), symbols[_LEAD:]
    capture = dmf.Simulator(link, channel, esn0_db, ppm, seed=rng).send(
        waveform, len(waveform), rng.uniform()
    )
    result = dmf.Receiver(link, fixed=True).receive(capture, sent[: link.preamble_symbols])
    steady = make_trial(link, channel, esn0_db, rng)
    best = oracles(link, steady.capture, steady.sent).evm_percent("feedback")
    parts = slice(link.preamble_symbols, _SCORED), slice(_SETTLING, _SETTLING + _SCORED)
    first, settled = (evm_percent(result.symbols[part], sent[part]) / best for part in parts)
    return result.lost_symbols, first, settled
