"""The default receiver's long runs. Each function gives the rows of one table."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

import dmf
from benchmarks.tables import Row
from benchmarks.trials import Trial, make_trial, usable_trials
from dmf.dsp.arrays import FloatArray
from dmf.dsp.resample import Resampler
from dmf.engines.adaptive import engine
from dmf.link.channels import PAPER_CUTOFFS, filter_loop
from dmf.link.qam import random_symbols
from dmf.receive.engine import Options
from dmf.receive.reception import Reception
from dmf.sweep.oracles import oracles

LINK = dmf.LinkConfig()


def band_limits(rng: np.random.Generator) -> Iterator[Row]:
    """Mean EVM in percent over five frames of 4-QAM at 25 dB. Only `paper` and `cmf` know the whole frame."""
    for cutoff in PAPER_CUTOFFS:
        trials = [make_trial(LINK, dmf.band_limit(LINK, cutoff), 25, rng) for _ in range(5)]
        frames = [_every_receiver(trial) for trial in trials]
        row = {name: f"{np.mean([frame[name] for frame in frames]):.1f}" for name in frames[0]}
        worst = max(frame["dmf --blind"] / frame["feedback oracle"] for frame in frames)
        yield {"Cutoff": str(cutoff), **row, "worst --blind / oracle": worst}


def _every_receiver(trial: Trial) -> dict[str, float]:
    best = oracles(LINK, trial.capture, trial.sent)
    told_all = {
        kind: dmf.Receiver(LINK, kind).receive(trial.capture, trial.sent) for kind in ("cmf", "paper")
    }
    return {
        **{kind: trial.evm_percent(result.symbols) for kind, result in told_all.items()},
        "linear oracle": best.evm_percent("linear"),
        **{kind: trial.received_evm_percent(dmf.Receiver(LINK, kind)) for kind in ("lms", "rls", "dmf")},
        "dmf --blind": trial.received_evm_percent(dmf.Receiver(LINK, blind=True)),
        "feedback oracle": best.evm_percent("feedback"),
    }


def unseen_channels(rng: np.random.Generator, count: int = 500) -> Iterator[Row]:
    """Channels of the held-out families on which the oracle decides 99.9% of symbols rightly.

    Figures are EVM over the feedback oracle's. The oracles' own CMF has exact timing from the whole frame.
    """
    ratios: list[dict[str, float]] = []
    for trial, best in itertools.islice(usable_trials(rng), count):
        link = trial.link
        evms = {
            "dmf": trial.received_evm_percent(dmf.Receiver(link)),
            "dmf --fixed (the logic)": trial.received_evm_percent(dmf.Receiver(link, fixed=True)),
            "dmf, no network": trial.engine_evm_percent(partial(engine.run, Options())),
            "dmf, no feedback": trial.received_evm_percent(dmf.Receiver(link, feedback_taps=0)),
            "dmf, no refinement (--blind)": trial.received_evm_percent(dmf.Receiver(link, blind=True)),
            **{kind: trial.received_evm_percent(dmf.Receiver(link, kind)) for kind in ("rls", "lms")},
            "CMF": best.evm_percent("cmf"),
        }
        ratios.append({name: evm / best.evm_percent("feedback") for name, evm in evms.items()})
    columns = {name: np.array([channel[name] for channel in ratios]) for name in ratios[0]}
    for name, column in columns.items():
        yield {
            "Receiver": name,
            "Median": float(np.median(column)),
            "Worst": float(column.max()),
            "Within 1.10": f"{np.sum(column <= 1.1)} of {count}",
            "Worse than the CMF": int(np.sum(column > columns["CMF"])),
        }


def long_runs(rng: np.random.Generator) -> Iterator[Row]:
    """Counted errors. A slip would put half the bits in error until the next preamble."""
    runs = [
        (16, 0.5, 30, 0, 260),
        *((qam, c, db, ppm, 1001) for qam, c, db in [(4, 0.5, 25), (64, 0.7, 32)] for ppm in (100, -100)),
    ]
    for qam, cutoff, esn0_db, ppm, frames in runs:
        result = _looped(LINK.with_qam(qam), cutoff, esn0_db, ppm, frames, rng)
        yield {
            "Link": f"{qam}-QAM, cutoff {cutoff}, {esn0_db} dB, {ppm:+} ppm",
            "Symbols": result.symbol_count,
            "Lost": result.lost_symbols,
            "EVM": f"{result.evm_percent:.2f}%",
            "Bits": result.bits,
            "Errors": result.bit_errors,
            "BER": f"{result.ber:.1e}",
        }


def _looped(
    link: dmf.LinkConfig, cutoff: float, esn0_db: float, ppm: float, frames: int, rng: np.random.Generator
) -> Reception:
    """Random symbols that repeat only every 90,000, with fresh noise throughout."""
    symbols = random_symbols(link, 90_000, rng)
    loop = filter_loop(dmf.modulate(link, symbols), dmf.band_limit(link, cutoff))
    clock = Resampler(1 + ppm * 1e-6, link.band_edges_hz[1] / link.sample_rate_hz)
    noise_rms = dmf.Simulator(link, esn0_db=esn0_db).noise_rms
    stream = dmf.Receiver(link).stream(symbols)
    for _ in range(-(-frames // 9)):
        samples = clock.push(loop)
        stream.push(samples + np.float32(noise_rms) * rng.standard_normal(len(samples), np.float32))
    stream.finish()
    return stream.reception()


def refusals(rng: np.random.Generator, count: int = 40) -> Iterator[Row]:
    """Captures of 20,000 symbol periods with no frame in them."""
    size = 20_000 * LINK.samples_per_symbol

    def other_data(link: dmf.LinkConfig) -> FloatArray:
        simulator = dmf.Simulator(
            link, dmf.band_limit(link, rng.uniform(0.5, 1)), rng.uniform(5, 35), seed=rng
        )
        return simulator.send(dmf.modulate(link, random_symbols(link, 20_000, rng)), size)

    makers = {
        "noise": lambda: np.convolve(rng.normal(size=size), np.ones(rng.integers(1, 12))),
        "silence, with a few stray codes": lambda: (
            rng.integers(100) + (rng.random(size) < 1e-4 * rng.integers(2))
        ),
        "a tone in noise": lambda: (
            np.sin(rng.uniform(0.02, 0.6) * np.arange(size)) + rng.normal(0, rng.random(), size)
        ),
        "CAP data with no preamble": lambda: other_data(LINK.with_qam(int(rng.choice([4, 16, 64])))),
        "another link's signal": lambda: other_data(dmf.LinkConfig(carrier_hz=rng.uniform(35e6, 90e6))),
    }
    for name, make in makers.items():
        refused = 0
        for _ in range(count):
            try:
                dmf.Receiver(LINK).receive(make())
            except dmf.NoFrameError:
                refused += 1
        yield {"Capture": name, "Refused": f"{refused} of {count}"}
