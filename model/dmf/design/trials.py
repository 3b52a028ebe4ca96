"""Trying a link on a channel, by decoding it."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import TypeVar

import numpy as np

from dmf.design.channel import Channel
from dmf.design.plans import Goal, gross_rate_bps, needed_snr_db, with_powers
from dmf.dsp.arrays import FloatArray
from dmf.files.samples import Capture
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.transmitter import make_loop
from dmf.measure.score import LOST_BER
from dmf.network.canceller import Canceller
from dmf.receive.playing import Outcome
from dmf.receive.receiver import Receiver

_TRIAL_SYMBOLS = 30_000  # in all bands. At the FEC limit their count of errors is good to about 0.15 dB.
_MOST_SPARE_DB = 2.0  # either way: a count with no errors, or with a lost lock, says no more than that
_CANCELLED_BERS = 10  # times the limit: the most that the core's canceller can bring under it
_QUICK_STEPS = 1000  # of training. A full run gains a little more, which adds to the margin.
_TRAINING_FRAMES = 4
_LONG_SYMBOL = 32  # samples. A receiver's time to lock grows with them.
_ENOUGH_RATE = 3  # times the top of the band
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Trial:
    """`bers` has one for each band. `canceller` is what the core needed, if it needed one."""

    link: LinkConfig
    gain: float
    bers: FloatArray
    bits: int
    limit: float
    canceller: Canceller | None = None

    @property
    def passes(self) -> bool:
        return bool(self.bers.max() <= self.limit)

    @property
    def ber(self) -> float:
        return float(np.average(self.bers, weights=[band.bits_per_symbol for band in self.link.split()]))

    @property
    def spares_db(self) -> FloatArray:
        """How much more noise each band could take, if its BER follows the curve of Gaussian noise."""
        spares = [
            needed_snr_db(band.qam, float(np.clip(ber, 1e-9, 0.1))) - needed_snr_db(band.qam, self.limit)
            for band, ber in zip(self.link.split(), self.bers, strict=True)
        ]
        return np.clip(spares, -_MOST_SPARE_DB, _MOST_SPARE_DB)

    def __str__(self) -> str:
        link, drive_db = self.link, 20 * math.log10(self.gain)
        parts = [
            f"{gross_rate_bps(link) / 1e6:.4g} Mb/s",
            f"{len(link.bands)} bands" if link.bands else f"{link.qam}-QAM",
            f"roll-off {link.roll_off:g}",
            *[f"drive {drive_db:+.0f} dB"] * bool(round(drive_db)),
            *["with a canceller"] * bool(self.canceller),
        ]
        return f"{', '.join(parts)}: BER {self.bers.max():.1e}, {'passes' if self.passes else 'fails'}"


def can_train() -> bool:
    return find_spec("torch") is not None


class Tester:
    def __init__(self, channel: Channel, goal: Goal, seed: int) -> None:
        self._channel, self._goal, self._seed = channel, goal, seed
        self._may_cancel = channel.distorts and goal.hardware and can_train()

    def attempt(self, link: LinkConfig, gain: float) -> Trial:
        """With the goal's margin. All attempts have one seed, so they differ by their links alone."""
        margin_db = self._goal.margin_db
        trial = self._decoded(link, gain, margin_db, self._seed)
        if not trial.passes and link.bands and trial.spares_db.mean() > 0:
            powers_db = np.array([band.power_db for band in link.bands]) - trial.spares_db
            return self._decoded(with_powers(link, powers_db), gain, margin_db, self._seed)
        if self._may_cancel and trial.limit < trial.ber < _CANCELLED_BERS * trial.limit:
            return self._decoded(link, gain, margin_db, self._seed, self._canceller(link, gain))
        return trial

    def check(self, trial: Trial, captures: int) -> Trial:
        """On new captures, with no margin. A simulated channel can make them all at once."""
        decode = partial(self._decoded, trial.link, trial.gain, 0, canceller=trial.canceller, is_final=True)
        runs = _each(decode, range(self._seed + 1, self._seed + 1 + captures), self._channel.bench is None)
        bers = np.mean([run.bers for run in runs], axis=0)
        return replace(trial, bers=bers, bits=sum(run.bits for run in runs))

    def _decoded(
        self,
        link: LinkConfig,
        gain: float,
        margin_db: float,
        seed: int,
        canceller: Canceller | None = None,
        is_final: bool = False,
    ) -> Trial:
        goal = self._goal
        loop = make_loop(link, None, goal.max_length, goal.multiple)
        loops = math.ceil(_TRIAL_SYMBOLS / sum(map(len, loop.symbols)))
        samples = self._channel.capture(loop.samples, gain, loops, margin_db, np.random.default_rng(seed))
        decoded = link if is_final or goal.hardware else _at_a_lower_rate(link)
        receiver = Receiver(decoded, fixed=goal.hardware, canceller=canceller)

        def receive(bands: list[int]) -> dict[int, Outcome]:
            capture = Capture(samples, link.sample_rate_hz)
            return receiver.outcomes(capture, dict.fromkeys(bands), sinks=dict.fromkeys(bands, id))

        bands = list(range(len(loop.symbols)))
        groups = [bands] if self._channel.distorts else [[band] for band in bands]  # they distort one another
        outcomes = [outcome for group in _each(receive, groups) for outcome in group.values()]
        results = [None if isinstance(outcome, NoFrameError) else outcome for outcome in outcomes]
        bers = np.array([result.ber if result else LOST_BER for result in results])
        bits = sum(result.bits for result in results if result)
        return Trial(link, gain, bers, bits, goal.fec.limit, canceller)

    def _canceller(self, link: LinkConfig, gain: float) -> Canceller | None:
        from dmf.learn.canceller import train_canceller
        from dmf.learn.core_runs import Recording

        rng, recordings = np.random.default_rng(self._seed), []
        for _ in range(_TRAINING_FRAMES):
            loop = make_loop(link, None, self._goal.max_length, self._goal.multiple, rng)
            samples = self._channel.capture(loop.samples, gain, 1, 0, rng)
            recordings.append(Recording(Capture(samples, link.sample_rate_hz), loop.symbols[0]))
        try:
            return train_canceller(link, recordings, self._seed, steps=_QUICK_STEPS)[0]
        except DmfError:
            return None


def _each(work: Callable[[Item], Result], items: Sequence[Item], at_once: bool = True) -> list[Result]:
    """On several cores. The receiver's kernels let other threads run."""
    if not at_once or len(items) == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def _at_a_lower_rate(link: LinkConfig) -> LinkConfig:
    """The same link for a receiver that first resamples, and so has fewer taps to fit."""
    period = max(math.ceil(_ENOUGH_RATE * link.band_edges_hz[1] / link.symbol_rate_hz), _LONG_SYMBOL // 2)
    if link.samples_per_symbol <= max(_LONG_SYMBOL, period):
        return link
    rate_hz = period * link.symbol_rate_hz
    bands = tuple(replace(band, sample_rate_hz=rate_hz) for band in link.bands)
    return replace(link, sample_rate_hz=rate_hz, bands=bands)
