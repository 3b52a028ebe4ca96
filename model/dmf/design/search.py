"""The search for the fastest link. Predictions say where to look, and only decoding decides.

The search climbs the most promising family of links until one fails. Each nearby family then gets one
trial at beating the best link so far, and is climbed in turn if it passes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dmf.design.channel import Channel, at_converter_rate
from dmf.design.families import Families, Family
from dmf.design.plans import Goal, needed_snr_db
from dmf.design.result import Design
from dmf.design.trials import Tester, Trial
from dmf.dsp.blas import one_blas_thread
from dmf.golden.geometry import MAX_SAMPLE_RATE_HZ
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

_MOST_CLIMBING_TRIALS = 5
_MOST_FAILED_TRIALS = 12  # with none that passes
_MOST_DOUBT_DB = 1.5  # by which a prediction may be too low
_RETREATS_DB = (0.5, 1, 2, 4)  # if the best link fails its last check
Show = Callable[[str], object]


class _Effort(NamedTuple):
    trials: int  # at most, once a link has passed
    checks: int  # captures on which the best link is checked
    least_gain: float  # in rate, for which a trial is worth its time
    doubt_db: float  # by which a link's prediction may fall short, and still get a trial


class _Point(NamedTuple):
    family: Family
    place: int  # on the family's frontier
    trial: Trial


def design_link(
    channel: Channel,
    goal: Goal | None = None,
    start: LinkConfig | None = None,
    seed: int = 0,
    show: Show = len,
) -> Design:
    """The fastest link that passes the FEC limit. If none does, a `DmfError` says why.

    Its frame is `start`'s if that fits, and its preamble no shorter. `show` is given a line on each trial.
    """
    goal = goal or Goal()
    if goal.hardware and channel.rate_hz > MAX_SAMPLE_RATE_HZ:
        raise DmfError(
            f"the DAC's rate is {channel.rate_hz:g} Hz, and the core takes {MAX_SAMPLE_RATE_HZ:g} at most."
        )
    with one_blas_thread():
        families = Families(channel, goal, at_converter_rate(start or LinkConfig(), channel.rate_hz))
        return _Search(channel, goal, families, Tester(channel, goal, seed), show).run()


def _effort(channel: Channel, goal: Goal) -> _Effort:
    """Distortion makes a trial five times slower, and more so with several bands or with the core."""
    if not channel.distorts:
        return _Effort(max(30 // goal.bands, 4), max(4 - goal.bands, 1), 1.003, _MOST_DOUBT_DB / 2)
    if goal.bands > 1:
        return _Effort(3, 1, 1.02, _MOST_DOUBT_DB)
    return _Effort(6 if goal.hardware else 10, 2, 1.015, _MOST_DOUBT_DB)


class _Search:
    def __init__(self, channel: Channel, goal: Goal, families: Families, tester: Tester, show: Show) -> None:
        self._channel, self._goal, self._families, self._tester, self._show = (
            channel,
            goal,
            families,
            tester,
            show,
        )
        self._effort, self._frontier = _effort(channel, goal), families.frontier
        self._trials: list[Trial] = []
        self._tried: set[Family] = set()
        self._best: _Point | None = None

    def run(self) -> Design:
        margin_db = self._goal.margin_db
        for family in self._families.leaders:
            frontier = self._frontier(family)
            if not self._best and self._has_time and frontier.fastest(margin_db - _MOST_DOUBT_DB) >= 0:
                self._climb(family, max(frontier.fastest(margin_db), 0), 0)
        if not self._best:
            raise self._failure(self._families.leaders[0])
        while self._has_time and (challenger := self._challenger(self._best)):
            self._climb(*challenger, lowest=challenger[1])
        return self._checked(self._best)

    @property
    def _has_time(self) -> bool:
        return len(self._trials) < (self._effort.trials if self._best else _MOST_FAILED_TRIALS)

    def _climb(self, family: Family, place: int, lowest: int) -> None:
        """Each count of errors says how far to move. No link below `lowest` is worth a trial."""
        frontier = self._frontier(family)
        failed = len(frontier.rates_bps)
        self._tried.add(family)
        for _ in range(_MOST_CLIMBING_TRIALS):
            point = self._attempt(family, place)
            if point.trial.passes:
                self._best, lowest = point, self._first_to_beat(point, family)
            else:
                failed = place
            place = min(max(frontier.fastest(self._needed_db(point)), lowest), failed - 1)
            if place < lowest or not self._has_time:
                return

    def _needed_db(self, point: _Point) -> float:
        """What a link like this must be predicted to have to spare, for it to be just at the limit."""
        return float(self._frontier(point.family).spares_db[point.place] - point.trial.spares_db.min())

    def _first_to_beat(self, best: _Point, family: Family) -> int:
        rate_bps = self._effort.least_gain * self._frontier(best.family).rates_bps[best.place]
        return int(np.searchsorted(self._frontier(family).rates_bps, rate_bps))

    def _attempt(self, family: Family, place: int) -> _Point:
        self._trials.append(trial := self._tester.attempt(self._frontier(family).link(place), family.gain))
        self._show(f"trial {len(self._trials)}: {trial}")
        return _Point(family, place, trial)

    def _challenger(self, best: _Point) -> tuple[Family, int] | None:
        """The nearby family that is likeliest to beat the best link, with its slowest link that would."""
        spares_db = {}
        for family in self._families.nearby(best.family, self._tried):
            place = self._first_to_beat(best, family)
            for spare_db in self._frontier(family).spares_db[place : place + 1]:
                if spare_db > self._needed_db(best) - self._effort.doubt_db:
                    spares_db[family, place] = spare_db
        return max(spares_db, key=spares_db.__getitem__, default=None)

    def _checked(self, best: _Point) -> Design:
        frontier, families = self._frontier(best.family), self._families
        slower = [frontier.fastest(frontier.spares_db[best.place] + each) for each in _RETREATS_DB]
        for place in dict.fromkeys([best.place, *(each for each in slower if each >= 0)]):
            trial = best.trial if place == best.place else self._attempt(best.family, place).trial
            result = self._tester.check(trial, self._effort.checks)
            self._show(f"check, with no margin: {result}")
            if trial.passes and result.passes:
                return Design(
                    *(result.link, result.gain, result.ber, result.bits, result.canceller, self._goal),
                    *(families.spectra(best.family.gain, best.family.width_hz), self._trials),
                    *(families.by_symbol_rate(best.family), families.by_bands(best.family)),
                )
        raise DmfError(
            f"no link passed again on new captures: the last had a BER of {result.ber:.1e}. "
            "Check that the channel is steady, or give a greater --margin."
        )

    def _failure(self, family: Family) -> DmfError:
        goal, frontier = self._goal, self._frontier(family)
        slower = "allow slower symbols with a lower --dac-rate or a greater --max-length"
        remedy = "leave out --hardware" if goal.hardware else slower
        if not len(frontier.rates_bps):
            low_hz, high_hz = self._channel.band_hz
            return DmfError(
                f"no link fits: the channel is known from {low_hz:g} to {high_hz:g} Hz, "
                f"and a loop has at most {goal.max_length:,} samples. Measure a wider band, or {remedy}."
            )
        if self._trials:
            best = min(self._trials, key=lambda trial: trial.bers.max())
            cause = f"the best trial was {best}"
        else:
            link = frontier.link(0)
            cause = (
                f"the likeliest, {link.qam}-QAM at {link.symbol_rate_hz / 1e6:.3g} MBd, lacks "
                f"{goal.margin_db - frontier.spares_db[0]:.1f} dB of the "
                f"{needed_snr_db(link.qam, goal.fec.limit) + goal.margin_db:.1f} dB of SNR that it needs"
            )
        return DmfError(
            f"no link passes the FEC limit of {goal.fec.limit:g}: {cause}. "
            f"Raise the received power, or {remedy}."
        )
