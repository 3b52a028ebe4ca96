"""A small basis for windows of a band-limited signal."""

import numpy as np

from dmf.dsp.arrays import FloatArray


def tone_basis(cycles: FloatArray, length: int, *others: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Orthonormal rows, (size, length), that span real tones and `others`, and each row's singular value.

    `cycles` holds the tones' frequencies in cycles a sample. The strongest row comes first.
    """
    angles = 2 * np.pi * np.outer(cycles, np.arange(length))
    found = np.linalg.svd(np.vstack([np.cos(angles), np.sin(angles), *others]), full_matrices=False)
    return found.Vh, found.S
