"""The links that a channel should carry, predicted from the SNR of an ideal feedback equaliser."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft

from dmf.design.spectra import Spectra
from dmf.dsp.arrays import FloatArray, IntArray
from dmf.golden import geometry
from dmf.golden.core.settings import QAM_ORDERS as CORE_ORDERS
from dmf.link.config import MAX_BANDS, MAX_POWER_DB, MAX_TAPS, QAM_ORDERS, LinkConfig
from dmf.link.errors import DmfError
from dmf.link.fec import Fec
from dmf.measure.bounds import matched_filter_esn0_db

USUAL_LOOP_SAMPLES = 1 << 19  # the DAQ3's memory
_FEWEST_FRAME_SYMBOLS = 1000
_RATE_STEP = 1.01
_FOLDED_POINTS = 40
_COARSE_EDGES, _FINE_EDGES = 16, 9
_PRICES = np.logspace(-1, 4, 60)  # in bits per symbol, for the whole of the power


class Shape(NamedTuple):
    roll_off: float
    span_symbols: int
    preamble_symbols: int = 64  # at least: a starting link may have more


# The first of each kind is tried first. A lower roll-off needs a longer pulse, and the core has room for
# eight symbols. A longer preamble costs 2% of the rate. It opens a nearly closed eye, as distortion needs.
SHAPES = (Shape(0.1, 16), Shape(0.05, 24), Shape(0.2, 12), Shape(0.35, 8), Shape(0.1, 16, 256))
DISTORTED_SHAPES = (Shape(0.18, 12, 256), Shape(0.1, 12, 256), Shape(0.3, 8, 256))
MULTIBAND_SHAPES = (Shape(0.12, 12), Shape(0.25, 8))  # the time to lock grows fast with the span
CORE_SHAPES = (Shape(0.2, 8), Shape(0.1, 8), Shape(0.35, 8))


@dataclass(frozen=True)
class Goal:
    """What a design must keep to. The DAC holds `max_length` samples, in steps of `multiple`.

    The link must pass the FEC limit with `margin_db` more noise. With `hardware`, the core must serve it.
    """

    bands: int = 1
    hardware: bool = False
    fec: Fec = Fec()  # noqa: RUF009 (it is frozen)
    margin_db: float = 0.5
    max_length: int = USUAL_LOOP_SAMPLES
    multiple: int = 8

    def __post_init__(self) -> None:
        if not 1 <= self.bands <= MAX_BANDS:
            raise DmfError(f"--bands is {self.bands}; it must be from 1 to {MAX_BANDS}.")
        if self.hardware and self.bands > 1:
            raise DmfError("the core receives one band, so --hardware takes no --bands.")
        if not 0 <= self.margin_db <= 40:
            raise DmfError(f"--margin is {self.margin_db:g} dB; it must be from 0 to 40.")

    def shapes(self, distorts: bool) -> tuple[Shape, ...]:
        if self.hardware:
            return CORE_SHAPES
        return DISTORTED_SHAPES if distorts else MULTIBAND_SHAPES if self.bands > 1 else SHAPES

    @property
    def loadings(self) -> tuple[tuple[int, ...], ...]:
        """Each is the orders that a link's bands may choose from. One band takes each order in turn."""
        if self.bands > 1:
            return (QAM_ORDERS,)
        return tuple((qam,) for qam in (CORE_ORDERS if self.hardware else QAM_ORDERS))

    def net_rate_bps(self, link: LinkConfig) -> float:
        """Less the preamble and the FEC's overhead."""
        payload_share = 1 - link.preamble_symbols / link.frame_symbols
        return gross_rate_bps(link) * payload_share / (1 + self.fec.overhead_percent / 100)


def gross_rate_bps(link: LinkConfig) -> float:
    return sum(band.symbol_rate_hz * band.bits_per_symbol for band in link.split())


@cache
def needed_snr_db(qam: int, ber: float) -> float:
    return matched_filter_esn0_db(LinkConfig(qam=qam), np.ones(1), ber)


class Layouts:
    """For each symbol rate: where the bands lie best, and their SNRs with equal shares of the power."""

    def __init__(self, start: LinkConfig, goal: Goal, spectra: Spectra, shape: Shape) -> None:
        self.start, self.goal, self.shape, self._spectra = start, goal, shape, spectra
        self.preamble_symbols = max(start.preamble_symbols, shape.preamble_symbols)
        known_hz = spectra.frequencies_hz[spectra.power_gains > 0]
        low_hz = known_hz[0] * (known_hz[0] > spectra.step_hz) if len(known_hz) else 0
        top_hz = min(
            known_hz.max(initial=0),
            start.sample_rate_hz / (2 * geometry.LANES) if goal.hardware else math.inf,
        )
        rates_hz, frames = self._symbol_rates()
        widths_hz = goal.bands * (1 + shape.roll_off) * rates_hz
        fits = widths_hz <= top_hz - low_hz
        self.rates_hz, self.frames, room_hz = (
            rates_hz[fits],
            frames[fits],
            (top_hz - low_hz - widths_hz)[fits, None],
        )

        # The lowest band's lower edge. Most channels are best near 0 Hz, so the tries are densest there.
        places = np.linspace(0, 1, _COARSE_EDGES)[None]
        for _ in range(2):
            edges_hz = low_hz + room_hz * places**2
            worth = np.log1p(self._snrs(edges_hz)).sum(axis=2)
            best = np.take_along_axis(np.broadcast_to(places, worth.shape), worth.argmax(axis=1)[:, None], 1)
            places = (best + np.linspace(-1, 1, _FINE_EDGES) / _COARSE_EDGES).clip(0, 1)
        self.edges_hz = (low_hz + room_hz * best**2)[:, 0]
        self.snrs = self._snrs(self.edges_hz[:, None])[:, 0]

    def link(self, row: int, bits: IntArray, powers: FloatArray) -> LinkConfig:
        """A band with no bits is left out."""
        rate_hz, width_hz = float(self.rates_hz[row]), float(self.rates_hz[row] * (1 + self.shape.roll_off))
        used, first_hz = np.flatnonzero(bits), self.edges_hz[row] + width_hz / 2
        single = LinkConfig(
            self.start.sample_rate_hz,
            rate_hz,
            math.ceil(first_hz),
            self.shape.roll_off,
            self.shape.span_symbols,
            1 << int(bits[used[0]]),
            int(self.frames[row]),
            self.preamble_symbols,
        )
        if self.goal.bands == 1:
            return single
        bands = [
            replace(single, carrier_hz=math.ceil(first_hz + n * width_hz), qam=1 << int(bits[n]))
            for n in used
        ]
        return with_powers(replace(single, bands=tuple(bands)), 10 * np.log10(powers[used]))

    def _symbol_rates(self) -> tuple[FloatArray, IntArray]:
        """With each one's frame, which fills a whole number of samples and fits the DAC's memory."""
        start, goal = self.start, self.goal
        fewest = max(min(_FEWEST_FRAME_SYMBOLS, start.frame_symbols), 4 * self.preamble_symbols)
        longest = min(goal.max_length / fewest, MAX_TAPS // self.shape.span_symbols - 1)
        if goal.hardware:
            periods = np.arange(
                geometry.MIN_SAMPLES_PER_SYMBOL, geometry.MAX_SAMPLES_PER_SYMBOL + 1, geometry.LANES
            )
            frames = np.minimum(start.frame_symbols, goal.max_length // periods)
            frames -= frames % (goal.multiple // np.gcd(goal.multiple, periods))
            return (start.sample_rate_hz / periods)[frames >= fewest], frames[frames >= fewest]
        loops = {}
        for period in 2 * _RATE_STEP ** np.arange(math.log(max(longest, 2) / 2, _RATE_STEP)):
            frame = min(max(start.frame_symbols, fewest), int(goal.max_length / period))
            # A length with only small factors is quick to transform.
            length = goal.multiple * fft.prev_fast_len(max(int(frame * period / goal.multiple), 1))
            if length <= goal.max_length and length / frame <= longest:
                loops[start.sample_rate_hz * frame / length] = frame
        return np.array(list(loops), float), np.array(list(loops.values()), int)

    def _snrs(self, edges_hz: FloatArray) -> FloatArray:
        """Shape (rates, edges, bands): exp(mean(ln(1 + the folded SNR))) - 1."""
        roll_off, bands, spectra = self.shape.roll_off, self.goal.bands, self._spectra
        count = max(_FOLDED_POINTS // bands, 6)
        inner = (np.arange(count) + 0.5) / count - 0.5  # in symbol rates, from the carrier
        offsets = np.stack([inner, inner - np.sign(inner)])
        shares = np.cos(np.pi / 2 * ((np.abs(offsets) - (1 - roll_off) / 2) / roll_off).clip(0, 1)) ** 2
        places = (1 + roll_off) * (np.arange(bands) + 0.5)[:, None, None] + offsets
        rates_hz = self.rates_hz[:, None, None, None, None]
        snrs_hz = np.interp(
            edges_hz[..., None, None, None] + rates_hz * places, spectra.frequencies_hz, spectra.snr_hz()
        )
        folded = (snrs_hz * shares / (bands * rates_hz)).sum(axis=3)
        return np.expm1(np.log1p(folded).mean(axis=3)) + 1e-12


def with_powers(link: LinkConfig, powers_db: FloatArray) -> LinkConfig:
    powers_db = (powers_db - powers_db.mean()).clip(-MAX_POWER_DB, MAX_POWER_DB).round(2)
    bands = (replace(band, power_db=float(power)) for band, power in zip(link.bands, powers_db, strict=True))
    return replace(link, bands=tuple(bands))


class Frontier:
    """Links by rising net rate, each with more SNR to spare than any faster link is predicted to have."""

    def __init__(self, layouts: Layouts, orders: tuple[int, ...]) -> None:
        self.layouts = layouts
        goal, choices = layouts.goal, np.log2(orders).astype(int)
        needed = np.array([10 ** (needed_snr_db(qam, goal.fec.limit) / 10) for qam in orders])
        choices, needed = np.r_[0, choices], np.r_[0, needed]
        worths = np.tile(choices.astype(float), (goal.bands, 1))
        worths[[0, -1], 0] = -np.inf  # an empty band at either end would only be a link with fewer bands
        costs = needed / layouts.snrs[..., None] / goal.bands  # shares of the power: (rates, bands, choices)
        # At each price of power, every band takes the order that gains it the most.
        prices = _PRICES if goal.bands > 1 else [0]
        chosen = np.stack([(worths - price * costs).argmax(axis=2) for price in prices])
        self._bits = choices[chosen].reshape(-1, goal.bands)
        self._powers = np.take_along_axis(costs[None], chosen[..., None], 3).reshape(-1, goal.bands)
        self._rows = np.resize(np.arange(len(layouts.rates_hz)), len(self._bits))
        payload_shares = 1 - layouts.preamble_symbols / layouts.frames[self._rows]
        self.all_rates_bps = layouts.rates_hz[self._rows] * self._bits.sum(axis=1) * payload_shares
        self.all_rates_bps /= 1 + goal.fec.overhead_percent / 100
        self._all_spares_db = -10 * np.log10(self._powers.sum(axis=1) + 1e-30)

    @cached_property
    def _kept(self) -> IntArray:
        order = np.lexsort((-self._all_spares_db, -self.all_rates_bps))
        order = order[self.all_rates_bps[order] > 0]
        spares = self._all_spares_db[order]
        return order[spares > np.r_[-np.inf, np.maximum.accumulate(spares)][:-1]][::-1]

    @property
    def rates_bps(self) -> FloatArray:
        return self.all_rates_bps[self._kept]

    @property
    def spares_db(self) -> FloatArray:
        return self._all_spares_db[self._kept]

    def fastest(self, spare_db: float) -> int:
        """The index of the fastest link with that much to spare, or -1."""
        return int(np.count_nonzero(self.spares_db >= spare_db)) - 1

    def rate_bps(self, spare_db: float) -> float:
        return float(self.rates_bps[index]) if (index := self.fastest(spare_db)) >= 0 else 0.0

    def link(self, index: int) -> LinkConfig:
        point = self._kept[index]
        return self.layouts.link(self._rows[point], self._bits[point], self._powers[point])

    def rates_by_symbol_rate(self, spare_db: float) -> FloatArray:
        """For each of the layouts' symbol rates, the highest net rate with that much to spare."""
        rates_bps = self.all_rates_bps * (self._all_spares_db >= spare_db)
        return rates_bps.reshape(-1, max(len(self.layouts.rates_hz), 1)).max(axis=0, initial=0)
