"""An equaliser in motion: its taps, its loops and its latest decisions."""

import math
from dataclasses import dataclass

import numpy as np

from dmf.link.arrays import ComplexArray
from dmf.link.config import LinkConfig
from dmf.link.qam import constellation, square_side
from dmf.receive.feedback import BLOCK, FEEDBACK_TAPS, LOG, MAX_CLOCK_OFFSET, STATE, run_blocks
from dmf.receive.pair import link_interpolator
from dmf.receive.simd import LANES
from dmf.receive.sync import Convention
from dmf.receive.tape import Tape

SETTLED_AGE = 20  # blocks; the loops' jitter then adds about 0.2% to the error power
FROZEN_AGE = 1e12
_NONE = np.zeros(0, np.complex64)


@dataclass(frozen=True)
class Equaliser:
    """Symbol k is `window @ taps - feedback @ [decision k-1, decision k-2, ...]`."""

    taps: ComplexArray
    feedback: ComplexArray

    @property
    def forward_power(self) -> float:
        """What the filter pair puts out when the symbols come out right, noise aside."""
        return 1 + float(np.vdot(self.feedback, self.feedback).real)


@dataclass(frozen=True)
class Trace:
    """Whole blocks of slicer input, and a row of `feedback.LOG` for each."""

    symbols: ComplexArray
    log: np.ndarray

    def __len__(self) -> int:
        return len(self.log)

    def __getitem__(self, blocks: slice) -> "Trace":
        first, stop, _ = blocks.indices(len(self))
        return Trace(self.symbols[first * BLOCK : stop * BLOCK], self.log[first:stop])

    def __add__(self, later: "Trace") -> "Trace":
        return Trace(np.concatenate([self.symbols, later.symbols]), np.concatenate([self.log, later.log]))


NO_TRACE = Trace(_NONE, np.zeros(0, LOG))


class Tracker:
    """`state` is a record of `feedback.STATE`. It starts with fast loops and with no block counted as bad."""

    def __init__(
        self, link: LinkConfig, convention: Convention, equaliser: Equaliser, position: float, period: float
    ) -> None:
        self.link, self.convention = link, convention
        self._table = link_interpolator(link)
        self._points, self._side = constellation(link).astype(np.complex64), square_side(link)
        self._states = np.zeros(1, STATE)
        self.state = state = self._states[0]
        self.history = np.zeros(FEEDBACK_TAPS, np.complex64)
        state["position"], state["period"], state["gain"] = position, period, 1
        state["carrier"], state["turn"] = convention.carrier(link), convention.turn(link)
        state["age"], state["oldest"] = 3, SETTLED_AGE
        state["stop_error"] = state["bad_error"] = math.inf
        self.load(equaliser)

    def load(self, equaliser: Equaliser) -> None:
        self.equaliser = equaliser
        reach, count = self._table.shape[1], len(equaliser.taps)
        self._branches = np.zeros((2, reach + -(-(count + reach - 1) // LANES) * LANES), np.float32)
        self._branches[:, reach : reach + count] = equaliser.taps.real, equaliser.taps.imag
        self._feedback = equaliser.feedback.astype(np.complex64)
        self.state["bad_power"] = equaliser.forward_power / 5

    def freeze(self) -> None:
        self.state["age"] = self.state["oldest"] = FROZEN_AGE
        self.state["gain_slope"] = 0

    def skip(self, count: int) -> None:
        """Move on by `count` symbols, or back, without looking at them."""
        self.state["position"] += count * self.state["period"]
        self.state["phase"] += count * self.state["turn"]

    def span(self, blocks: int) -> tuple[int, int]:
        """The samples that a run of that many blocks may read."""
        position, margin = self.state["position"], self._branches.shape[1]
        length = blocks * BLOCK * self.link.samples_per_symbol * (1 + MAX_CLOCK_OFFSET)
        return int(position) - margin, int(position + length) + 2 * margin

    def run(self, tape: Tape, blocks: int, forced: ComplexArray = _NONE) -> Trace:
        """Decode up to that many blocks, stopping early where the state's limits say so."""
        start, stop = self.span(blocks)
        symbols, log = np.empty(blocks * BLOCK, np.complex64), np.empty(blocks, LOG)
        done = run_blocks(
            tape.view(start, stop, self.state["mean"]),
            start,
            self.link.samples_per_symbol,
            self._branches,
            self._table,
            self._feedback,
            self._points,
            self._side,
            forced.astype(np.complex64),
            self.history,
            self._states,
            symbols,
            log,
        )
        return Trace(symbols[: done * BLOCK], log[:done])
