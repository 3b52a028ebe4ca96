"""Array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
ComplexArray = NDArray[np.complexfloating[Any, Any]]
IntArray = NDArray[np.integer[Any]]
RealArray = NDArray[Any]  # samples as a converter or a file gives them: integers or floats


def padded(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """With zeros at both ends of the last axis. `np.pad` takes twenty times as long on a short array."""
    count = values.shape[-1]
    result = np.zeros((*values.shape[:-1], before + count + after), values.dtype)
    result[..., before : before + count] = values
    return result


def read_only(array: RealArray) -> RealArray:
    """A view that cannot be written. Numba compiles a kernel again if it is given both kinds."""
    view = array.view()
    view.flags.writeable = False
    return view
