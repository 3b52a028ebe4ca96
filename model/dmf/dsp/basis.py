"""A small basis for windows of a band-limited signal."""

import numpy as np

from dmf.dsp.arrays import FloatArray


def tone_basis(cycles: FloatArray, length: int, *others: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Orthonormal rows, (size, length), that span real tones and `others`, and each row's singular value.

    `cycles` holds the tones' frequencies in cycles a sample. The strongest row comes first.
    """
    angles = 2 * np.pi * np.outer(cycles, np.arange(length))
    rows = np.vstack([np.cos(angles), np.sin(angles), *others])
    try:
        _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
    except np.linalg.LinAlgError:  # LAPACK's quick method can fail where many values are near zero
        from scipy.linalg import svd

        _, sizes, directions = svd(rows, full_matrices=False, lapack_driver="gesvd")
    return directions, sizes
