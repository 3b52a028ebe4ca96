"""Deciding which point of a constellation a value stands for."""

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.qam import constellation, square_side


def nearest_labels(link: LinkConfig, symbols: ComplexArray) -> IntArray:
    """The label of the point nearest to each symbol."""
    labels = np.empty(len(symbols), np.uint16)
    symbols = np.ascontiguousarray(symbols, np.complex64)
    if side := square_side(link):
        _label_square(symbols.view(np.float32), side, labels)
    else:
        _label_any(symbols, constellation(link), labels)
    return labels


def nearest_points(link: LinkConfig, symbols: ComplexArray) -> ComplexArray:
    return constellation(link)[nearest_labels(link, symbols)]


@numba.njit(cache=True, fastmath=True)
def nearest_label(points: ComplexArray, value: complex) -> int:
    best, least = 0, 1e30
    for label, point in enumerate(points):
        distance = (point.real - value.real) ** 2 + (point.imag - value.imag) ** 2
        if distance < least:
            best, least = label, distance
    return best


@numba.njit(cache=True, nogil=True)
def _label_any(symbols: ComplexArray, points: ComplexArray, labels: IntArray) -> None:
    for k, symbol in enumerate(symbols):
        labels[k] = nearest_label(points, symbol)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _label_square(axes: FloatArray, side: int, labels: IntArray) -> None:
    scale, middle = np.float32(np.sqrt((side * side - 1) / 6)), np.float32(side / 2)
    bottom, top = np.float32(0), np.float32(side - 1)
    for k in range(len(labels)):
        i = np.int32(min(max(axes[2 * k] * scale + middle, bottom), top))
        q = np.int32(min(max(axes[2 * k + 1] * scale + middle, bottom), top))
        labels[k] = (i ^ (i >> 1)) * side + (q ^ (q >> 1))
