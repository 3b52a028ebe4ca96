"""Fourier transforms in NumPy alone, since importing SciPy's would slow the command's start."""

import numpy as np

from dmf.dsp.arrays import FloatArray, RealArray


def fast_size(count: int) -> int:
    """A length of at least `count`, and at most a quarter more, with no factor above 5."""
    unit = 1 << max(0, count.bit_length() - 4)
    return next(size for size in (unit * factor for factor in (8, 9, 10, 12, 15, 16)) if size >= count)


def hilbert(rows: FloatArray) -> FloatArray:
    """The quadrature of each float32 row, and a few values more."""
    # NumPy's transform is twice as quick when it is given a `norm` and has no padding to do.
    padded: RealArray = np.empty((len(rows), fast_size(rows.shape[1])), np.float32)
    padded[:, : rows.shape[1]], padded[:, rows.shape[1] :] = rows, 0
    spectrum = np.fft.rfft(padded, norm="ortho")
    spectrum *= -1j
    return np.fft.irfft(spectrum, padded.shape[1], norm="ortho", out=padded)
