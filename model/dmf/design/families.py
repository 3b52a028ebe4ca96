"""Predictions for families of links. A family has one pulse shape, one drive and one choice of orders."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from dmf.design.channel import Channel
from dmf.design.plans import Frontier, Goal, Layouts, Shape
from dmf.design.spectra import Analyser
from dmf.dsp.arrays import FloatArray
from dmf.link.config import LinkConfig

_SCANNED_GAINS = 3  # one in this many is predicted. Trials then refine the best.
_FIRST_WIDTH = 0.1  # of the sample rate
_PLOTTED_BANDS = (1, 2, 4, 8, 16)


class Family(NamedTuple):
    orders: tuple[int, ...]
    shape: Shape
    gain: float
    width_hz: float  # of the waveform for which the distortion is predicted


class Families:
    def __init__(self, channel: Channel, goal: Goal, start: LinkConfig) -> None:
        self._channel, self._goal, self._start = channel, goal, start
        self._shapes = goal.shapes(channel.distorts)
        self.spectra = cache(Analyser(channel).spectra)
        layouts = cache(
            lambda shape, gain, width_hz: Layouts(start, goal, self.spectra(gain, width_hz), shape)
        )
        self.frontier = cache(lambda family: Frontier(layouts(*family[1:]), family.orders))
        # For each choice of orders, the family with the best drive. The most promising comes first.
        self.leaders = sorted(map(self._best_drive, goal.loadings), key=self._promise, reverse=True)

    def nearby(self, best: Family, tried: set[Family]) -> list[Family]:
        """Those that differ from `best` in one thing, with a value that its orders have not yet had."""
        gains, place = self._channel.gains, self._channel.gains.index(best.gain)
        drives = [gains[n] for n in (place + 2, place - 2, place + 1, place - 1) if 0 <= n < len(gains)]
        siblings = [family for family in tried if family.orders == best.orders]
        return [
            *(
                best._replace(shape=shape)
                for shape in self._shapes
                if shape not in [s.shape for s in siblings]
            ),
            *(best._replace(gain=gain) for gain in drives if gain not in [s.gain for s in siblings]),
            *(leader for leader in self.leaders if leader not in tried),
        ]

    def by_symbol_rate(self, family: Family) -> tuple[FloatArray, FloatArray]:
        """Symbol rates over all bands, and the net rate of each at its best order."""
        goal = self._goal
        frontiers = [self.frontier(family._replace(orders=orders)) for orders in goal.loadings]
        rates_bps = np.max([frontier.rates_by_symbol_rate(goal.margin_db) for frontier in frontiers], axis=0)
        return goal.bands * frontiers[0].layouts.rates_hz, rates_bps

    def by_bands(self, family: Family) -> dict[int, float]:
        """The net rate for each number of bands, at that family's drive and shape. Several need software."""
        rates_bps = {}
        for bands in sorted({*_PLOTTED_BANDS, self._goal.bands}):
            goal = replace(self._goal, bands=bands, hardware=self._goal.hardware and bands == 1)
            layouts = Layouts(self._start, goal, self.spectra(family.gain, family.width_hz), family.shape)
            rates_bps[bands] = max(Frontier(layouts, each).rate_bps(goal.margin_db) for each in goal.loadings)
        return rates_bps

    def _promise(self, family: Family) -> tuple[float, float]:
        """Its predicted rate, and then what that link, or else its slowest, has to spare."""
        frontier, margin_db = self.frontier(family), self._goal.margin_db
        spares_db = frontier.spares_db[max(frontier.fastest(margin_db), 0) :]
        return frontier.rate_bps(margin_db), float(spares_db.max(initial=-np.inf))

    def _best_drive(self, orders: tuple[int, ...]) -> Family:
        """The drive sets how wide a link can be, and the width how much it distorts, so this repeats."""
        gains = self._channel.gains[::-_SCANNED_GAINS]
        best = Family(orders, self._shapes[0], gains[0], _FIRST_WIDTH * self._channel.rate_hz)
        for _ in range(2 * self._channel.distorts):
            best = max((best._replace(gain=gain) for gain in gains), key=self._promise)
            if len((frontier := self.frontier(best)).rates_bps):
                link = frontier.link(max(frontier.fastest(self._goal.margin_db), 0))
                octaves = round(math.log2(self._goal.bands * link.symbol_rate_hz / best.width_hz))
                best = best._replace(width_hz=best.width_hz * 2.0**octaves)
        return best
