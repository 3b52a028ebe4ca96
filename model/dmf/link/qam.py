"""Constellations and their bit labels."""

from functools import lru_cache

import numba
import numpy as np

from dmf.link.arrays import ComplexArray, FloatArray, IntArray
from dmf.link.config import LinkConfig


@lru_cache(maxsize=64)
def constellation(link: LinkConfig) -> ComplexArray:
    """The link's points at unit mean power, indexed by label.

    A label's upper bits choose I and its lower bits Q, each Gray-coded from the most negative level.
    8-QAM is the 4 x 2 rectangle. 32- and 128-QAM are crosses, which no labelling can Gray-code fully.
    """
    points = np.array(link.constellation) if link.constellation else _grid(link.bits_per_symbol)
    points = points / np.sqrt(np.mean(np.abs(points) ** 2))
    points.flags.writeable = False
    return points


def square_side(link: LinkConfig) -> int:
    """Levels on each axis of a standard square constellation, and 0 for any other."""
    return 0 if link.constellation or link.bits_per_symbol % 2 else 1 << link.bits_per_symbol // 2


def nearest_labels(link: LinkConfig, symbols: ComplexArray) -> IntArray:
    """The label of the point nearest to each symbol."""
    labels = np.empty(len(symbols), np.uint16)
    symbols = np.ascontiguousarray(symbols, np.complex64)
    if side := square_side(link):
        _label_square(symbols.view(np.float32), side, labels)
    else:
        _label_any(symbols, constellation(link), labels)
    return labels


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


def random_symbols(link: LinkConfig, count: int, rng: np.random.Generator) -> ComplexArray:
    return constellation(link)[rng.integers(link.qam, size=count)]


def _gray_levels(bits: int) -> IntArray:
    """The odd-integer level of each Gray label."""
    rank = np.arange(1 << bits)
    return 2 * np.argsort(rank ^ (rank >> 1)) - rank[-1]


def _grid(bits: int) -> ComplexArray:
    i, q = np.meshgrid(_gray_levels((bits + 1) // 2), _gray_levels(bits // 2), indexing="ij")
    if bits % 2 and bits > 3:
        # Fold the rectangle's outer columns onto its top and bottom, keeping neighbours together.
        unit = 1 << (bits - 3) // 2
        outer, low = np.abs(i) > 3 * unit, np.abs(q) < unit
        folded_i = np.sign(i) * np.where(low, 4 * unit - np.abs(i), np.abs(i) - 2 * unit)
        folded_q = np.sign(q) * np.where(low, np.abs(q) + 2 * unit, 4 * unit - np.abs(q))
        i, q = np.where(outer, folded_i, i), np.where(outer, folded_q, q)
    return (i + 1j * q).ravel()
