"""Samples put on the transmitter's clock, so that a fit sees every symbol at the same phase."""

import math

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.resample import interpolate
from dmf.link.config import LinkConfig
from dmf.link.filters import link_interpolator, windows
from dmf.receive.decisions import BLOCK
from dmf.receive.tape import Tape

MAX_DELAY_SYMBOLS = 3


def lookaround(link: LinkConfig) -> int:
    """Samples on either side of a stretch of symbols that fitting and tracking may read."""
    return 2 * (link.tap_count + link_interpolator(link).shape[1]) + 32 * link.samples_per_symbol


class Steady:
    """The symbols of some blocks. `log` gives each block's position, gain and phase, as `blocks.LOG`."""

    def __init__(
        self, link: LinkConfig, tape: Tape, mean: float, log: np.ndarray, period: float, turn: float
    ) -> None:
        self._link, step = link, link.samples_per_symbol
        self._margin = MAX_DELAY_SYMBOLS * step
        knots = np.arange(len(log)) * BLOCK * step
        grid = np.arange(-self._margin, len(log) * BLOCK * step + link.tap_count + self._margin)
        wander = log["position"] - knots * (period / step)
        positions = grid * (period / step) + np.interp(grid, knots, wander)
        self.samples = sampled(link, tape, mean, positions)
        phases = log["phase"][:, None] + turn * np.arange(BLOCK)
        self.weights = (log["gain"][:, None] * np.exp(-1j * phases)).ravel()

    def inputs(self, basis: FloatArray, delay: int = 0) -> ComplexArray:
        """Each symbol's window, `delay` samples later, in the basis."""
        rows = windows(self._link, self.samples, self._margin + delay, len(self.weights))
        pieces = np.array_split(rows, 1 + rows.size // 2**17)
        return (
            np.concatenate([np.ascontiguousarray(piece) @ basis for piece in pieces]) * self.weights[:, None]
        )


def sampled(link: LinkConfig, tape: Tape, mean: float, positions: FloatArray) -> FloatArray:
    """The stream, less its mean, at rising positions that need not be whole."""
    table = link_interpolator(link)
    first, reach = math.floor(positions[0]), table.shape[1] // 2
    samples = tape.view(first + 1 - reach, math.ceil(positions[-1]) + reach + 1, mean) - np.float32(mean)
    return interpolate(samples, positions - first, table)


def delayed(taps: ComplexArray, delay: int) -> ComplexArray:
    """The same filter for a window that starts `delay` samples later, less what falls off its end."""
    return np.pad(taps, abs(delay))[abs(delay) + delay :][: len(taps)]
