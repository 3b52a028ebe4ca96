"""A short equaliser at one sample a symbol. The first was fitted to the distortion too; this one is not."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray
from dmf.dsp.feedback import BLOCK, fed_back
from dmf.dsp.fir import filter_complex
from dmf.dsp.least_squares import gram

_REACH = 8  # symbols on each side
_SMOOTHING = np.hanning(13)  # over blocks. The gain's estimate then takes up 0.2% of the noise
_FEWEST_SYMBOLS = 32  # that estimate shrinks to nothing where it rests on fewer
_RIDGE = 1e-5  # of each column's power


@dataclass(frozen=True, eq=False)
class SecondFilter:
    taps: ComplexArray  # (2, 2 * _REACH + 1): on the pair's output, and on its conjugate
    feedback: ComplexArray  # as in `dsp.feedback`

    @classmethod
    def fitted(
        cls, forward: ComplexArray, decided: ComplexArray, lags: int, rows: np.ndarray
    ) -> "SecondFilter":
        """By least squares on those rows, and unbiased."""
        near = sliding_window_view(np.pad(forward, _REACH), 2 * _REACH + 1)[rows]
        past = sliding_window_view(np.pad(decided, (lags, 0)), lags + 1)[rows, ::-1]
        normal = gram(
            np.column_stack([near, near.conj(), past[:, 1:].real, past[:, 1:].imag, past[:, 0]]).astype(
                complex
            )
        )
        damping = np.diag(_RIDGE * normal.diagonal().real[:-1] + 1e-9)
        weights = np.linalg.solve(normal[:-1, :-1] + damping, normal[:-1, -1])
        weights *= normal[-1, -1] / np.vdot(normal[:-1, -1], weights)
        taps, feedback = np.split(weights.astype(np.complex64), [2 * near.shape[1]])
        return cls(taps.reshape(2, -1), -feedback.reshape(2, lags))

    def slicer_input(self, forward: ComplexArray, decided: ComplexArray) -> ComplexArray:
        """With the jitter of the timing and gain loops taken out, since distortion drove them too."""
        ideal = decided + fed_back(self.feedback, decided)
        misses, blocks = filter_complex(forward, self.taps, _REACH) - ideal, np.arange(0, len(forward), BLOCK)
        overlaps, powers = (
            np.convolve(np.add.reduceat(each * ideal.conj(), blocks), _SMOOTHING)[len(_SMOOTHING) // 2 :][
                : len(blocks)
            ]
            for each in (misses * (decided != 0), ideal)
        )
        excess = np.repeat((overlaps / (powers + _FEWEST_SYMBOLS)).astype(np.complex64), BLOCK)[
            : len(forward)
        ]
        return decided + misses - excess * ideal
