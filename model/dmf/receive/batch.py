"""What a user's own receiver is given: samples that are already synchronised."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.filters import windows

MARGIN_SYMBOLS = 8  # of samples on each side of a batch's windows


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive symbol periods, on the transmitter's clock, with no DC and an RMS of about 1.

    The waveform is as equation 5 sends it: a flipped Q or a running carrier has been taken out.
    """

    link: LinkConfig
    known: ComplexArray  # the first symbols, if the batch starts with a frame's preamble; otherwise empty
    feedback_taps: int  # the user's setting, for a receiver that has any
    _samples: FloatArray  # every symbol's window, and MARGIN_SYMBOLS more on each side
    _carrier: (
        tuple[FloatArray, FloatArray] | None
    )  # if it runs: the samples' quadrature, and each symbol's phase

    def __len__(self) -> int:
        """The number of symbols."""
        return len(self._samples) // self.link.samples_per_symbol - self._spare_symbols

    def windows(self, delay_symbols: int = 0) -> FloatArray:
        """Read-only float32, shape (len(self), link.tap_count): row k is centred on symbol k's pulse.

        With a delay, each window starts that many symbols later.
        """
        if abs(delay_symbols) > MARGIN_SYMBOLS:
            raise DmfError(f"a batch's windows can move by {MARGIN_SYMBOLS} symbols, not {delay_symbols}.")
        start = (MARGIN_SYMBOLS + delay_symbols) * self.link.samples_per_symbol
        in_phase = windows(self.link, self._samples, start, len(self))
        if self._carrier is None:
            return in_phase
        quadrature, phases = windows(self.link, self._carrier[0], start, len(self)), self._carrier[1][:, None]
        return in_phase * np.cos(phases).astype(np.float32) + quadrature * np.sin(phases).astype(np.float32)

    def head(self, count: int) -> "Batch":
        """Its first `count` symbols."""
        stop = (count + self._spare_symbols) * self.link.samples_per_symbol
        carrier = self._carrier and (self._carrier[0][:stop], self._carrier[1][:count])
        return replace(self, known=self.known[:count], _samples=self._samples[:stop], _carrier=carrier)

    @property
    def _spare_symbols(self) -> int:
        return self.link.span_symbols - 1 + 2 * MARGIN_SYMBOLS


# Called with a batch and the latest preamble. Gives the slicer's input, as complex or two columns.
Equalise = Callable[[Batch, Batch], ArrayLike]
UserReceiver = Equalise | type  # a class is made anew, with no arguments, for each new lock
