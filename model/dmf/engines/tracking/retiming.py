"""Samples put on the transmitter's clock, so that every symbol's window has the same timing."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray, FloatArray, padded
from dmf.dsp.feedback import BLOCK
from dmf.dsp.fir import filter_pair
from dmf.dsp.resample import interpolate
from dmf.link.config import LinkConfig
from dmf.link.filters import link_interpolator
from dmf.receive.batch import MARGIN_SYMBOLS
from dmf.receive.buffer import SampleBuffer

_RUN_SYMBOLS = MARGIN_SYMBOLS  # between which the clock is taken to be steady
_CACHED_SAMPLES = 1 << 17  # of windows, copied at once for a product
_SLACK_SYMBOLS = 32  # for moved windows and a clock that is off


def lookaround(link: LinkConfig) -> int:
    """Samples on either side of a stretch of symbols that fitting and tracking may read."""
    return 2 * (link.tap_count + link_interpolator(link).shape[1]) + _SLACK_SYMBOLS * link.samples_per_symbol


class Retimed:
    """The samples of some blocks, less their `mean`, with MARGIN_SYMBOLS more on each side.

    `positions` holds the first sample of each block, as in `kernel.LOG`.
    """

    def __init__(
        self,
        link: LinkConfig,
        buffer: SampleBuffer,
        mean: float,
        positions: FloatArray,
        period: float,
    ) -> None:
        self._link, self.count, step = link, len(positions) * BLOCK, link.samples_per_symbol
        stop = self.count + link.span_symbols + MARGIN_SYMBOLS + _RUN_SYMBOLS
        knots, blocks = np.arange(-MARGIN_SYMBOLS, stop, _RUN_SYMBOLS), np.arange(0, self.count, BLOCK)
        edges = knots * period + np.interp(knots, blocks, positions - blocks * period)
        run = _RUN_SYMBOLS * step
        self.samples = sampled(link, buffer, mean, edges[:-1], np.diff(edges) / run, run).ravel()

    def inputs(self, basis: FloatArray, weights: ComplexArray, delay: int = 0) -> ComplexArray:
        """Shape (count, basis's columns): each window, `delay` samples later, times its weight."""
        rows = sliding_window_view(self._samples_for(len(basis), delay), len(basis))
        return projected(rows[:: self._link.samples_per_symbol][: self.count], basis) * weights[:, None]

    def filtered(self, taps: ComplexArray) -> ComplexArray:
        """Shape (count,): each window times the taps."""
        return filter_pair(self._samples_for(len(taps)), taps, self._link.samples_per_symbol)[: self.count]

    def _samples_for(self, width: int, delay: int = 0) -> FloatArray:
        link = self._link
        return self.samples[
            MARGIN_SYMBOLS * link.samples_per_symbol - (width - link.tap_count) // 2 + delay :
        ]


def projected(rows: FloatArray, basis: FloatArray) -> FloatArray:
    """`rows @ basis` for windows that overlap in memory, which BLAS cannot take as they are."""
    pieces = np.array_split(rows, 1 + rows.size // _CACHED_SAMPLES)
    return np.concatenate([np.ascontiguousarray(piece) @ basis for piece in pieces])


def symbol_weights(gains: FloatArray, phases: FloatArray, turn: float) -> ComplexArray:
    """The complex gain of each symbol, from each block's gain and first phase."""
    return np.outer(gains * np.exp(-1j * phases), np.exp(-1j * turn * np.arange(BLOCK))).ravel()


def sampled(
    link: LinkConfig, buffer: SampleBuffer, mean: float, starts: FloatArray, steps: FloatArray, count: int
) -> FloatArray:
    """The stream less its mean, in rising runs as `interpolate` takes them."""
    table = link_interpolator(link)
    first, reach = math.floor(starts[0]), table.shape[1] // 2
    stop = math.ceil(starts[-1] + count * steps[-1]) + reach + 1
    return interpolate(
        buffer.view(first + 1 - reach, stop, mean) - np.float32(mean), starts - first, steps, count, table
    )


def delayed(taps: ComplexArray, delay: int) -> ComplexArray:
    """The same filter for a window that starts `delay` samples later, less what falls off its end."""
    return padded(taps, abs(delay), abs(delay))[abs(delay) + delay :][: len(taps)]
