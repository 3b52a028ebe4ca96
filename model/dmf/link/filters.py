"""A link's receive filters: the paper's low-pass, each symbol's window, and taps at a fractional timing."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray, FloatArray, RealArray
from dmf.dsp.basis import tone_basis
from dmf.dsp.fir import convolve_centred
from dmf.dsp.resample import interpolator
from dmf.dsp.simd import LANES
from dmf.link.channels import low_pass
from dmf.link.config import LinkConfig

LOW_PASS_BANDWIDTHS = 1.2
PHASES = 128  # for each sample, at which `taps_at` can start
_WEAKEST_SIGNAL = 1e-2  # of the strongest direction's power: about the noise of a good link
_TIMINGS = 3072  # for each symbol, in a bank: rounding to them leaves an error 70 dB down


def low_pass_taps(link: LinkConfig) -> FloatArray:
    """The paper's 101 taps at 1.2 times the bandwidth."""
    return low_pass(LOW_PASS_BANDWIDTHS * link.bandwidth_hz, link.working_rate_hz)


def clean(link: LinkConfig, samples: RealArray) -> FloatArray:
    """The samples with their mean removed and low-passed, as float32, with no delay."""
    return convolve_centred(samples, low_pass_taps(link))


def windows(link: LinkConfig, samples: RealArray, start: int, count: int) -> RealArray:
    """A view of shape (count, tap_count): the samples under the taps for each symbol that fits."""
    return sliding_window_view(samples[start:], link.tap_count)[:: link.samples_per_symbol][:count]


@lru_cache(maxsize=64)
def link_interpolator(link: LinkConfig, phases: int | None = None) -> FloatArray:
    """The `interpolator` for the link's band at its working rate."""
    return interpolator(link.band_edges_hz[1] / link.working_rate_hz, 1.0, phases)


def beside_band(link: LinkConfig, taps: ComplexArray) -> ComplexArray:
    """The part of some taps that passes no signal."""
    directions, shares = _band_directions(link, len(taps))
    return taps - directions.T @ (shares * (directions @ taps))


@lru_cache(maxsize=64)
def _band_directions(link: LinkConfig, count: int) -> tuple[FloatArray, FloatArray]:
    """Orthonormal rows, and the share of each that a Wiener filter for the link's signal would pass."""
    offsets = np.linspace(-1, 1, 6 * count // link.samples_per_symbol) * (1 + link.roll_off / 2) / 2
    cycles = (link.carrier_hz / link.symbol_rate_hz + offsets) / link.samples_per_symbol
    directions, sizes = tone_basis(cycles, count)
    return directions, sizes**2 / (sizes**2 + _WEAKEST_SIGNAL * sizes[0] ** 2)


def taps_at(link: LinkConfig, taps: ComplexArray, start: float) -> tuple[ComplexArray, int]:
    """Slightly longer taps and a whole start that together act as `taps` would at a fractional start."""
    table = link_interpolator(link, PHASES)
    row = table[round(start % 1 * PHASES)]
    return np.convolve(taps, row), math.floor(start) + 1 - len(row) // 2


def tap_bank(link: LinkConfig, taps: ComplexArray) -> tuple[FloatArray, int]:
    """`taps_at` for even steps from 0 to 1 sample, and the samples by which those taps start early.

    The shape is (steps + 1, 2, a multiple of 8): each row is what `filter_symbols` takes.
    """
    table = link_interpolator(link, math.ceil(_TIMINGS / link.samples_per_symbol))
    reach = table.shape[1]
    padded = np.zeros((2, -(-(len(taps) + reach - 1) // LANES) * LANES + reach - 1), np.float32)
    padded[:, reach - 1 :][:, : len(taps)] = taps.real, taps.imag
    shifts = sliding_window_view(padded, reach, axis=1)[..., ::-1].reshape(-1, reach)
    return (table @ shifts.T).reshape(len(table), 2, -1), reach // 2 - 1
