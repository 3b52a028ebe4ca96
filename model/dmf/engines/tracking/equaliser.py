"""A filter pair with its feedback taps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray, padded
from dmf.dsp.feedback import fed_back


@dataclass(frozen=True)
class Equaliser:
    """Symbol k is `window @ taps - past @ feedback - past.conj() @ image`, for decisions k-1, k-2, ...

    `image` undoes a transmitter whose I and Q branches differ. The pair can do so by itself.
    """

    taps: ComplexArray  # (tap_count,), or longer and centred on the same window
    feedback: ComplexArray  # (lags,)
    image: ComplexArray  # (lags,)

    @classmethod
    def balanced(cls, taps: ComplexArray, lags: int, feedback: ComplexArray | None = None) -> "Equaliser":
        """With no image, and with `feedback` cut or padded to that many lags."""
        given = np.zeros(0, complex) if feedback is None else feedback[:lags]
        return cls(taps, padded(given, 0, lags - len(given)), np.zeros(lags, complex))

    @property
    def lags(self) -> int:
        return len(self.feedback)

    @property
    def forward_power(self) -> float:
        """What the filter pair puts out for evenly drawn symbols that come out right, noise aside."""
        return 1 + float(np.sum(np.abs(self.feedback) ** 2 + np.abs(self.image) ** 2))

    @cached_property
    def by_axis(self) -> ComplexArray:
        """The feedback as `dsp.feedback` takes it."""
        return np.array([self.feedback + self.image, 1j * (self.feedback - self.image)], np.complex64)

    def fed_back(self, symbols: ComplexArray) -> ComplexArray:
        """What is subtracted from each symbol, if those before it are these."""
        return fed_back(self.by_axis, symbols)


def resized(taps: ComplexArray, count: int) -> ComplexArray:
    """Padded or cut at both ends alike."""
    extra = abs(count - len(taps)) // 2
    return padded(taps, extra, extra) if count > len(taps) else taps[extra:][:count]


def past_symbols(symbols: ComplexArray, lags: int) -> ComplexArray:
    """Shape (len(symbols), lags): row k holds symbols k-1, k-2, ..., and zero before the first."""
    return sliding_window_view(np.concatenate([np.zeros(lags), symbols]), lags)[:-1, ::-1]
