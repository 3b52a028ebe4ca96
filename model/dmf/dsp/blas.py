"""Keeping BLAS to one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy  # noqa: F401 (its BLAS must be loaded to be found)
from threadpoolctl import ThreadpoolController

_BLAS = ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small, so more threads only wait on each other. Their number also changes rounding."""
    with _BLAS.limit(limits=1):
        yield
